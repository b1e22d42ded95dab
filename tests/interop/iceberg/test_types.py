"""Each type, as a column and as a partition, through both readers."""

import datetime as dt
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.expressions import EqualTo, IsNull
from readers import AT_ONCE, columns, derived_paths

EARLY, LATE = dt.datetime(1969, 12, 31, 23, 59, 58), dt.datetime(2027, 3, 4, 5, 6, 7)
MOMENTS = [EARLY.replace(tzinfo=dt.UTC), LATE.replace(tzinfo=dt.UTC)]
TEXTS = ["", "é/+ " * 40]
POINT = pa.struct([("x", pa.int16()), pa.field("y", pa.string(), nullable=False)])

# The type in Arrow, in Iceberg, two values, and whether readers get Tarn's own files.
FLAT = [
    (pa.bool_(), "boolean", [False, True], True),
    (pa.int8(), "int", [-128, 127], True),
    (pa.int16(), "int", [-300, 300], True),
    (pa.int32(), "int", [-(2**31), 2**31 - 1], True),
    (pa.int64(), "long", [-(2**63), 2**63 - 1], True),
    (pa.float32(), "float", [-1.5, float("inf")], True),
    (pa.float64(), "double", [-0.0, float("nan")], True),
    (pa.decimal128(9, 2), "decimal(9, 2)", [Decimal("-1.29"), Decimal("1.28")], True),
    (pa.decimal128(18, 0), "decimal(18, 0)", [Decimal(-128), Decimal(10**18 - 1)], True),
    (pa.decimal128(38, 0), "decimal(38, 0)", [Decimal(1 - 10**38), Decimal(10**38 - 1)], True),
    (pa.date32(), "date", [EARLY.date(), LATE.date()], True),
    (pa.date64(), "date", [EARLY.date(), LATE.date()], True),
    (pa.time64("us"), "time", [LATE.time(), EARLY.time()], True),
    (pa.time32("ms"), "time", [LATE.time(), EARLY.time()], False),
    (pa.timestamp("us"), "timestamp", [EARLY, LATE], True),
    (pa.timestamp("ms"), "timestamp", [EARLY, LATE], False),
    (pa.timestamp("s"), "timestamp", [EARLY, LATE], False),
    (pa.timestamp("us", "UTC"), "timestamptz", MOMENTS, True),
    (pa.timestamp("us", "Europe/Oslo"), "timestamptz", MOMENTS, False),
    (pa.string(), "string", TEXTS, True),
    (pa.large_string(), "string", TEXTS, True),
    (pa.string_view(), "string", TEXTS, True),
    (pa.binary(), "binary", [b"\0", b"\xff" * 70], True),
    (pa.binary_view(), "binary", [b"\0", b"\xff" * 70], True),
    (pa.binary(3), "fixed[3]", [b"\0\0\1", b"\xff\0\0"], True),
    (pa.uuid(), "uuid", [b"\1" * 16, b"\xf0" * 16], True),
]
NESTED = [
    (pa.list_(pa.int32()), "list<int>", [[], [1, None]], True),
    (pa.large_list(pa.string_view()), "list<string>", [[None], ["a"]], True),
    (pa.list_(pa.float32(), 2), "list<float>", [[1, 2], [3, None]], True),
    (pa.map_(pa.string(), pa.list_(pa.int8())), None, [[], [("a", [1]), ("b", None)]], True),
    (POINT, None, [{"x": None, "y": ""}, {"x": 2, "y": "b"}], True),
    (pa.list_(pa.timestamp("ms")), "list<timestamp>", [[EARLY], [LATE, None]], False),
]


def cases(table):
    return pytest.mark.parametrize("case", table, ids=lambda case: str(case[0]))


