"""Metrics as Prometheus' own tool reads them, JSON logs, and the secrets that neither may hold."""

import json
import os
import re
import ssl
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest
import tarnlake
from tarn_daemon import BUILD, ROOT, Daemon, tls_flags

PASSWORD = "pg-secret-7c1f"
STORAGE_KEY = "s3-secret-90ab"


def scrape(daemon, token):
    trust = ssl.create_default_context(cafile=daemon.env["TARN_CA_FILE"])
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
    )
    headers = {"Authorization": f"Bearer {token}"}
    with opener.open(urllib.request.Request(f"{daemon.url}/metrics", headers=headers)) as reply:
        return reply.read().decode()


def run(daemon, *arguments, **options):
    command = [BUILD / "bin/tarn", *arguments]
    env = os.environ | daemon.env
    return subprocess.run(command, env=env, check=True, capture_output=True, text=True, **options)


def test_metrics_and_alerts_satisfy_promtool_and_name_no_table(tmp_path):
    with Daemon(*tls_flags(tmp_path)) as daemon:
        lake = daemon.connect()
        lake.create_table("payroll", "id int64")
        run(daemon, "write", "payroll", "-", input="id\n1\n")
        run(daemon, "user", "add", "prometheus")
        text = scrape(daemon, run(daemon, "token", "create", "prometheus").stdout.strip())

        [usage] = lake.usage("payroll")
        [file] = daemon.directory.glob("warehouse/**/*.parquet")
        assert (usage["live_files"], usage["live_bytes"]) == (1, file.stat().st_size)
        assert str(usage["live_bytes"]) in run(daemon, "usage", "--json").stdout
        with pytest.raises(tarnlake.Error, match="cannot trust"):
            daemon.connect(ca_file=None).namespaces()

    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    subprocess.run(["promtool", "check", "rules", ROOT / "deploy/alerts.yaml"], check=True)
    assert "\ntarn_commits_total 1\n" in text
    assert "payroll" not in text

    served = set(re.findall(r"# TYPE (tarn_\w+)", text))
    assert set(re.findall(r"tarn_\w+", (ROOT / "deploy/alerts.yaml").read_text())) <= served
    assert served <= set(re.findall(r"tarn_\w+", (ROOT / "docs/operations.md").read_text()))


def shown(pid, what):
    return Path(f"/proc/{pid}/{what}").read_text()


def eventually(look):
    deadline = time.monotonic() + 60
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def test_no_secret_reaches_a_json_log_or_a_process_listing(minio):
    with Daemon() as host:
        url = host.postgres_url.replace("tarn@", f"tarn:{PASSWORD}@")
        env = minio.env() | {"AWS_SECRET_ACCESS_KEY": STORAGE_KEY, "TARND_POSTGRES": url}
        flags = ["--postgres", url, "--warehouse", "s3://lake/x", "--log-format", "json"]
        with Daemon(*flags, "--workers", "1", env=env) as daemon:
            daemon.connect().create_table("t", "id int64")
            run(daemon, "jobs", "t", "--request", "cleanup")
            eventually(lambda: '"level":"error","program":"tarn"' in daemon.log())

            [worker] = shown(daemon.pid, f"task/{daemon.pid}/children").split()
            assert PASSWORD not in shown(worker, "environ")
            psql = run(daemon, "psql", "-Xc", r"\! cat /proc/$PPID/cmdline").stdout
            assert "--dbname" in psql
            public = psql + shown(daemon.pid, "cmdline") + shown(worker, "cmdline") + daemon.log()
            tokens = [(daemon.directory / name).read_text() for name in ("token", "worker-token")]
            for secret in (PASSWORD, STORAGE_KEY, *tokens):
                assert secret.strip() not in public
            entries = [json.loads(line) for line in daemon.log().splitlines()]
            assert {entry["program"] for entry in entries} == {"tarnd", "tarn"}


@pytest.mark.parametrize("password", ["{}", "{}/a", "1/{}", "%{}"])
def test_a_password_in_a_url_that_fails_is_not_quoted(tmp_path, password):
    socket = str(tmp_path).replace("/", "%2F")
    url = f"postgresql://tarn:{password.format(PASSWORD)}@{socket}/tarn"
    command = [BUILD / "bin/tarnd", "--data", tmp_path, "--listen", "127.0.0.1:0"]
    # The last host counts, so no misreading of the URL can lead away from this directory.
    done = subprocess.run(
        [*command, "--postgres", f"{url}?host={socket}"], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "PostgreSQL" in done.stderr
    assert PASSWORD not in done.stderr
