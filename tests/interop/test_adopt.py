"""Adopting what pyarrow, DuckDB, Polars and delta-rs write, on a disk and on MinIO."""

import datetime as dt
import json
import pickle
import random
import subprocess
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
import tarnlake
from minio_server import BUCKET
from pyarrow import fs
from tarn_daemon import CACHE

DELTA_PYTHON = CACHE / "delta/bin/python"
ODD = [None, "", " ", "NULL", "A/A", "x:y", "x%3Ay", "a,b=c", "a+b", "/x/", "..", "é", "00501"]


def rows_of(table):
    return sorted(table.select(sorted(table.column_names)).to_pylist(), key=repr)


def assert_reads_as(table, expected):
    got = table.scan().to_arrow()
    assert sorted(got.column_names) == sorted(expected.column_names)
    assert rows_of(got) == rows_of(expected.select(got.column_names).cast(got.schema))


def write_hive(writer, rows, folder, by, duck):
    if writer == "pyarrow":
        ds.write_dataset(
            rows, folder, format="parquet", partitioning=by, partitioning_flavor="hive"
        )
    elif writer == "polars":
        pl.from_arrow(rows).write_parquet(folder, partition_by=by)
    else:
        duck.register("source", rows)
        both = str(writer == "duckdb with columns")
        options = f"format parquet, partition_by ({','.join(by)}), write_partition_columns {both}"
        duck.execute(f"copy source to '{folder}' ({options})")


@pytest.mark.parametrize("writer", ["pyarrow", "polars", "duckdb", "duckdb with columns"])
def test_partition_values_come_back_as_they_were_written(writer, lake, name, tmp_path, duck):
    count = len(ODD)
    rows = pa.table(
        {
            "id": range(count),
            "nest": [[{"x": i}] for i in range(count)],
            "text": ODD,
            "number": [None, -1] + [2**40] * (count - 2),
            "day": [dt.date(1969, 12, 31)] * (count - 1) + [None],
            "flag": [i % 2 == 0 for i in range(count)],
            "moment": [dt.datetime(2024, 1, 2, 3, 4, 5, 600 * (i % 2)) for i in range(count)],
        }
    )
    write_hive(writer, rows, tmp_path / "t", rows.column_names[2:], duck)
    table = lake.adopt(name, tmp_path / "t", types="moment timestamp(us)")

    for column in "number", "day", "flag":
        assert table.schema.field(column).type == rows.schema.field(column).type
    assert_reads_as(table, rows)
    for number, text in enumerate(ODD):
        where = "text IS NULL" if text is None else f"text = '{text}'"
        assert table.scan(where=where).to_arrow()["id"].to_pylist() == [number]
    splits = [pickle.loads(pickle.dumps(split)) for split in table.scan().splits()]
    read = pa.concat_tables(split.to_arrow() for split in splits)
    assert read.equals(table.scan().to_arrow())


@pytest.mark.parametrize("seed", range(3))
def test_filters_over_differing_files_agree_with_duckdb(seed, lake, name, tmp_path, duck):
    source = random.Random(seed)
    reals = [float("nan"), -0.0, 0.0, 1.5, -2.0, None]
    texts = ["", "Z", "a", "é" * 40, "é" * 40 + "z", "\U0010ffff" * 20, None]
    for number in range(24):
        count, base = source.randrange(1, 9), source.randrange(-100, 100)
        columns = {
            "n": pa.array(range(base, base + count), source.choice([pa.int8(), pa.int64()])),
            "r": pa.array(source.choices(reals, k=count), source.choice(["float32", "float64"])),
            "s": pa.array(source.choices(texts, k=count), pa.string()),
        }
        rows = pa.table(dict(source.sample(list(columns.items()), 3 if number < 2 else 2)))
        path = tmp_path / f"p={number % 3}/{number}.parquet"
        path.parent.mkdir(exist_ok=True)
        if number % 2:
            pl.from_arrow(rows).write_parquet(path, row_group_size=3)
        else:
            pq.write_table(rows, path, row_group_size=3, write_statistics=number % 4 == 0)
    table = lake.adopt(name, tmp_path)
    files = f"read_parquet('{tmp_path}/*/*', union_by_name=true)"
    duck.execute(f"create table t as from {files}")

    atoms = ["n IS NULL", "s IS NULL", "r IS NOT NULL", "p = 1"]
    for operator in "=", "<", ">", "<>":
        atoms += [f"n {operator} {source.randrange(-100, 100)}", f"r {operator} 0"]
        atoms += [f"r {operator} 1.5", *(f"s {operator} '{text}'" for text in texts[:-1])]
    for where in atoms + [" OR ".join(source.sample(atoms, 2)) for _ in range(20)]:
        (expected,) = duck.execute(f"select count(*) from t where {where}").fetchone()
        assert table.scan(where=where).to_arrow().num_rows == expected, where


def test_int96_reaches_the_year_9999_or_keeps_nanoseconds(lake, name, tmp_path):
    def write(rows):
        pq.write_table(rows, tmp_path / "part-0", flavor="spark", store_schema=False)

    moments = [dt.datetime(9999, 12, 31, 23, 59, 59, 999999), dt.datetime(1600, 1, 1), None]
    rows = pa.table({"at": moments, "nest": [[moment] for moment in moments]})
    write(rows)
    assert lake.adopt(name, tmp_path).scan().to_arrow().to_pydict() == rows.to_pydict()

    write(pa.table({"at": pa.array([1], pa.timestamp("ns"))}))
    with pytest.raises(tarnlake.Error, match=r"timestamp\(ns\)"):
        lake.adopt(f"{name}_us", tmp_path).scan().to_arrow()
    fine = lake.adopt(f"{name}_ns", tmp_path, types="at timestamp(ns, UTC)")
    assert fine.scan().to_arrow()["at"].cast(pa.int64()).to_pylist() == [1]