@cases(FLAT + NESTED)
def test_a_column_reads_the_same_beside_position_deletes(site, case):
    arrow_type, iceberg_type, values, is_shared = case
    rows = columns(id=[1, 2, 3, 4], v=pa.array([*values, None, values[0]], arrow_type))
    table = site.create(rows.schema, key=["id"], buckets=1)
    table.write(rows)
    table.delete_keys(columns(id=[4]))

    seen = site.check(table, "id > 1")
    assert iceberg_type in (None, str(seen.schema().find_type("v")))
    assert (not derived_paths(seen)) == is_shared


@cases(FLAT)
def test_bounds_and_partitions_lose_no_row(site, case):
    arrow_type, iceberg_type, values, _ = case
    values = [1.5, 2.5] if iceberg_type in ("float", "double") else values
    cells = pa.array([*values, None], arrow_type)
    table = site.create(columns(n=[0], v=cells[:1], p=cells[:1]).schema, partition_by=["p"])
    table.write(columns(n=[0, 1, 2], v=cells, p=cells))

    seen = site.check(table)
    for name in "vp":
        for n, test in enumerate([*(EqualTo(name, value) for value in values), IsNull(name)]):
            tasks = seen.scan(row_filter=test).plan_files()
            found = [pq.read_table(task.file.file_path, columns=["n"])["n"][0] for task in tasks]
            assert pa.scalar(n) in found
            assert len(found) == 1 or iceberg_type in ("uuid", "binary", "string")


@pytest.mark.parametrize(
    "part, transform, where, files",
    [
        ("year(ts)", "year", "ts >= '2027-01-01T00:00:00'", 1),
        ("month(ts)", "month", "ts < '1970-01-01T00:00:00'", 1),
        ("day(ts)", "day", "ts >= '2027-03-04T00:00:00'", 1),
        ("hour(ts)", "hour", "ts <= '1969-12-31T23:59:58'", 1),
        ("month(d)", "month", "d = '1969-12-31'", 1),
        ("truncate(10, n)", "truncate[10]", "n = -1", 1),
        ("truncate(50, price)", "truncate[50]", "price = -0.01", 1),
        ("truncate(2, s)", "truncate[2]", "s = 'ééé'", 1),
    ],
)
def test_a_transform_gives_the_values_that_iceberg_computes(site, part, transform, where, files):
    rows = columns(
        ts=[EARLY, LATE, None],
        d=[EARLY.date(), LATE.date(), None],
        n=pa.array([-1, 19, None], pa.int16()),
        price=pa.array([Decimal("-0.01"), Decimal("10.65"), None], pa.decimal128(9, 2)),
        s=["ééé", "a", None],
        ts_day=[1, 2, 3],
    )
    table = site.create(rows.schema, partition_by=[part])
    table.write(rows)

    seen = site.check(table)
    [field] = seen.spec().fields
    source = seen.schema().find_field(field.source_id)
    assert str(field.transform) == transform and field.name not in rows.column_names
    for task in seen.scan().plan_files():
        stored = pq.read_table(task.file.file_path)[source.name][0].as_py()
        assert task.file.partition[0] == field.transform.transform(source.field_type)(stored)
    assert len(seen.scan(row_filter=where).plan_files()) == files
    assert seen.scan(row_filter=where).to_arrow().num_rows == 1


@pytest.mark.parametrize("arrow_type, least", [(pa.int32(), -(2**31)), (pa.int64(), -(2**63))])
def test_a_partition_that_iceberg_cannot_hold_is_still_read(site, arrow_type, least):
    rows = columns(n=pa.array([least, least + 1, 5], arrow_type))
    table = site.create(rows.schema, key=["n"], partition_by=["truncate(10, n)"], buckets=1)
    table.write(rows)
    table.delete_keys(rows.slice(1, 1))
    site.check(table, "n < 0", "n = 5")


