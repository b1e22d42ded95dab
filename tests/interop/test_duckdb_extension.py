"""The loadable extension, in DuckDB's module, with DuckDB's own Arrow reader as the oracle."""

import random
import threading
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest
import tarn_duckdb
from duckdb_rows import assert_same, every_flat_type, natively, spoil_column
from minio_server import BUCKET
from random_tables import random_field, random_table
from tarn_daemon import Daemon

SHAPES = [
    "SELECT s, count(*), max(t) FROM {0} GROUP BY s",
    "SELECT id, s FROM {0} WHERE id % 997 = 0",
    "SELECT a.s, b.t FROM {0} a JOIN {0} b ON a.s = b.s AND a.id = b.id + 5000",
    "SELECT s FROM {0} ORDER BY t DESC LIMIT 5000",
    "SELECT lag(s, 3000) OVER (), lead(t, 1500) OVER (), first(t) OVER () FROM {0}",
    "SELECT list_sort(list(t)), string_agg(s ORDER BY id) FROM {0} GROUP BY id % 7",
    "SELECT unnest([s, t[3:]]) FROM {0} WHERE id % 3 = 0",
    "SELECT DISTINCT ON (s) s, t FROM {0} ORDER BY s, id",
]


@pytest.fixture
def sql(daemon):
    """A small budget makes libtarn reuse its memory at once."""
    with tarn_duckdb.connect(daemon.env | {"TARN_MEMORY": "1MiB"}, threads=4) as connection:
        yield connection


def filled(create, data, **options):
    table = create(data.schema, **options)
    table.write(data)
    return table


def scan(table, arguments=""):
    return f"tarn_scan('{table.name}'{arguments})"


def values(sql, query):
    return [row[0] for row in sql.execute(query).fetchall()]


def ids(*numbers):
    return pa.table({"id": pa.array(numbers, pa.int64())})


@pytest.fixture(scope="module")
def texts():
    count = 200_000
    return pa.table(
        {
            "id": range(count),
            "s": [f"one of a few long texts, {i % 5000}" for i in range(count)],
            "t": [
                None if i % 11 == 0 else f"{i * 7919 % count:0{8 + i % 9}}" for i in range(count)
            ],
        }
    )


def test_every_flat_type_reads_as_duckdb_reads_it_from_arrow(sql, create):
    data = every_flat_type(random.Random(1), 5000)
    assert_same(sql, scan(filled(create, data)), natively(sql, data))


@pytest.mark.parametrize("seed", range(20))
def test_nested_types_read_as_duckdb_reads_them_from_arrow(sql, create, seed):
    rng = random.Random(seed)
    data = random_table(rng, [random_field(rng, f"c{i}", 3) for i in range(3)], 300)
    data = pa.concat_tables([data] * 8)
    assert_same(sql, scan(filled(create, data)), natively(sql, data))


def test_what_lies_in_a_null_struct_or_array_is_null(sql, create):
    table = create("s struct<a int32 not null, b struct<c string not null> not null>, "
                   "v fixed_list<int32 not null, 2>")  # fmt: skip
    rows = [{"s": None, "v": None}, {"s": {"a": 1, "b": {"c": "x"}}, "v": [1, 2]}]
    table.write(pa.Table.from_pylist(rows, table.schema))
    query = f"SELECT s.a, s.b.c, v[2] FROM {scan(table)}"
    assert sql.execute(query).fetchall() == [(None, None, None), (1, "x", 2)]


def test_a_fixed_list_too_long_for_an_array_is_a_list(sql, create):
    rows = [list(range(100_000)), None, list(range(1, 100_001))]
    table = filled(create, pa.table({"v": pa.array(rows, pa.list_(pa.int32(), 100_000))}))
    assert values(sql, f"FROM {scan(table)}") == rows


def test_a_time_that_duckdb_cannot_hold_is_refused(sql, create):
    table = filled(create, pa.table({"wait": pa.array([1, 1 << 62], pa.duration("s"))}))
    with pytest.raises(duckdb.Error, match=f'column "wait": {1 << 62} seconds is more than'):
        sql.execute(f"FROM {scan(table)}").fetchall()


@pytest.mark.parametrize("shape", SHAPES)
def test_text_outlives_its_batch_in_every_kind_of_plan(sql, create, texts, shape):
    sources = scan(filled(create, texts)), natively(sql, texts)
    ours, theirs = (f"({shape.format(source)})" for source in sources)
    assert_same(sql, ours, theirs, ordered=False)


def test_a_streamed_result_keeps_the_order_of_the_table(sql, create, texts):
    table = filled(create, texts, key="id")
    reader = sql.execute(f"FROM {scan(table)}").to_arrow_reader(1000)
    assert reader.read_all().to_pydict() == table.scan().to_arrow().to_pydict()


