"""Tables through the Python package, with pyarrow and DuckDB as the oracles."""

import datetime
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tarnlake

SCHEMA = pa.schema(
    {"region": pa.string(), "id": pa.int64(), "n": pa.int64(), "note": pa.string()},
)
KEY = ["region", "id"]
REGIONS = ["north", "", "a/b=c", "é"]


def random_rows(rng, count):
    def maybe(value):
        return None if rng.random() < 0.2 else value

    rows = [
        {
            "region": rng.choice(REGIONS),
            "id": rng.randrange(-300, 300),
            "n": maybe(rng.randrange(100)),
            "note": maybe("x" * rng.randrange(30)),
        }
        for _ in range(count)
    ]
    return pa.Table.from_pylist(rows, SCHEMA)


def in_order(data):
    return data.sort_by([(name, "ascending") for name in data.column_names]).to_pylist()


def numbered(commits):
    rows = pa.concat_tables(commits)
    return rows.append_column("position", pa.array(range(len(rows))))


LAST = "arg_max_null({0}, position)"
RULES = {
    "last": ({}, LAST.format("n"), LAST.format("note")),
    "sum": ({"n": "sum", "note": "last_non_null"}, "sum(n)::BIGINT", "arg_max(note, position)"),
    "extremes": ({"n": "min", "note": "max"}, "min(n)", "max(note)"),
}


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("partition_by", [[], ["region"]])
def test_every_version_of_a_merged_table_equals_duckdbs_answer(create, duck, rules, partition_by):
    rng = random.Random(rules)
    merge, n, note = RULES[rules]
    table = create(SCHEMA, key=KEY, partition_by=partition_by, merge=merge)
    commits, versions = [], {}
    for step in range(6):
        commits.append(random_rows(rng, rng.choice([1, 200, 3000])))
        versions[table.write(commits[-1])] = numbered(commits)
        if step == 3:
            versions[table.compact()] = numbered(commits)

    merged = f"SELECT region, id, {n} AS n, {note} AS note FROM inputs GROUP BY ALL"
    for version, inputs in versions.items():
        duck.register("inputs", inputs)
        for where in ["true", "n < 30 OR note IS NULL", "region = 'é' AND id BETWEEN -5 AND 90"]:
            expected = duck.sql(f"FROM ({merged}) WHERE {where}").to_arrow_table()
            got = table.scan(where=where, version=version).to_arrow()
            assert in_order(got) == in_order(expected), (version, where)


@pytest.mark.parametrize("key", [[], KEY])
def test_pyarrow_and_duckdb_read_every_file(create, duck, key):
    rng = random.Random(1)
    table = create(SCHEMA, key=key, partition_by=["region"])
    table.write(random_rows(rng, 2000))
    table.write(random_rows(rng, 50).drop_columns("note"))
    if key:
        table.delete_keys(random_rows(rng, 50).select(KEY))
    table.compact()

    files = {f["path"]: f for commit in table.history() for f in table.files(commit["version"])}
    assert len(files) > len(REGIONS)
    for path, file in files.items():
        stored = pq.ParquetFile(path, page_checksum_verification=True).read()
        assert len(stored) == file["rows"]
        by_duckdb = duck.read_parquet(path, hive_partitioning=False).to_arrow_table()
        assert by_duckdb.to_pylist() == stored.to_pylist()
    live = [pq.ParquetFile(file["path"]).read(SCHEMA.names) for file in table.files()]
    assert in_order(pa.concat_tables(live)) == in_order(table.scan().to_arrow())


def test_a_scan_projects_limits_and_keeps_its_version(create):
    table = create("a int8, b string")
    version = table.write(pa.table({"B": ["x", "y", "z"], "a": [1, 2, 3]}))
    scan = table.scan(["b"], "a > 1")
    table.write(pa.table({"a": [9]}))

    assert (scan.version, scan.schema) == (version, pa.schema({"b": pa.string()}))
    assert scan.to_arrow().to_pydict() == {"b": ["y", "z"]}
    assert pa.Table.from_batches(scan.batches()).equals(pa.table(scan))
    assert table.scan("a", limit=2).to_polars()["a"].to_list() == [1, 2]
    assert table.scan([]).to_arrow().num_rows == 4
    assert table.scan(where="a > 99").to_polars().columns == ["a", "b"]


