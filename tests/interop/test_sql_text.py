"""Whatever a connector spells finds exactly that value, and no other."""

import math
import random
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from random_tables import FLAT_TYPES, random_table
from tarnlake import _sql

ODD_NAME = "a \"b\".`c` 'd' -- é"
OSLO = ZoneInfo("Europe/Oslo")


@pytest.fixture
def finder(create):
    """Stores an array, and gives a function from a value to the rows that equal it."""

    def store(array):
        data = pa.table({"row": range(len(array)), ODD_NAME: array})
        table = create(data.schema)
        table.write(data)

        def find(value):
            where = _sql.compare(_sql.column(ODD_NAME), "IS NOT DISTINCT FROM", _sql.literal(value))
            return table.scan("row", where).to_arrow()["row"].to_pylist()

        return find

    return store


@pytest.mark.parametrize("kind", FLAT_TYPES, ids=str)
def test_arrow_scalars(finder, kind):
    array = random_table(random.Random(5), [pa.field("c", kind)], 12)["c"]
    find = finder(array)
    values = [getattr(x, "value", None) if pa.types.is_temporal(kind) else x.as_py() for x in array]
    for scalar, value in zip(array, values, strict=True):
        assert find(scalar) == [row for row, other in enumerate(values) if other == value]


@pytest.mark.parametrize(
    "kind",
    [pa.date32(), pa.timestamp("ms"), pa.timestamp("ns", "+05:30"), pa.duration("s")],
    ids=str,
)
def test_times_beyond_python(finder, kind):
    top = 1 << kind.bit_width - 1
    array = pa.array([-top, -top + 1, -719_529, -1, 2_932_897, top - 2, top - 1], kind)
    assert list(map(finder(array), array)) == [[row] for row in range(len(array))]


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        (pa.string(), ["", "'", "' OR TRUE OR '", "\\", "a\0'b", "a", "%", "\n--", "NULL", None]),
        (pa.float64(), [0.1, math.nextafter(0.1, 1), 5e-324, 1.7e308, math.nan, -math.inf]),
        (pa.float32(), [np.float32(0.1), np.float32(1e-45), np.float16(0.1), np.float32("nan")]),
        (pa.uint64(), [2**64 - 1, np.uint64(2**64 - 2), np.int8(1), pd.NA]),
        (pa.bool_(), [True, np.False_]),
        (pa.decimal128(38, 38), [Decimal("-0." + "9" * 38), Decimal("1e-38"), Decimal(0)]),
        (pa.decimal128(38, 0), [10**38 - 1, Decimal("1e37"), -1]),
        (pa.binary(), [b"", bytearray(b"\0'"), memoryview(b"\xff")]),
        (pa.date32(), [date.min, date.max]),
        (pa.time64("us"), [time.min, time.max]),
        (pa.duration("us"), [timedelta(microseconds=-1), timedelta(days=9999, microseconds=1)]),
        (pa.duration("ns"), [pd.Timedelta(-1), pd.Timedelta(1001)]),
        (pa.timestamp("us"), [datetime.min, datetime.max]),
        (pa.timestamp("ns", "UTC"), [pd.Timestamp(1, tz=OSLO), pd.Timestamp(2, tz="UTC"), pd.NaT]),
        (
            pa.timestamp("us", "UTC"),
            [
                *(datetime(2026, 10, 25, 2, 30, tzinfo=OSLO, fold=fold) for fold in (0, 1)),
                datetime(2026, 10, 25, 2, 30, tzinfo=timezone(timedelta(hours=5.5))),
            ],
        ),
    ],
    ids=lambda value: str(value) if isinstance(value, pa.DataType) else "",
)
def test_python_values(finder, kind, values):
    stored = [None if value is pd.NA or value is pd.NaT else value for value in values]
    stored = [float(value) if isinstance(value, np.floating) else value for value in stored]
    assert list(map(finder(pa.array(stored, kind)), values)) == [[i] for i in range(len(values))]


def test_other_spellings_of_one_value(finder):
    assert finder(pa.array([0.1], pa.float32()))(0.1) == []
    assert finder(pa.array([0.0]))(-0.0) == [0]
    assert finder(pa.array([UUID(int=7).bytes], pa.uuid()))(UUID(int=7)) == [0]
    assert finder(pa.array(["a"]))(pa.array(["a"]).dictionary_encode()[0]) == [0]
    find = finder(pa.array([datetime(2026, 1, 1)], pa.timestamp("ns")))
    assert [find(np.datetime64("2026", unit)) for unit in "Y D h ms ns".split()] == [[0]] * 5
    assert find(pa.scalar(date(2026, 1, 1), pa.date64())) == [0]


@pytest.mark.parametrize(
    "value",
    [
        10**38,
        Decimal("1e-39"),
        Decimal("nan"),
        "\ud800",
        time(tzinfo=OSLO),
        timedelta.max,
        [1],
        1j,
        np.datetime64(1, "ps"),
        pa.scalar([1]),
    ],
    ids=ascii,
)
def test_what_has_no_exact_spelling_is_refused(value):
    with pytest.raises(_sql.InexpressibleError):
        _sql.literal(value)
