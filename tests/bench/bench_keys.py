"""Upserts with other keys and patterns, beside Polars doing the same by hand."""

import by_hand
import datasets
import numpy as np
import polars as pl
import pyarrow as pa
from keyed import compare_reads, compare_writes

BASE_ROWS = 10_000_000
WIDE_ROWS = 1_000_000
REGIONS = pa.array([f"region-{number:02}" for number in range(50)])


def integer_key(ids):
    return {"id": pa.array(datasets.scramble(ids).view(np.int64))}


def composite_key(ids):
    return {"region": REGIONS.take(ids % len(REGIONS)), "id": pa.array(ids // len(REGIONS))}


def text_key(ids):
    return {"uuid": pa.chunked_array(map(datasets.uuids, datasets.chunks(ids)))}


def compare_key(bench, label, make_key, values, skewed=False):
    """`values` has the other columns of the base and of each upsert."""
    ids = [np.arange(len(values[0])), *datasets.upsert_ids(len(values[0]), skewed)]
    commits = [
        pa.table(make_key(keys) | dict(zip(data.column_names, data.columns)))
        for keys, data in zip(ids, values)
    ]
    key = list(make_key(np.arange(1)))
    table, paths = compare_writes(bench, f"{label}: write", commits[0].schema, commits, key)
    compare_reads(bench, f"{label}: merged read", table, by_hand.last_row_wins(paths, key), 1)
    bench.clear()


def compare_partial_streams(bench):
    label = "three streams into 100 columns"
    streams = [datasets.partial_stream(bench.scaled(WIDE_ROWS), stream) for stream in range(3)]
    schema = pa.unify_schemas([stream.schema for stream in streams])
    table, paths = compare_writes(bench, f"{label}: write", schema, streams, "id")
    joined = pl.scan_parquet(paths[0])
    for path in paths[1:]:
        joined = joined.join(pl.scan_parquet(path), on="id", how="full", coalesce=True)
    compare_reads(bench, f"{label}: merged read", table, by_hand.in_each_engine(joined), 1)


def run(bench):
    rows = bench.scaled(BASE_ROWS)
    updates = datasets.divide(datasets.contest_updates(rows), datasets.UPSERTS)
    values = [data.drop_columns("uuid") for data in (datasets.contest(rows), *updates)]
    compare_key(bench, "integer keys", integer_key, values)
    compare_key(bench, "composite keys", composite_key, values)
    compare_key(bench, "skewed updates", text_key, values, skewed=True)
    compare_partial_streams(bench)