def test_partial_rows_deletes_overwrites_and_rollback(create):
    table = create("id int64, a string, b string", key="id")

    def rows():
        return [tuple(row.values()) for row in in_order(table.scan().to_arrow())]

    table.write(pa.table({"id": [1, 2, 3], "a": ["x"] * 3, "b": ["y"] * 3}))
    table.write(pa.table({"id": [1], "b": ["z"]}))
    changes = {"_change": ["delete", "insert"], "_absent": [None, ["a"]]}
    mixed = table.write(pa.table({"id": [2, 3], "a": [None, None], "b": [None, "w"], **changes}))
    assert rows() == [(1, "x", "z"), (3, "x", "w")]
    table.delete_keys(pa.table({"id": [1]}))
    table.overwrite(pa.table({"id": [4]}), "id > 2")
    assert rows() == [(4, None, None)]
    assert table.rollback(mixed) == table.version
    assert rows() == [(1, "x", "z"), (3, "x", "w")]


def test_a_scan_can_be_written_to_another_table(create):
    source, target = create(SCHEMA), create(SCHEMA)
    data = random_rows(random.Random(2), 500)
    source.write(data)
    target.write(source.scan())
    assert target.scan().to_arrow().equals(data)


def test_reports_are_plain_values_with_the_declared_keys(lake):
    table = lake.create_table("shop.orders", SCHEMA, key=KEY, buckets=2, properties={"open": True})
    version = table.write(random_rows(random.Random(3), 100), message="first")
    assert (version.changed, version.rows, version.files_added) == (True, 100, 2)
    assert not table.write(SCHEMA.empty_table()).changed

    description, commit = table.describe(), table.history(1)[0]
    assert (description["key"], description["properties"]) == (KEY, {"open": "true"})
    assert (commit["version"], commit["message"]) == (version, "first")
    assert abs(datetime.datetime.now(datetime.timezone.utc) - commit["time"]).days == 0
    assert table.pull(version - 1) == [commit] and table.pull(version) == []
    for report, declared in [
        (description, tarnlake.Description),
        (description["columns"][0], tarnlake.ColumnInfo),
        (commit, tarnlake.CommitInfo),
        (table.files()[0], tarnlake.FileInfo),
        (lake.tables("shop")[0], tarnlake.TableInfo),
        (lake.namespaces()[0], tarnlake.NamespaceInfo),
    ]:
        assert list(report) == list(declared.__annotations__)

    lake.drop_table("shop.orders")
    lake.drop_namespace("shop")
    assert "shop" not in [namespace["name"] for namespace in lake.namespaces()]


@pytest.mark.parametrize("extension", ["csv", "jsonl", "parquet"])
def test_files_are_written_and_read(lake, create, tmp_path, extension):
    data = random_rows(random.Random(4), 100)
    path = tmp_path / f"rows.{extension}"
    lake.write_file(data, path)
    table = create(lake.read_files(path))
    table.write(lake.read_files([path], table))
    assert table.scan().to_arrow().to_pylist() == data.to_pylist()


def test_text_options_reach_the_reader(lake, tmp_path):
    path = tmp_path / "prices.txt"
    path.write_bytes("a title\ncafé|1.234,5|01/02/2024|-\n".encode("latin-1"))
    options = {"decimal_comma": True, "thousands": ".", "date_order": "day_first", "null": "-"}
    rows = lake.read_files(
        path, format="csv", encoding="latin1", skip=1, delimiter="|", header=False, **options
    )
    assert rows.to_polars().rows() == [("café", 1234.5, datetime.date(2024, 2, 1), None)]