def test_several_threads_share_a_scan(sql, create, texts):
    seen = set()
    note = lambda ids: seen.add(threading.get_ident()) or ids  # noqa: E731
    sql.create_function("note", note, ["BIGINT"], "BIGINT", type="arrow")
    query = f"SELECT sum(note(id)) FROM {scan(filled(create, texts))}"
    assert values(sql, query) == [sum(range(len(texts)))]
    assert len(seen) > 1


def test_only_the_columns_in_use_are_read(sql, create, texts):
    table = filled(create, texts)
    [file] = table.files()
    spoil_column(file["path"], "t")
    assert values(sql, f"SELECT count(DISTINCT s) FROM {scan(table)}") == [5000]
    with pytest.raises(duckdb.Error, match=Path(file["path"]).name):
        sql.execute(f"SELECT max(t) FROM {scan(table)}")


def test_a_file_that_needs_no_merge_is_read_without_its_key(sql, create, texts):
    table = filled(create, texts, key="id", buckets=1, merge={"s": "concat"})
    [file] = table.files()
    spoil_column(file["path"], "id")
    assert values(sql, f"SELECT count(DISTINCT s) FROM {scan(table)}") == [5000]


def test_a_filter_applies_after_the_merge_and_skips_files(sql, create):
    table = create("day int32, id int64, n int64", key=["day", "id"], partition_by="day", buckets=1)
    table.write(pa.table({"day": [1, 2, 2], "id": [1, 1, 2], "n": [10, 10, 10]}))
    table.write(pa.table({"day": [2], "id": [1], "n": [20]}))
    [path] = values(sql, f"FROM tarn_files('{table.name}', filter := 'day = 1')")
    Path(path).unlink()
    rows = scan(table, ", filter := 'day = 2 AND n = 10'")
    assert values(sql, f"SELECT id FROM {rows}") == [2]


def test_rows_are_counted_from_the_catalog_unless_they_are_merged_or_filtered(sql, create):
    plain, keyed = filled(create, ids(1, 2, 3)), filled(create, ids(1, 2, 3), key="id")
    keyed.write(ids(3, 4))
    assert values(sql, f"FROM tarn_count('{plain.name}', filter := 'id > 1')") == [2]
    assert values(sql, f"FROM tarn_count('{keyed.name}')") == [4]
    assert values(sql, f"FROM tarn_count('{keyed.name}', version := 1)") == [3]
    Path(plain.files()[0]["path"]).unlink()
    assert values(sql, f"FROM tarn_count('{plain.name}')") == [3]


def test_earlier_versions_have_their_own_rows_and_columns(sql, create):
    table = filled(create, ids(1))
    table.tag("first")
    table.write(pa.table({"id": [2], "note": ["new"]}), evolve=True)
    then = f"(SELECT time FROM tarn_history('{table.name}') WHERE version = 1)"
    sql.execute(f"SET TimeZone = 'Asia/Tokyo'; SET VARIABLE moment = {then}")
    for argument in "version := 1", "tag := 'first'", "as_of := getvariable('moment')":
        assert sql.execute(f"FROM {scan(table, ', ' + argument)}").fetchall() == [(1,)]
    assert sql.execute(f"FROM {scan(table)}").fetchall() == [(1, None), (2, "new")]


def test_changes_are_read_between_versions(sql, create):
    table = filled(create, pa.table({"id": [1, 2], "n": [10, 20]}), key="id")
    table.write(pa.table({"id": [2], "n": [25]}))
    table.delete_keys(ids(1))

    def changes(arguments):
        query = f"SELECT _version, _change, n FROM tarn_changes('{table.name}', {arguments})"
        return sql.execute(query).fetchall()

    update = [(2, "update_before", 20), (2, "update_after", 25)]
    assert changes("since := 1") == [*update, (3, "delete", 10)]
    assert changes("since := 1, until := 2") == update
    assert changes("since := 1, filter := 'id = 2', raw := true") == [(2, "upsert", 25)]
    assert changes("until := 3") == [(3, "insert", 25)]


