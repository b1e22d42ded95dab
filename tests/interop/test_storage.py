"""The storage suite of tests/unit/client/store/store.c, on MinIO."""

import os
import subprocess

from minio_server import BUCKET, Minio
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