@pytest.mark.parametrize("key", [[], ["id"]])
@pytest.mark.parametrize(
    "narrow, wide, value, is_shared",
    [
        (pa.int8(), "int32", -1, True),
        (pa.int32(), "int64", -1, True),
        (pa.float32(), "float64", -1.5, True),
        (pa.decimal128(5, 2), "decimal(30,2)", Decimal("-1.5"), False),
        (pa.decimal128(5, 2), "decimal(9,4)", Decimal("-1.5"), False),
        (pa.int32(), "decimal(12,2)", -1, False),
        (pa.int16(), "float64", -1, False),
    ],
    ids=str,
)
def test_a_widened_column_keeps_its_values(site, key, narrow, wide, value, is_shared):
    rows = columns(id=[1, 2], v=pa.array([value, None], narrow))
    table = site.create(rows.schema, key=key)
    table.write(rows)
    site.check(table)
    table.widen_column("v", wide)
    table.write(columns(id=[3], v=[7]))
    assert (not derived_paths(site.check(table, "v is null", "id = 1"))) == is_shared


def test_files_from_before_the_types_were_mended_are_not_handed_out(site, name):
    rows = columns(
        small=pa.array([200], pa.uint8()),
        took=pa.array([1], pa.duration("s")),
        blank=pa.nulls(1),
    )
    table = site.lake.create_table(name, rows.schema)
    table.write(rows)
    table.widen_column("small", "int32")
    table.widen_column("blank", "string")
    table.drop_column("took")
    table.set_properties(AT_ONCE)
    site.check(table, "small = 200")


def test_nested_fields_are_renamed_dropped_and_added(site):
    table = site.create("id int64, at struct<a int32, b string>")
    table.write(columns(id=[1, 2], at=[{"a": 1, "b": "x"}, None]))
    table.rename_column("at.a", "c")
    table.add_column("at.d", "int64")
    assert not derived_paths(site.check(table))
    table.drop_column("at.b")
    site.check(table)
    table.drop_column("at.c")
    site.check(table)


def test_rows_stay_when_every_column_that_they_had_is_dropped(site):
    table = site.create("a int64")
    table.write(columns(a=[1, 2]))
    table.add_column("b", "string")
    site.check(table)
    table.drop_column("a")
    site.check(table, "b is null")


def test_a_list_of_structs(site):
    """None is null, since pyiceberg would read that as empty."""
    table = site.create(pa.schema([("points", pa.list_(POINT))]))
    table.write(columns(points=[[], [None], [{"x": 1, "y": "a"}]]))
    assert not derived_paths(site.check(table))


def test_only_a_column_that_was_always_required_is_required(site):
    table = site.create("a int64 not null, b int64")
    table.write(columns(a=[1], b=[2]))
    table.add_not_null("b")
    assert [field.required for field in site.check(table).schema().fields] == [True, False]
    table.drop_not_null("a")
    table.write(columns(b=[3]))
    assert not derived_paths(site.check(table, "a is null"))

    keyed = site.create("id int64, b int64 not null", key=["id"])
    keyed.write(columns(id=[1], b=[2]))
    assert site.check(keyed).schema().identifier_field_names() == {"id"}


def test_adopted_files_are_read_by_tarns_rules(site, name, tmp_path):
    misleading = pa.schema(
        [
            pa.field("A", pa.int32(), metadata={"PARQUET:field_id": "2"}),
            pa.field("b", pa.int32(), metadata={"PARQUET:field_id": "1"}),
        ]
    )
    for region, rows in [("eu", pa.table([[1], [2]], misleading)), ("us", columns(a=[3]))]:
        (tmp_path / f"region={region}").mkdir()
        pq.write_table(rows, tmp_path / f"region={region}/0.parquet")
    table = site.lake.adopt(name, tmp_path, properties=AT_ONCE)
    table.rename_column("b", "c")
    site.check(table, "region = 'eu'")

    table.delete("region = 'us'")
    table.write(columns(c=[9], region=["eu"]))
    assert len(derived_paths(site.check(table, "c = 9"))) == 1
    assert len(list(tmp_path.rglob("*"))) == 4