def test_given_types_settle_what_widening_cannot(lake, name, tmp_path):
    pq.write_table(pa.table({"n": [1], "s": [b"old"]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"n": [1.5], "s": ["new"]}), tmp_path / "b.parquet")
    with pytest.raises(tarnlake.Error, match="int64 in a.parquet but float64 in b.parquet"):
        lake.adopt(name, tmp_path)
    table = lake.adopt(name, tmp_path, types="n float64, s string")
    assert table.scan(where="n = 1").to_arrow().to_pylist() == [{"n": 1.0, "s": "old"}]


def test_more_files_than_one_call_carries(lake, name, tmp_path):
    count = 21_000
    pq.write_table(pa.table({"id": [1]}), tmp_path / "_seed")
    for number in range(count):
        folder = tmp_path / f"p={number % 7}"
        folder.mkdir(exist_ok=True)
        (folder / str(number)).hardlink_to(tmp_path / "_seed")
    table = lake.adopt(name, tmp_path)
    assert len(table.files()) == count
    assert table.scan(where="p = 6").to_arrow().num_rows == count // 7


@pytest.fixture(scope="module")
def deltas(tmp_path_factory):
    directory = tmp_path_factory.mktemp("delta")
    script = Path(__file__).with_name("delta_tables.py")
    done = subprocess.run([DELTA_PYTHON, script, directory], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return directory


def versions_of(folder):
    """Each version that delta-rs recorded, oldest first, with its rows."""
    paths = {int(path.suffixes[0][1:]): path for path in folder.parent.glob(f"{folder.name}.*")}
    assert paths
    return [(version, pa.ipc.open_file(paths[version]).read_all()) for version in sorted(paths)]


@pytest.mark.parametrize(
    "folder", ["plain", "partitioned", "cleaned", "odd_pyarrow", "odd_rust", "typed"]
)
def test_every_version_of_a_delta_table_reads_as_in_delta_rs(folder, deltas, lake, name):
    for version, expected in versions_of(deltas / folder):
        table = lake.adopt(f"{name}_{version}", deltas / folder, delta_version=version)
        assert table.schema.names == expected.schema.names
        assert_reads_as(table, expected)
    assert_reads_as(lake.adopt(name, deltas / folder), expected)


def test_a_checkpoint_in_several_parts(deltas, lake, name, tmp_path):
    fs.copy_files(str(deltas / "cleaned"), str(tmp_path))
    (whole,) = tmp_path.glob("_delta_log/*.checkpoint.parquet")
    actions = pq.read_table(whole)
    for part, rows in enumerate([actions[:1], actions[1:4], actions[4:]], 1):
        pq.write_table(rows, whole.with_suffix(f".{part:010}.{3:010}.parquet"))
    whole.unlink()
    assert_reads_as(lake.adopt(name, tmp_path), versions_of(deltas / "cleaned")[-1][1])


def test_not_null_is_kept_and_a_constraint_is_announced(deltas, lake, name):
    with pytest.warns(UserWarning, match="constraint positive.*id > 0"):
        table = lake.adopt(name, deltas / "constrained")
    assert not table.schema.field("id").nullable


def test_the_command_adopts(tarn, name, tmp_path):
    (tmp_path / "zip=00501").mkdir()
    pq.write_table(pa.table({"id": [1]}), tmp_path / "zip=00501/0")
    tarn("adopt", name, tmp_path)
    assert json.loads(tarn("read", name, "--format", "jsonl")) == {"id": 1, "zip": "00501"}


@pytest.fixture
def remote_lake(daemon, minio, monkeypatch, tmp_path):
    for variable, value in (minio.env() | {"TARN_CACHE_DIR": str(tmp_path / "cache")}).items():
        monkeypatch.setenv(variable, value)
    return daemon.connect()


@pytest.mark.parametrize("folder", ["partitioned", "odd_pyarrow"])
def test_a_delta_table_on_s3(folder, deltas, remote_lake, minio, name):
    prefix = f"{BUCKET}/adopted/{name} +é"
    fs.copy_files(str(deltas / folder), prefix, destination_filesystem=minio.filesystem())
    table = remote_lake.adopt(name, f"s3://{prefix}/")
    assert_reads_as(table, versions_of(deltas / folder)[-1][1])


def test_no_cache_hides_that_an_object_was_replaced(remote_lake, minio, name):
    store, prefix = minio.filesystem(), f"{BUCKET}/adopted/{name}"
    key = f"{prefix}/p=a%2Fb/0.parquet"

    def put(ids):
        pq.write_table(pa.table({"id": ids}), key, filesystem=store, compression="none")
        return store.get_file_info(key).size

    size = put([1, 2, 3, 4])
    table = remote_lake.adopt(name, f"s3://{prefix}")
    assert table.scan().to_arrow().to_pydict() == {"id": [1, 2, 3, 4], "p": ["a/b"] * 4}
    assert put([1, 3, 2, 4]) == size
    with pytest.raises(tarnlake.Error, match="0.parquet has changed since it was adopted"):
        table.scan().to_arrow()
    again = remote_lake.adopt(f"{name}_again", f"s3://{prefix}")
    assert again.scan().to_arrow()["id"].to_pylist() == [1, 3, 2, 4]
    store.delete_file(key)
    with pytest.raises(tarnlake.Error, match="vanished since it was adopted"):
        again.scan().to_arrow()
