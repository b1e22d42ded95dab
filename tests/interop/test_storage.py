"""The storage suite of tests/unit/client/store/store.c, on MinIO."""

import os
import subprocess
from xml.etree import ElementTree

from minio_server import BUCKET, KEY_ID, SECRET, Minio
from s3_proxy import CUT_REPLY, LOSE_REPLY, Proxy, Refuse
from tarn_daemon import BUILD


def run_suite(env):
    settings = {"CK_RUN_SUITE": "client/store/store", "TARN_TEST_STORE": f"s3://{BUCKET}"}
    done = subprocess.run(
        BUILD / "tests/unit", env=os.environ | env | settings, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_suite_passes_with_path_style_and_crc32(minio):
    run_suite(minio.env())


def test_the_suite_passes_with_virtual_hosts_and_signed_bodies(minio):
    dialect = {"TARN_S3_ADDRESSING": "virtual", "AWS_REQUEST_CHECKSUM_CALCULATION": "when_required"}
    run_suite(minio.env(f"http://localhost:{minio.port}") | dialect)


def test_the_suite_passes_over_tls():
    with Minio(tls=True) as server:
        run_suite(server.env())


def assume_role(minio):
    """Temporary credentials from MinIO's STS, as variables."""
    signing = ["--aws-sigv4", "aws:amz:us-east-1:sts", "--user", f"{KEY_ID}:{SECRET}"]
    form = "Action=AssumeRole&Version=2011-06-15"
    command = ["curl", "--fail", "--silent", "--noproxy", "*", *signing, "--data", form, minio.url]
    reply = ElementTree.fromstring(subprocess.check_output(command))
    return {
        "AWS_ACCESS_KEY_ID": reply.findtext(".//{*}AccessKeyId"),
        "AWS_SECRET_ACCESS_KEY": reply.findtext(".//{*}SecretAccessKey"),
        "AWS_SESSION_TOKEN": reply.findtext(".//{*}SessionToken"),
    }


def test_the_suite_passes_with_a_session_token_and_faults(minio):
    with Proxy(minio.port) as proxy:
        faults = [
            proxy.inject(r"POST \S+\?uploadId=", LOSE_REPLY, times=3),
            proxy.inject(r"POST \S+\?uploadId=", CUT_REPLY, times=3),
            proxy.inject(r"PUT \S+\?partNumber=2", Refuse(503, "SlowDown"), times=3),
            proxy.inject(r"PUT [^?\s]+ ", LOSE_REPLY, times=3),
            proxy.inject(r"(?s)GET .*range: bytes=\d{7}", CUT_REPLY, times=8),
            proxy.inject(r"GET .*continuation-token", CUT_REPLY),
            proxy.inject(r"POST \S+\?delete", LOSE_REPLY, times=3),
        ]
        run_suite(minio.env(proxy.url) | assume_role(minio))
    assert [fault for fault in faults if fault.hits < fault.times] == []
