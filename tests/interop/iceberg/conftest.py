import pytest
from minio_server import BUCKET, KEY_ID, SECRET
from readers import Site
from tarn_daemon import Daemon


@pytest.fixture(scope="session")
def site(daemon):
    return Site(daemon)


@pytest.fixture(scope="session")
def s3_site(minio):
    with (
        pytest.MonkeyPatch.context() as patch,
        Daemon("--warehouse", f"s3://{BUCKET}/iceberg-tests") as daemon,
    ):
        for name, value in minio.env().items():
            patch.setenv(name, value) if value else patch.delenv(name, raising=False)
        storage = {
            "s3.endpoint": minio.url,
            "s3.region": "us-east-1",
            "s3.access-key-id": KEY_ID,
            "s3.secret-access-key": SECRET,
        }
        yield Site(daemon, **storage)
