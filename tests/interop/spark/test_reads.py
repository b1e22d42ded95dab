import re
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pytest
import tarnlake.spark
from pyspark.errors import PySparkException
from pyspark.sql import functions as F

NAN, INF = float("nan"), float("inf")
AN_ID = "f79c3e09-677c-4bbd-a479-3f349cb785e7"
BIG = "1234567890123456789012345678901234.5678"


def scans_of(frame):
    """For each scan in the plan, its pushed filters and its columns."""
    plan = frame._jdf.queryExecution().sparkPlan().collectLeaves()
    scans = [plan.apply(i).scan().getMetaData() for i in range(plan.size())]
    return [(scan.apply("PushedFilters"), scan.apply("ReadSchema")) for scan in scans]


@pytest.fixture
def days(create):
    table = create("id int64, day int32, note string", partition_by="day")
    table.write(pa.table({"id": range(10), "day": [i // 2 for i in range(10)], "note": ["x"] * 10}))
    return table


def test_a_keyed_table_is_merged_in_parallel_splits(create, load):
    table = create("id int64, n int64", key="id", merge={"n": "sum"})
    for ids in range(400_000), range(0, 400_000, 2):
        table.write(pa.table({"id": ids, "n": [1] * len(ids)}))
    table.delete_keys(pa.table({"id": [0, 1]}))

    frame = load(table, splits=4).withColumn("task", F.spark_partition_id())
    totals = frame.agg(F.count("id"), F.sum("n"), F.count_distinct("task"))
    assert tuple(totals.first()) == (399_998, 599_997, 4)


def test_a_large_scan_has_a_task_for_each_core(spark, create, load):
    table = create("n int8")
    table.write(pa.table({"n": pa.repeat(pa.scalar(1, pa.int8()), 5_000_000)}))

    assert load(table).rdd.getNumPartitions() == spark.sparkContext.defaultParallelism == 2


def test_many_small_files_make_one_task_and_none_make_no_rows(days, create, load):
    assert len(days.files()) == 5
    assert load(days).rdd.getNumPartitions() == 1
    assert load(create("id int64")).collect() == []


def test_filters_and_columns_reach_tarn(days, load, minio, rows):
    frame = load(days).where("day = 3 AND id % 2 = 1").select("id")
    for file in days.files():
        if file not in days.scan(where="day = 3").files():
            minio.filesystem().delete_file(file["path"].removeprefix("s3://"))

    assert rows(frame) == [(7,)]
    [(filters, columns)] = scans_of(frame)
    assert "EqualTo(day,3)" in filters and columns == "struct<id:bigint,day:int>"
    assert rows(load(days, where="day = 3", columns='note, "id"').where("id > 6")) == [("x", 7)]


@pytest.fixture(params=[False, True])
def sparks_own_pushdown(spark, request):
    spark.conf.set("spark.sql.python.filterPushdown.enabled", request.param)
    yield
    spark.conf.unset("spark.sql.python.filterPushdown.enabled")


def test_each_use_of_a_frame_has_its_own_filters(days, load, sparks_own_pushdown):
    frame = load(days)

    assert frame.where("id > 7").count() == 2
    assert frame.count() == 10
    assert frame.where("id > 1").union(frame.where("id > 7")).count() == 10


@pytest.fixture
def no_rule(spark, lake):
    experimental = spark._jsparkSession.experimental()
    getattr(experimental, "extraOptimizations_$eq")(experimental.extraOptimizations().take(0))
    yield
    tarnlake.spark.register(spark, lake)


def test_without_the_rule_only_options_narrow_a_read(days, load, rows, no_rule):
    frame = load(days, where="day = 1", columns="id")

    assert rows(frame.where("id > 2").union(frame)) == [(2,), (3,), (3,)]
    assert scans_of(frame.where("id > 2")) == [("[]", "struct<id:bigint>")]


def test_a_frame_keeps_the_version_that_it_was_loaded_at(spark, days, load):
    frame = load(days)
    given_a_schema = spark.read.format("tarn").schema("id int").load(days.name)
    assert given_a_schema.count() == 10
    days.delete("id < 5")
    days.rename_column("note", "remark")

    assert frame.where("note = 'x'").union(frame).count() == 20
    assert given_a_schema.where("id < 3").count() == 3


def test_time_travel(days, load):
    days.tag("full")
    then = days.history()[0]["time"].isoformat()
    days.overwrite(pa.table({"id": [1], "day": [1], "extra": [1]}), evolve=True)

    frames = [load(days, version=1), load(days, tag="full"), load(days, as_of=then)]
    assert frames[0].union(frames[1]).union(frames[2]).count() == 30
    assert load(days).columns == ["id", "day", "note", "extra"]


def test_a_view_in_sql_with_a_subquery(spark, days, load, name, rows):
    load(days).createTempView(name)
    query = f"SELECT id FROM {name} WHERE day = (SELECT max(day) FROM {name} WHERE id < 4)"

    assert rows(spark.sql(query)) == [(2,), (3,)]


def test_a_planned_read_keeps_its_version_from_cleanup(days, load):
    only_loaded = load(days)
    days.overwrite(days.scan(where="id < 4"))
    planned = load(days)
    planned._jdf.queryExecution().toRdd().getNumPartitions()
    days.overwrite(days.scan(where="id < 1"))
    days.vacuum("0s", force=True)

    assert len(planned.collect()) == 4
    with pytest.raises(PySparkException, match="expired"):
        only_loaded.collect()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"versionAsOf": 1}, "no option 'versionasof'; it has version, as_of"),
        ({"version": "one"}, "version is 'one', not a whole number"),
        ({"version": 99}, "version 99"),
        ({"columns": "id, nope"}, "nope"),
        ({"where": "id = 1) OR (TRUE"}, "\\)"),
        ({"token": "secret"}, "register"),
    ],
)
def test_bad_options_are_refused(days, load, options, message):
    with pytest.raises(PySparkException, match=f"tarnlake.*Error: .*{message}"):
        load(days, **options).collect()


