"""A real tarnd on loopback, for the interop tests and the benchmarks."""

import os
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TARN_BUILD", ROOT / "build")).resolve()
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tarn"  # environments
START_SECONDS = 120


def tls_flags(directory):
    """Makes a certificate for loopback in the directory, and gives the flags that serve it."""
    certificate, key = directory / "tls.crt", directory / "tls.key"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=tarn"
    names = ["-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost"]
    command = [*request.split(), *names, "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return "--tls-cert", certificate, "--tls-key", key


class Daemon:
    """Has a new data directory, and a private PostgreSQL unless `flags` name another.

    `env` is added to the daemon's environment. Use it in a `with` block, or call `close`.
    """

    def __init__(self, *flags, env=None):
        self.directory = Path(tempfile.mkdtemp(prefix="tarn-"))
        self.url = None
        self._flags = flags
        self._env = os.environ | (env or {})
        self._process = None
        try:
            self.start()
        except BaseException:
            self.close()
            raise

    def start(self):
        """After `stop` or `kill`, it listens on the same port again."""
        settings = self.directory / "client.env"
        settings.unlink(missing_ok=True)
        address = f"127.0.0.1:{self.url.rpartition(':')[2] if self.url else 0}"
        command = [BUILD / "bin/tarnd", "--data", self.directory, "--listen", address]
        self._log = tempfile.TemporaryFile()
        self._process = subprocess.Popen(
            [*command, "--workers", "0", *self._flags], stderr=self._log, env=self._env
        )
        deadline = time.monotonic() + START_SECONDS
        while not settings.exists():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"tarnd did not start:\n{self.log()}")
            time.sleep(0.02)
        words = shlex.split(settings.read_text(), comments=True)
        self.env = dict(word.split("=", 1) for word in words if word != "export")
        self.url = self.env["TARN_URL"]
        self.token = self.env["TARN_TOKEN"]
        self.postgres_url = self.env.get("TARN_POSTGRES")

    @property
    def pid(self):
        return self._process.pid

    def log(self):
        return os.pread(self._log.fileno(), 1 << 20, 0).decode(errors="replace")

    def connect(self, **options):
        import tarnlake

        options.setdefault("ca_file", self.env.get("TARN_CA_FILE"))
        return tarnlake.connect(self.url, token=self.token, **options)

    def stop(self):
        if self._process and self._process.poll() is None:
            self._process.terminate()
            if self._process.wait() != 0:
                raise RuntimeError(f"tarnd did not stop cleanly:\n{self.log()}")

    def kill(self):
        self._process.kill()
        self._process.wait()

    def close(self):
        try:
            self.stop()
        finally:
            shutil.rmtree(self.directory, ignore_errors=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
