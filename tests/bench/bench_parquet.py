"""Appends and scans beside plain zstd Parquet from Polars, pyarrow and DuckDB.

Each peer writes from, and reads into, its own form in memory. Only Tarn flushes and commits.
"""

import datasets
import duckdb
import polars as pl
import pyarrow.parquet as pq
from checks import assert_same_rows, fingerprint

FULL_ROWS = 10_000_000
SMALL_ROWS = (1_000, 100_000)
CONTEST_WRITE_TARGET, CONTEST_SCAN_TARGET, CONTEST_SIZE_TARGET = 2, 1.3, 1 / 1.05


def peer_writers(data, duck, paths):
    frame = pl.from_arrow(data)
    duck.register("data", data)
    copy = "COPY data TO ? (FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1)"
    zstd = {"compression": "zstd", "compression_level": 1}
    return {
        "Polars": lambda: frame.write_parquet(paths["Polars"], **zstd),
        "pyarrow": lambda: pq.write_table(data, paths["pyarrow"], **zstd),
        "DuckDB": lambda: duck.execute(copy, [paths["DuckDB"]]),
    }


def peer_readers(duck, paths):
    return {
        "Polars": lambda: pl.read_parquet(paths["Polars"]),
        "pyarrow": lambda: pq.ParquetFile(paths["pyarrow"]).read(),
        "DuckDB": lambda: duck.read_parquet(paths["DuckDB"]).to_arrow_table(),
    }


def compare(bench, duck, dataset, rows, headline):
    data = dataset(rows)
    expected = fingerprint(data)
    label = f"{rows:,} {dataset.__name__} rows"
    directory = bench.directory()
    paths = {peer: str(directory / f"{peer}.parquet") for peer in ("Polars", "pyarrow", "DuckDB")}

    def append(table):
        table.write(data)
        return table

    ours, table = bench.best(append, setup=lambda: bench.new_table(data.schema))
    peer, theirs, _ = bench.fastest(peer_writers(data, duck, paths))
    bench.compare(f"append {label}", ours, peer, theirs, CONTEST_WRITE_TARGET if headline else 1)
    if headline:
        size = sum(file["bytes"] for file in table.files())
        sizes = size / 1e6, "Polars", (directory / "Polars.parquet").stat().st_size / 1e6
        bench.compare(f"size of {label}", *sizes, CONTEST_SIZE_TARGET, unit="MB")

    ours, got = bench.best(lambda: table.scan().to_polars(), keep=fingerprint)
    peer, theirs, _ = bench.fastest(peer_readers(duck, paths))
    assert_same_rows(got, expected)
    bench.compare(f"scan {label}", ours, peer, theirs, CONTEST_SCAN_TARGET if headline else 1)

    foreign = paths["pyarrow"]
    ours, got = bench.best(lambda: bench.lake.read_files(foreign).to_polars(), keep=fingerprint)
    peer, theirs, _ = bench.fastest(peer_readers(duck, dict.fromkeys(paths, foreign)))
    assert_same_rows(got, expected)
    bench.compare(f"read pyarrow's file of {label}", ours, peer, theirs, 1)


def run(bench):
    full = bench.scaled(FULL_ROWS)
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with duckdb.connect(config=offline) as duck:
        for dataset in (datasets.contest, datasets.numeric, datasets.nested):
            for rows in [*(rows for rows in SMALL_ROWS if rows < full), full]:
                compare(bench, duck, dataset, rows, dataset is datasets.contest and rows == full)