def test_the_token_is_in_no_plan_event_or_log(spark, spark_home, daemon, days, load, capsys):
    frame = load(days).where("id > 1")
    frame.write.format("tarn").mode("append").save(days.name)
    frame.explain(extended=True)
    spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()

    events = [path.read_text() for path in spark_home.glob("eventlog*/events*")]
    logs = [path.read_text() for path in spark_home.glob("work/*/*/std*")]
    texts = ["".join(events), "".join(logs), capsys.readouterr().out]
    assert [bool(re.search("BatchScan|Running task", text)) for text in texts] == [True] * 3
    assert not any(daemon.token in text for text in texts)


AWKWARD = {
    "i": pa.array([None, -(2**63), -1, 0, 7, 2**53 + 1, 2**63 - 1]),
    "u": pa.array([None, 0, 1, 2**63, 2**64 - 1, 5, 6], pa.uint64()),
    "d": pa.array([None, NAN, -0.0, 0.0, 0.1, INF, -INF]),
    "f": pa.array([None, NAN, -0.0, 0.0, 0.1, 16777216.0, -INF], pa.float32()),
    "m": pa.array(
        [None, *map(Decimal, [BIG, BIG[:-1] + "9", "-0.0001", "0", "1.5", "100"])],
        pa.decimal128(38, 4),
    ),
    "s": pa.array([None, "", "Z", "a%", "it's\\", "a\0b", "😀"]),
    "b": pa.array([None, b"", b"\0", b"\x7f", b"\x80", b"\xff", b"a"]),
    "t": pa.array([None, True, False, True, False, True, None]),
    "day": pa.array([None, -141431, -141427, -1, 0, 20820, 2932897], pa.date32()),
    "at": pa.array([None, -1, 0, 1, 20_700_000, 10**12, -(10**13)], pa.timestamp("ms", "CET")),
    "wall": pa.array([None, -1000, 0, 1000, 2000, 10**18, -(10**18)], pa.timestamp("ns")),
    "span": pa.array([None, -1, 0, 1, 60, 3600, 86400], pa.duration("s")),
    "key": pa.array([None, UUID(AN_ID).bytes, *[bytes([i]) * 16 for i in range(5)]], pa.uuid()),
    'a.b `"c': pa.array([None, 1, 2, 3, 4, 5, 6]),
    "a": pa.array([None, {"b": None}, *({"b": i} for i in range(5))]),
}
TWELVE = ", ".join(map(str, range(20, 32)))
PUSHED = [
    *("i = 9007199254740993", "i <> 7", "NOT (i <=> 7)", "i IN (7, NULL)", "i NOT IN (7, 0)"),
    *("u >= 9223372036854775808", "d = double('nan')", "d > double('inf')", "d = -0.0d"),
    *("d < 0d", "d <> 0d", f"d IN (0d, double('nan'), {TWELVE})", "f = 0.1f", "f <=> -0.0f"),
    *("m = 100", "m < 0", "s > 'Z'", "s = 'it\\'s\\\\'", "s = 'a\\u0000b'", "startswith(s, 'a%')"),
    *("s NOT LIKE '%😀'", "contains(s, '%')", "b > X'7f'", "NOT t", "day < date '1970-01-01'"),
    *("at = timestamp '1970-01-01 05:30:00'", "at < timestamp '1970-01-01 00:00:00.0005Z'"),
    *("wall > timestamp_ntz '1970-01-01 00:00:00.000001'", f"key = '{AN_ID}'"),
    *('`a.b ``"c` > 4', "a.b >= 3", "a.b IS NULL", "a IS NULL"),
    "i = 7 AND span > interval 1 second",
]
KEPT = [
    *(f"d NOT IN (0d, {TWELVE})", f"m = {BIG}", "s < cast(X'ff' AS string)", "i < 7 OR s = ''"),
    *("s = 'z' COLLATE UTF8_LCASE", "day = date '1582-10-10'", f"key > '{AN_ID.upper()}'"),
    *("key LIKE 'f7%'", "day < date '+10000-01-01'"),
]


def test_pushdown_never_changes_a_result(create, load):
    data = pa.table({"row": range(7), **AWKWARD})
    table = create(data.schema)
    for row in range(7):  # a file for each, so that bounds prune
        table.write(data.slice(row, 1))
    frame = load(table)
    filters = PUSHED + KEPT

    verdicts = frame.selectExpr("row", f"array({', '.join(filters)})").collect()
    wanted = {(f, row) for row, passes in verdicts for f, ok in zip(filters, passes) if ok}
    found = [frame.where(f).select(F.lit(f), "row") for f in filters]
    whole = found[0]
    for other in found[1:]:
        whole = whole.union(other)

    assert set(map(tuple, whole.collect())) == wanted
    only_null_tests = r"\[(IsNotNull\([^)]*\),? ?)*\]"
    kept = [
        f for f, (got, _) in zip(filters, scans_of(whole)) if re.fullmatch(only_null_tests, got)
    ]
    assert kept == KEPT


def test_a_collation_in_a_given_schema_is_not_pushed(spark, days):
    reader = spark.read.format("tarn").schema("note string collate UTF8_LCASE")
    assert reader.load(days.name).where("note = 'X'").count() == 10
