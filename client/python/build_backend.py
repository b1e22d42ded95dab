"""Builds the wheel with the repository's Makefile, so that pip has nothing to download."""

from __future__ import annotations

import base64
import hashlib
import os
import re
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

METADATA = """\
Metadata-Version: 2.1
Name: tarnlake
Version: {version}
Summary: Tables in a Tarn lakehouse, with rows in and out as Arrow
Requires-Python: >=3.10
Provides-Extra: arrow
Requires-Dist: pyarrow>=16; extra == "arrow"
Provides-Extra: pandas
Requires-Dist: pandas; extra == "pandas"
Requires-Dist: pyarrow>=16; extra == "pandas"
Provides-Extra: polars
Requires-Dist: polars>=1.3; extra == "polars"
Provides-Extra: spark
Requires-Dist: pyspark[sql]>=4.1; extra == "spark"
"""

WHEEL = """\
Wheel-Version: 1.0
Generator: tarnlake
Root-Is-Purelib: false
Tag: {tag}
"""


def _version() -> str:
    header = (ROOT / "client/include/tarn.h").read_text()
    return str(re.findall(r'#define TARN_VERSION "(.+)"', header)[0])


def _build_package() -> dict[str, bytes]:
    build = os.environ.get("TARN_BUILD", "build")
    make = ["make", f"-j{os.cpu_count()}", "python", f"BUILD={build}", f"PYTHON={sys.executable}"]
    if subprocess.run(make, cwd=ROOT, check=False).returncode != 0:
        raise SystemExit("tarnlake did not build; run deploy/install-packages.sh build python")
    built = ROOT / build / "python"
    return {
        str(path.relative_to(built)): path.read_bytes()
        for path in sorted((built / "tarnlake").rglob("*"))
        if path.is_file() and path.suffix != ".pyc"
    }


def _record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, object] | None = None,
    metadata_directory: str | None = None,
) -> str:
    version = _version()
    tag = "cp310-abi3-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")
    info = f"tarnlake-{version}.dist-info"

    files = _build_package()
    files[f"{info}/METADATA"] = METADATA.format(version=version).encode()
    files[f"{info}/WHEEL"] = WHEEL.format(tag=tag).encode()
    record = "".join(_record_line(name, content) for name, content in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()

    wheel_name = f"tarnlake-{version}-{tag}.whl"
    with zipfile.ZipFile(Path(wheel_directory, wheel_name), "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)
    return wheel_name
