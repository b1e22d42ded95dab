"""Writes and scans on MinIO, directly and with 20 ms added to each request, against pyarrow."""

import itertools
import os
from unittest import mock

import datasets
import pyarrow.parquet as pq
from checks import assert_same_rows, fingerprint
from minio_server import BUCKET, Minio
from s3_proxy import Proxy
from tarn_daemon import Daemon

TARGET = 2
FULL_ROWS, SMALL_ROWS = 10_000_000, 1_000
DELAY_MS = 20
_numbers = itertools.count()


def compare(bench, lake, filesystem, rows, label):
    def append(table):
        table.write(rows)
        return table

    def write_file():
        path = f"{BUCKET}/pyarrow/{next(_numbers)}.parquet"
        pq.write_table(rows, path, filesystem=filesystem, compression="zstd", compression_level=1)
        return path

    ours, table = bench.best(
        append, setup=lambda: lake.create_table(f"t{next(_numbers)}", rows.schema)
    )
    theirs, path = bench.best(write_file)
    bench.compare(f"write {label}", ours, "pyarrow", theirs, TARGET)

    ours, got = bench.best(lambda: table.scan().to_arrow(), keep=fingerprint)
    theirs, _ = bench.best(lambda: pq.read_table(path, filesystem=filesystem), keep=len)
    assert_same_rows(got, rows)
    bench.compare(f"scan {label}", ours, "pyarrow", theirs, TARGET)


def run_case(bench, dataset, count):
    rows = dataset(count)
    with (
        Minio() as minio,
        Proxy(minio.port, DELAY_MS / 1000) as slow,
        Daemon("--warehouse", f"s3://{BUCKET}/tarn", env=minio.env()) as daemon,
    ):
        for url, where in (minio.url, "on MinIO"), (slow.url, f"on MinIO +{DELAY_MS} ms"):
            with mock.patch.dict(os.environ, minio.env(url)):
                label = f"{count:,} {dataset.__name__} rows {where}"
                compare(bench, daemon.connect(), minio.filesystem(url), rows, label)


def run(bench):
    for dataset in datasets.contest, datasets.numeric, datasets.nested:
        run_case(bench, dataset, bench.scaled(FULL_ROWS))
    run_case(bench, datasets.contest, SMALL_ROWS)
