"""A table's whole life through Python, with DuckDB doing the same to a table of its own."""

import typing
from datetime import datetime, timedelta, timezone
from decimal import Decimal

import pyarrow as pa
import pyarrow.dataset
import pytest
import tarnlake
from tarn_daemon import Daemon


def rows(table, **options):
    return sorted(tuple(row.values()) for row in table.scan(**options).to_arrow().to_pylist())


def assert_shape(report, shape):
    """The report has the keys and the types of values that its TypedDict promises."""
    hints = typing.get_type_hints(shape)
    assert list(report) == list(hints)
    for key, hint in hints.items():
        kind = typing.get_origin(hint)
        shapes = [option for option in typing.get_args(hint) if typing.is_typeddict(option)]
        if kind in (list, dict) or not shapes:
            assert isinstance(report[key], kind if kind in (list, dict) else hint), key
        elif report[key] is not None:
            assert_shape(report[key], *shapes)


@pytest.mark.parametrize("key", [None, "id"])
def test_changes_to_rows_and_columns_match_duckdbs(create, duck, key):
    duck.sql("CREATE TABLE t AS SELECT i id, (i % 7)::INT n, 'r' || i s FROM range(5000) t(i)")
    table = create(duck.sql("FROM t"), key=key)
    table.write(duck.sql("FROM t"))
    steps = [
        (
            lambda: table.add_column("price", pa.decimal128(9, 2)),
            "ALTER TABLE t ADD price DECIMAL(9,2)",
        ),
        (
            lambda: table.update({"price": Decimal("1.50"), "s": None}, "n = 3"),
            "UPDATE t SET price = 1.5, s = NULL WHERE n = 3",
        ),
        (lambda: table.widen_column("n", pa.int64()), "ALTER TABLE t ALTER n TYPE BIGINT"),
        (
            lambda: table.update({"n": "n * 3000000000"}, "s LIKE '%7'"),
            "UPDATE t SET n = n * 3000000000 WHERE s LIKE '%7'",
        ),
        (lambda: table.rename_column("s", "text"), "ALTER TABLE t RENAME s TO text"),
        (lambda: table.delete("text > 'r4'"), "DELETE FROM t WHERE text > 'r4'"),
        (lambda: table.drop_column("price"), "ALTER TABLE t DROP price"),
        (lambda: table.add_column("price", "int8"), "ALTER TABLE t ADD price TINYINT"),
    ]
    past = {}
    for ours, theirs in steps:
        version = ours()
        counted = duck.execute(theirs).fetchall()
        assert version.rows_updated + version.rows_deleted == (counted[0][0] if counted else 0)
        past[version] = duck.sql("FROM t ORDER BY id").to_arrow_table()
    table.compact()
    for version, expected in past.items():
        got = table.scan(version=version).to_arrow().sort_by("id")
        assert (got.to_pydict(), got.schema.types) == (expected.to_pydict(), expected.schema.types)


def test_a_transaction_updates_and_deletes_across_tables_or_not_at_all(lake, create):
    stock, log = create("id int64, n int64", checks={"some": "n >= 0"}), create("id int64")
    stock.write(pa.table({"id": [1, 2], "n": [1, 0]}))

    def sell():
        with lake.transaction() as tx:
            tx.write(log, pa.table({"id": [1]}))
            tx.delete(stock, "id = 2")
            tx.update(stock, {"n": "n - 1"}, "id = 1")
        return tx.result(stock)

    result = sell()
    assert (result.rows_updated, result.rows_deleted) == (1, 1)
    with pytest.raises(tarnlake.InvalidError, match="some"):
        sell()
    assert (rows(stock), rows(log)) == ([(1, 0)], [(1,)])


def test_constraints_hold_until_they_are_dropped(create):
    table = create("a int64, b int64")
    table.write(pa.table({"a": [1], "b": [None]}))
    with pytest.raises(tarnlake.InvalidError, match="a = 1"):
        table.add_not_null("b")
    table.add_not_null("a")
    table.add_check("small", "a < 10")
    assert_shape(table.describe(), tarnlake.Description)
    assert_shape(table.describe()["constraints"][0], tarnlake.ConstraintInfo)
    for a, lift in [
        (10, lambda: table.drop_check("small")),
        (None, lambda: table.drop_not_null("a")),
    ]:
        with pytest.raises(tarnlake.InvalidError, match="row 1"):
            table.write(pa.table({"a": pa.array([a], pa.int64())}))
        lift()
        table.write(pa.table({"a": pa.array([a], pa.int64())}))
    assert table.scan().to_arrow()["a"].to_pylist() == [1, 10, None]


