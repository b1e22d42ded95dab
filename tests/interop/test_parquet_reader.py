"""Files from other writers give pyarrow's values after `create --like`, `write` and `read`."""

import os
import random
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from random_tables import FLAT_TYPES, random_field, random_table

COLLECTION = os.environ.get("PARQUET_TESTING")
UNSET = pytest.mark.skip(reason="set PARQUET_TESTING to data/ of apache/parquet-testing")
COLLECTED = sorted(Path(COLLECTION).rglob("*.parquet")) if COLLECTION else []

BYTES = ["PLAIN", "DELTA_BYTE_ARRAY"]
NUMBERS = ["PLAIN", "BYTE_STREAM_SPLIT"]
ENCODINGS = {
    "BOOLEAN": ["PLAIN", "RLE"],
    "INT32": [*NUMBERS, "DELTA_BINARY_PACKED"],
    "INT64": [*NUMBERS, "DELTA_BINARY_PACKED"],
    "INT96": ["PLAIN"],
    "FLOAT": NUMBERS,
    "DOUBLE": NUMBERS,
    "BYTE_ARRAY": [*BYTES, "DELTA_LENGTH_BYTE_ARRAY"],
    "FIXED_LEN_BYTE_ARRAY": [*BYTES, "BYTE_STREAM_SPLIT"],
}


def write_with_random_options(rng, table, path):
    options = {
        "compression": rng.choice(["none", "snappy", "gzip", "brotli", "lz4", "zstd"]),
        "data_page_version": rng.choice(["1.0", "2.0"]),
        "data_page_size": rng.choice([64, 4096, 1 << 20]),
        "write_batch_size": rng.choice([7, 1024]),
        "dictionary_pagesize_limit": rng.choice([200, 1 << 20]),
        "row_group_size": rng.choice([300, 1 << 20]),
        "use_deprecated_int96_timestamps": rng.random() < 0.2,
        # pyarrow cannot read a null in what the schema calls a fixed-size list.
        "store_schema": rng.random() < 0.8 and "fixed_size_list" not in str(table.schema),
    }
    switches = "write_page_index", "write_page_checksum", "store_decimal_as_integer"
    options |= {switch: rng.random() < 0.5 for switch in switches}

    pq.write_table(table.slice(0, 0), path, **options)
    leaves = pq.ParquetFile(path).schema
    encodings = {
        leaf.path: rng.choice(ENCODINGS[leaf.physical_type])
        for leaf in leaves
        if rng.random() < 0.7
    }
    dictionaries = [leaf.path for leaf in leaves if leaf.path not in encodings]
    pq.write_table(table, path, column_encoding=encodings, use_dictionary=dictionaries, **options)


def read_with_pyarrow(path):
    return pq.ParquetFile(path, page_checksum_verification=True).read()


def comparable(array):
    """Python values that tell -0.0 from 0.0, equate NaNs, and hold any timestamp."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return comparable(array.storage)
    if pa.types.is_struct(kind):
        rows = zip(*map(comparable, array.flatten()), array.is_valid().to_pylist())
        return list(rows)
    if pa.types.is_map(kind):
        return comparable(array.cast(pa.list_(kind.field(0))))
    if pa.types.is_nested(kind):
        return [(array.value_lengths().to_pylist(), comparable(array.flatten()))]
    if pa.types.is_temporal(kind):
        counts = array.view(pa.int32() if kind.bit_width == 32 else pa.int64())
        return [getattr(kind, "unit", None), *counts.to_pylist()]
    return [repr(value) for value in array.to_pylist()]


def assert_same_values(got, expected):
    assert got.column_names == expected.column_names
    for name, ours, theirs in zip(got.column_names, got.columns, expected.columns):
        assert comparable(ours.combine_chunks()) == comparable(theirs.combine_chunks()), name


@pytest.fixture
def check(tarn, name, tmp_path):
    def through_a_table(path):
        expected = read_with_pyarrow(path)
        tarn("create", name, "--like", path)
        tarn("write", name, path)
        tarn("read", name, "--format", "parquet", "-o", tmp_path / "out.parquet")
        assert_same_values(pq.read_table(tmp_path / "out.parquet"), expected)

    return through_a_table


@pytest.mark.parametrize(
    "path",
    COLLECTED if COLLECTION else [pytest.param(Path("unset"), marks=UNSET)],
    ids=lambda p: p.name,
)
def test_the_parquet_projects_files(path, check):
    try:
        read_with_pyarrow(path)
    except (OSError, pa.ArrowException) as refusal:
        pytest.skip(f"pyarrow cannot read it: {refusal}")
    check(path)


@pytest.mark.parametrize("seed", range(12))
def test_every_flat_type_with_random_options(seed, check, tmp_path):
    rng = random.Random(seed)
    fields = [pa.field(f"c{i}", kind) for i, kind in enumerate(FLAT_TYPES)]
    write_with_random_options(rng, random_table(rng, fields, 700), tmp_path / "in.parquet")
    check(tmp_path / "in.parquet")


@pytest.mark.parametrize("seed", range(40))
def test_random_nested_schemas_with_random_options(seed, check, tmp_path):
    rng = random.Random(seed)
    fields = [random_field(rng, f"c{i}", 3) for i in range(2)]
    write_with_random_options(rng, random_table(rng, fields, 400), tmp_path / "in.parquet")
    check(tmp_path / "in.parquet")


@pytest.mark.parametrize("writer", ["polars", "duckdb-v1", "duckdb-v2"])
def test_files_of_other_engines(writer, duck, check, tmp_path):
    path = tmp_path / "in.parquet"
    rows = duck.sql(
        """select i, (i % 100)::utinyint as small, if(i % 7 = 0, null, i / 3) as real,
                  md5(i::text) as text, 'é' || i % 9 as word, (i / 8)::decimal(30, 3) as wide,
                  timestamp '2020-01-01' + to_seconds(i) as moment, i % 3 = 0 as flag,
                  range(i % 4) as items, {'x': i, 'y': [word, null]} as record
           from range(30000) t(i)"""
    )
    if writer == "polars":
        pl.from_arrow(rows.to_arrow_table()).write_parquet(path, data_page_size=4096)
    else:
        duck.execute(f"copy rows to '{path}' (parquet_version {writer[-2:]})")
    check(path)


def test_the_arrow_schema_restores_types_that_parquet_lacks(tarn, lake, name, tmp_path):
    table = pa.table(
        {
            "zoned": pa.array([1], pa.timestamp("s", "Asia/Tokyo")),
            "clock": pa.array([2], pa.time32("s")),
            "span": pa.array([3], pa.duration("us")),
            "day": pa.array([86_400_000], pa.date64()),
            "large": pa.array(["a"], pa.large_string()),
            "embedding": pa.array([[1, 2]], pa.list_(pa.float32(), 2)),
        }
    )
    pq.write_table(table, tmp_path / "in.parquet")
    tarn("create", name, "--like", tmp_path / "in.parquet")
    tarn("write", name, tmp_path / "in.parquet")
    assert lake.table(name).scan().to_arrow().equals(table)
