import datetime as dt
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pytest
from pyspark.errors import PySparkException

AN_ID = UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7")
MOMENT = dt.datetime(1969, 7, 20, 20, 17, 40)
A_DAY = "INTERVAL '1 00:00:00' DAY TO SECOND"
ZONED = MOMENT.replace(tzinfo=dt.UTC)

# Tarn's type, a value, Spark's type, and how Spark spells the value.
TYPES = [
    (pa.bool_(), True, "boolean", "true"),
    (pa.int8(), -128, "tinyint", "-128"),
    (pa.int16(), -1, "smallint", "-1"),
    (pa.int32(), -1, "int", "-1"),
    (pa.int64(), -1, "bigint", "-1"),
    (pa.uint8(), 255, "smallint", "255"),
    (pa.uint16(), 65535, "int", "65535"),
    (pa.uint32(), 2**32 - 1, "bigint", "4294967295"),
    (pa.uint64(), 2**64 - 1, "decimal(20,0)", "18446744073709551615"),
    (pa.float16(), 1.5, "float", "1.5"),
    (pa.float32(), 0.25, "float", "0.25"),
    (pa.float64(), 0.1, "double", "0.1"),
    (pa.decimal128(9, 2), Decimal("-0.01"), "decimal(9,2)", "-0.01"),
    (pa.date32(), MOMENT.date(), "date", "1969-07-20"),
    (pa.date64(), MOMENT.date(), "date", "1969-07-20"),
    (pa.time32("s"), MOMENT.time(), "time(6)", "20:17:40"),
    (pa.time64("us"), MOMENT.time(), "time(6)", "20:17:40"),
    (pa.timestamp("s"), MOMENT, "timestamp_ntz", "1969-07-20 20:17:40"),
    (pa.timestamp("ns", "CET"), ZONED, "timestamp", "1969-07-21 01:47:40"),
    (pa.duration("ms"), dt.timedelta(1), "interval day to second", A_DAY),
    (pa.string(), "é", "string", "é"),
    (pa.large_string(), "é", "string", "é"),
    (pa.string_view(), "é" * 20, "string", "é" * 20),
    (pa.json_(), '{"a": 1}', "string", '{"a": 1}'),
    (pa.uuid(), AN_ID.bytes, "string", str(AN_ID)),
    (pa.binary(), b"ab", "binary", "ab"),
    (pa.large_binary(), b"ab", "binary", "ab"),
    (pa.binary_view(), b"ab", "binary", "ab"),
    (pa.binary(2), b"ab", "binary", "ab"),
    (pa.list_(pa.uint8()), [200, None], "array<smallint>", "[200, null]"),
    (pa.large_list(pa.string()), ["a"], "array<string>", "[a]"),
    (pa.list_(pa.float16(), 2), [1.0, 2.0], "array<float>", "[1.0, 2.0]"),
    (pa.map_(pa.string(), pa.uint32()), [("k", 1)], "map<string,bigint>", "{k -> 1}"),
    (pa.struct({"at": pa.date64()}), {"at": MOMENT.date()}, "struct<at:date>", "{1969-07-20}"),
    (pa.null(), None, "void", None),
]


def test_every_type_goes_to_spark_and_back(create, load):
    data = pa.table({f"c{i}": pa.array([row[1], None], row[0]) for i, row in enumerate(TYPES)})
    table, copy = create(data.schema), create(data.schema)
    table.write(data)

    frame = load(table)
    assert [kind for _, kind in frame.dtypes] == [row[2] for row in TYPES]
    texts = frame.selectExpr(*(f"cast({name} AS string)" for name in frame.columns)).collect()
    assert list(map(list, texts)) == [[row[3] for row in TYPES], [None] * len(TYPES)]
    frame.write.format("tarn").mode("append").save(copy.name)
    assert copy.scan().to_arrow().equals(table.scan().to_arrow())


def test_nanoseconds_are_never_cut_off(create, load):
    table = create("id int64, at timestamp(ns)")
    table.write(pa.table({"id": [1], "at": pa.array([1001], pa.timestamp("ns"))}))

    assert load(table).select("id").first().id == 1
    with pytest.raises(PySparkException, match='"at".*00:00:00.000001001'):
        load(table).collect()


@pytest.mark.parametrize("value", ["interval 1 month", "array(parse_json('1'))"])
def test_a_type_that_tarn_lacks_is_refused(spark, lake, name, value):
    with pytest.raises(PySparkException, match="column 'odd' is .* which Tarn has no type for"):
        spark.sql(f"SELECT {value} AS odd").write.format("tarn").mode("append").save(name)
    assert f"default.{name}" not in [table["name"] for table in lake.tables()]