def test_files_evolve_a_table_and_their_bad_rows_are_kept(lake, create, name, tmp_path):
    table = create("id int32 not null", checks={"positive": "id > 0"})
    (tmp_path / "1.csv").write_text("id,zip\n1,00501\n-2,x\nthree,y\n")
    (tmp_path / "2.jsonl").write_text('{"id": 4000000000, "tags": ["a"]}\n{"id": 5\n')
    with pytest.raises(tarnlake.InvalidError, match="zip"):
        table.write(lake.read_files(tmp_path))

    version = table.write(lake.read_files(tmp_path), evolve=True, quarantine=name)
    assert (version.rows, version.rows_quarantined) == (2, 3)
    assert rows(table) == [(1, "00501", None), (4000000000, None, ["a"])]
    assert rows(lake.table(name), columns=["source", "position"]) == [
        (f"{tmp_path}/1.csv", 3),
        (f"{tmp_path}/1.csv", 4),
        (f"{tmp_path}/2.jsonl", 2),
    ]

    table.write(pa.table({"id": [6, 0], "score": [0.5, 1]}), True, quarantine=lake.table(name))
    assert rows(table, columns=["id", "score"], where="score > 0") == [(6, 0.5)]


def test_versions_are_found_by_time_and_tag(lake, create, name):
    table = create("n int64")
    first = table.write(pa.table({"n": [1]}))
    table.overwrite(pa.table({"n": [2]}))
    commit = table.history()[1]
    assert_shape(commit, tarnlake.CommitInfo)

    tokyo = commit["time"].astimezone(timezone(timedelta(hours=9)))
    local = commit["time"].astimezone().replace(tzinfo=None)
    for time in (tokyo, local, tokyo.isoformat()):
        assert rows(table, as_of=time) == [(1,)]
    assert table.version_at(tokyo - timedelta(microseconds=1)) == 0
    assert table.version_at(datetime.now()) == table.version

    assert table.tag("first", as_of=tokyo) == first
    assert_shape(table.tags()[0], tarnlake.TagInfo)
    clone = table.clone(name, tag="first")
    table.rollback(tag="first")
    clone.write(pa.table({"n": [3]}))
    assert (rows(table), rows(clone)) == ([(1,)], [(1,), (3,)])
    table.drop_tag("first")
    with pytest.raises(tarnlake.NotFoundError):
        table.scan(tag="first")
    with pytest.raises(tarnlake.InvalidError):
        table.rollback()

    lake.rename_table(name, f"{name}.moved")
    lake.drop_table(f"{name}.moved")
    (dropped,) = lake.dropped_tables(name)
    assert_shape(dropped, tarnlake.DroppedTableInfo)
    assert rows(lake.undrop_table(dropped["name"], id=dropped["id"], new_name=name)) == rows(clone)


@pytest.mark.parametrize("file_format", ["parquet", "csv"])
def test_a_hive_folder_reads_as_pyarrow_wrote_it(lake, name, tmp_path, file_format):
    data = pa.table({"n": range(4), "zip": ["00501", "a/b c", None, "7"], "year": [1, 2, 2, 3]})
    pyarrow.dataset.write_dataset(
        data, tmp_path, format=file_format, partitioning=["zip", "year"], partitioning_flavor="hive"
    )
    files = lake.read_files(tmp_path)
    tables = [lake.create_table(name, files)]
    tables[0].write(files)
    if file_format == "parquet":
        tables.append(lake.adopt(f"{name}_adopted", tmp_path))
    for table in tables:
        assert table.scan().to_arrow().sort_by("n") == data


def test_upkeep_is_asked_for_done_and_reported():
    with Daemon() as daemon:
        lake = daemon.connect()
        table = lake.create_table(
            "t", "n int64", properties={"retention": timedelta(days=2), "compaction_deltas": 3}
        )
        for n in (3, 1, 2):
            table.write(pa.table({"n": [n]}))
        assert table.request_job("compaction") == 1
        assert_shape(lake.jobs(table)[0], tarnlake.JobInfo)
        lake.run_worker(until_idle=True)
        assert (lake.jobs("t"), lake.retry_jobs(), len(table.files())) == ([], 0, 1)
        table.compact(cluster_by="n")
        assert table.scan().to_arrow()["n"].to_pylist() == [1, 2, 3]

        kept = table.vacuum()
        assert_shape(kept, tarnlake.VacuumReport)
        assert_shape(kept["pins"][0], tarnlake.Pin)
        table.set_properties({"retention": None, "owner": "me"})
        assert "retention" not in table.describe()["properties"]
        assert lake.vacuum(retain=timedelta(0), force=True, dry_run=True)["files_deleted"] == 4
        assert table.vacuum("0", force=True)["files_deleted"] == 4

        (file,) = daemon.directory.rglob("*.parquet")
        file.unlink()
        report = lake.verify()
        assert_shape(report, tarnlake.VerifyReport)
        assert_shape(report["findings"][0], tarnlake.Finding)
        assert (report["bad_files"], report["findings"][0]["path"]) == (1, str(file))