def test_a_query_reads_all_its_tables_at_one_instant(sql, lake, create):
    a, b = filled(create, ids(1)), filled(create, ids(1))

    def commit(id):
        with lake.transaction() as tx:
            tx.write(a, ids(2))
            tx.write(b, ids(2))
        return id

    sql.create_function("commit", commit, ["BIGINT"], "BIGINT", side_effects=True)
    sql.execute("SET threads = 1")
    # Their filters differ so that DuckDB cannot share one scan among them.
    counts = [
        "SELECT count(commit(id)) FROM " + scan(table, f", filter := 'id > -{number}'")
        for number, table in enumerate([a, b, a])
    ]
    sql.execute(f"PREPARE counts AS {' UNION ALL '.join(counts)}")
    assert values(sql, "EXECUTE counts") == [1, 1, 1]
    assert values(sql, "EXECUTE counts") == [4, 4, 4]
    assert values(sql, " UNION ALL ".join(counts)) == [16, 16, 16]

    step = (
        f"SELECT commit(n + 1), (SELECT count(*) FROM {scan(a)} WHERE id > -n) FROM r WHERE n < 3"
    )
    query = f"WITH RECURSIVE r(n, rows) AS (SELECT 0::int8, count(*) FROM {scan(a)} UNION {step})"
    assert values(sql, f"{query} SELECT rows FROM r") == [64] * 4


def test_a_statement_that_waits_does_not_hold_back_or_fail_another(sql, lake, create):
    table, doomed = filled(create, ids(1)), filled(create, ids(1))
    sql.execute(f"PREPARE waiting AS FROM {scan(table)} a, {scan(doomed)} b")
    table.write(ids(2))
    lake.drop_table(doomed.name)
    assert values(sql, f"FROM {scan(table)}") == [1, 2]
    with pytest.raises(duckdb.Error, match="dropped"):
        sql.execute("EXECUTE waiting")


def test_a_prepared_statement_refuses_a_column_whose_type_has_changed(sql, create):
    table = filled(create, pa.table({"n": pa.array([1], pa.int32())}))
    sql.execute(f"PREPARE p AS FROM {scan(table)}")
    table.add_column("other", "string")
    assert sql.execute("EXECUTE p").fetchall() == [(1,)]
    table.widen_column("n", "int64")
    with pytest.raises(duckdb.Error, match='column "n" has changed .* prepare it again'):
        sql.execute("EXECUTE p")


def test_the_planner_knows_how_many_rows_to_expect(sql, create, texts):
    plan = sql.execute(f"EXPLAIN FROM {scan(filled(create, texts))}").fetchone()[1]
    assert "~200,000 rows" in plan


def test_an_interrupt_ends_a_query_and_leaves_the_connection_usable(sql, create, texts):
    table = filled(create, texts)
    seen = []

    def stop(ids):
        seen.append(len(ids))
        sql.interrupt()
        return ids

    sql.create_function("stop", stop, ["BIGINT"], "BIGINT", type="arrow")
    with pytest.raises(duckdb.InterruptException):
        sql.execute(f"SELECT sum(stop(id)) FROM {scan(table)}")
    assert sum(seen) < len(texts) / 10
    assert values(sql, f"SELECT count(*) FROM {scan(table)}") == [len(texts)]


def test_tables_are_listed(sql, lake, name):
    lake.create_table(f"{name}.orders", "id int64", key="id")
    listed = sql.execute("SELECT name, version, key FROM tarn_tables(namespace := ?)", [name])
    assert listed.fetchall() == [(f"{name}.orders", 0, ["id"])]
    assert values(sql, f"FROM tarn_scan('{name}.orders')") == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (", version := 9", "no version 9"),
        (", version := NULL", "the version argument is NULL"),
        (", filter := getvariable('unset')", "the filter argument is NULL"),
        (", version := 0, tag := 'x'", "one of"),
        (", tag := 'nothing'", "nothing"),
        (", as_of := 'teatime'", "teatime"),
        (", filter := 'idd = 1'", "idd"),
        (", filter := 'id // 0 = 1'", "by zero"),
    ],
)
def test_a_bad_argument_is_named(sql, create, arguments, message):
    with pytest.raises(duckdb.Error, match=f"tarn_scan: .*{message}"):
        sql.execute(f"FROM {scan(filled(create, ids(1)), arguments)}").fetchall()


def test_a_missing_table_and_a_wrong_token_are_named(sql, daemon):
    with pytest.raises(duckdb.Error, match="tarn_scan: .*nowhere"):
        sql.execute("FROM tarn_scan('nowhere')")
    with pytest.raises(duckdb.Error, match="tarn_tables: .*token"):
        tarn_duckdb.connect(daemon.env | {"TARN_TOKEN": "wrong"})


def test_a_table_on_s3_is_read(minio, monkeypatch, texts):
    for variable, value in minio.env().items():
        monkeypatch.setenv(variable, value)
    with Daemon("--warehouse", f"s3://{BUCKET}/duckdb") as daemon:
        table = daemon.connect().create_table("texts", texts.schema)
        table.write(texts)
        with tarn_duckdb.connect(daemon.env) as sql:
            assert_same(sql, scan(table), natively(sql, texts))
