"""A lazy frame reads less than everything, and gives what Polars would give from everything."""

import math
import os
import random
import re
from datetime import date, datetime
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal
from tarnlake import _polars

ROWS = 240
BIG = [2**24, 2**24 + 1, 2**53, 2**53 + 1, -(2**53) - 1]
FLOATS = [0.0, -0.0, math.nan, math.inf, -math.inf, 0.1, 1.0, 2.5, -1.0, 300.0, 2.0**24, 2.0**53]
TICKS = [0, -1, 1, 999, 1000, -1001, 86_400_000, -86_400_000, 1_798_759_800_000, 1_798_761_600_000]
EXTREMES = [2**63 - 1, -(2**63) + 1]
WORDS = ["", "a", "ab", "Ab", "b", "a%", "a'", "a\0", "é", ".", "\U0010ffff"]
POOLS = {
    "i8": (pa.int8(), [-128, -1, 0, 1, 2, 127]),
    "i32": (pa.int32(), [-1, 0, 1, 300, 2027, *BIG[:2]]),
    "i64": (pa.int64(), [-1, 0, 1, 3, 300, *BIG, *EXTREMES]),
    "u64": (pa.uint64(), [0, 1, 255, 2**63, 2**64 - 1]),
    "f16": (pa.float16(), FLOATS[:10]),
    "f32": (pa.float32(), FLOATS),
    "f64": (pa.float64(), [*FLOATS, float(np.float32(0.1)), 5e-324]),
    "cents": (pa.decimal128(9, 2), [0, 1, -1, 300, 9_999_999]),
    "wide": (pa.decimal128(38, 0), [0, 1, 10**38 - 1]),
    "flag": (pa.bool_(), [False, True]),
    'odd "name".': (pa.string(), WORDS),
    "Text": (pa.large_string(), WORDS),
    "text": (pa.string_view(), WORDS),
    "bytes": (pa.binary(), [word.encode() for word in WORDS] + [bytes(16)]),
    "uuid": (pa.uuid(), [bytes(16), b"a" * 16, b"\xff" * 16]),
    "json": (pa.json_(), ['"a"', "1"]),
    "day": (pa.date32(), [0, -1, 1, 20_818, 20_819, 2_932_896, 2**31 - 1]),
    "day64": (pa.date64(), [0, -86_400_000, 1_798_761_600_000]),
    "clock": (pa.time32("ms"), [0, 1, 86_399_999]),
    "seconds": (pa.timestamp("s"), [0, -1, 1, 1_798_761_600, 253_402_300_799]),
    "ms": (pa.timestamp("ms"), TICKS + EXTREMES),
    "ns": (pa.timestamp("ns"), [*TICKS, *(tick * 10**6 for tick in TICKS)]),
    "utc": (pa.timestamp("us", "UTC"), [*TICKS, *(tick * 1000 for tick in TICKS)]),
    "oslo": (pa.timestamp("ms", "Europe/Oslo"), TICKS),
    "span": (pa.duration("ms"), TICKS),
    "span_ns": (pa.duration("ns"), TICKS),
}
NUMBERS = ["i8", "i32", "i64", "u64", "f16", "f32", "f64", "cents", "wide"]
MOMENTS = ["day", "day64", "seconds", "ms", "ns", "utc", "oslo"]
TEXTS = ['odd "name".', "Text", "text", "json"]
FAMILIES = [
    NUMBERS,
    NUMBERS,
    MOMENTS,
    MOMENTS,
    TEXTS,
    ["bytes", "uuid"],
    ["span", "span_ns"],
    ["flag"],
    ["clock"],
]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge", "eq_missing", "ne_missing"]


@pytest.fixture(scope="module")
def varied(lake):
    """Small files of few values, so that their bounds prune."""
    rng = random.Random(0)

    def part():
        columns = {}
        for name, (kind, pool) in POOLS.items():
            values = rng.choices(rng.choices([None, *pool], k=3), k=ROWS // 20)
            columns[name] = pa.array(values, kind)
        columns["box"] = pa.StructArray.from_arrays(
            [columns["i32"], columns["f64"]], ["n", "x"], mask=columns["flag"].is_null()
        )
        return pa.table(columns)

    table = lake.create_table("lazy.varied", part())
    for _ in range(20):
        table.write(part())
    return table.scan()


class Predicates:
    def __init__(self, seed, frame):
        self.rng = random.Random(seed)
        self.frame = frame

    def values(self, name, count):
        return self.frame[name].sample(count, with_replacement=True, seed=self.rng.getrandbits(32))

    def constant(self, name):
        """With its column's type, or as the Python value, whose type Polars then chooses."""
        series = self.values(name, 1)
        if not series.dtype.is_temporal():
            return pl.lit(series[0], self.rng.choice([series.dtype, None]))
        return pl.lit(series.to_physical()[0]).cast(series.dtype)

    def operand(self, name, family):
        rng, column = self.rng, pl.col(name)
        if family is NUMBERS and rng.random() < 0.1:
            return pl.col("box").struct.field(rng.choice("nx"))
        if rng.random() < 0.3:
            how = rng.choice([{"strict": False}, {"strict": False, "wrap_numerical": True}])
            return column.cast(self.frame[rng.choice(family)].dtype, **how)
        return column

    def test(self):
        rng = self.rng
        family = rng.choice(FAMILIES)
        name = rng.choice(family)
        peer = rng.choice([name, rng.choice(family)])
        x, shape = self.operand(name, family), rng.randrange(10)
        if shape == 0:
            return rng.choice([x.is_null, x.is_not_null, x.is_nan, x.is_not_nan, lambda: x == x])()
        if shape == 1:
            items = self.values(peer, rng.randrange(4)).implode()
            return x.is_in(
                rng.choice([items, items[0].to_list()]) if family is not MOMENTS else items,
                nulls_equal=rng.random() < 0.5,
            )
        if shape == 2:
            closed = rng.choice(["both", "left", "right", "none"])
            return x.is_between(self.constant(peer), self.constant(name), closed)
        if shape in (3, 4) and family is TEXTS:
            part = rng.choice([self.constant(peer), pl.col(peer)])
            tests = x.str.starts_with(part), x.str.ends_with(part), x.str.contains(part)
            return rng.choice([*tests, x.str.contains(part, literal=True)])
        compare = getattr(pl.Expr, rng.choice(COMPARISONS))
        if shape == 3 and family is MOMENTS:
            return compare(x.dt.year(), rng.choice([1969, 1970, 2026, 2027]))
        if shape == 4 and family is MOMENTS:
            return compare(x.dt.date(), self.constant("day"))
        if shape == 5:
            return compare(x, self.operand(peer, family))
        return compare(x, self.constant(peer)) if shape < 9 else compare(self.constant(peer), x)

    def make(self, depth):
        shape = self.rng.randrange(8) if depth else 0
        if shape < 2:
            return self.test()
        if shape == 2 and self.rng.random() < 0.1:
            join = self.rng.choice([pl.any_horizontal, pl.all_horizontal])
            return ~join(pl.col("flag"), pl.col("i8") > 0, *[pl.col("i32") > n for n in range(200)])
        a, b = self.make(depth - 1), self.make(depth - 1)
        return [~a, ~a, a & b, a | b, a ^ pl.col("flag"), pl.when(a).then(b).otherwise(~b)][
            shape - 2
        ]


@pytest.mark.parametrize("seed", range(4))
def test_pushdown_never_changes_a_result(varied, seed, monkeypatch):
    """The oracle is the same source with nothing pushed down, since Polars rewrites predicates."""
    whole = varied.to_polars()
    lazy = varied.to_polars_lazy()
    unaided = pl.io.plugins.register_io_source(
        lambda _, predicate, *__: iter([whole if predicate is None else whole.filter(predicate)]),
        schema=whole.schema,
    )
    conditions = []
    narrow = _polars._narrow
    monkeypatch.setattr(_polars, "_narrow", lambda *a: conditions.append(a[2]) or narrow(*a))

    predicates = Predicates(f"{seed} {os.environ.get('TARN_TEST_SEED', '')}", whole)
    for _ in range(300):
        try:
            predicate = predicates.make(predicates.rng.randrange(3))
            expected = unaided.filter(predicate).collect()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, TypeError, OverflowError):
            continue
        got = lazy.filter(predicate).collect()
        assert len(got) == len(expected), conditions[-1]
    assert len(conditions) > 150
    assert sum(map(bool, conditions)) > len(conditions) / 3


@pytest.fixture
def days(create):
    """Of its three files, only the second day's can still be read."""
    table = create(
        "day date, at timestamp(ns), n int32, x float32, price decimal(9,2), name string, id uuid"
    )
    for n in 1, 2, 3:
        moment = datetime(2025 + n, 1, n)
        row = moment.date(), moment, n, n / 10, n, "abc"[n - 1] * 2, bytes([n]) * 16
        table.write(pa.table([[value] for value in row], schema=table.schema))
    for file in table.files()[::2]:
        os.remove(file["path"])
    return table


@pytest.mark.filterwarnings("ignore:`is_in` with a collection")
def test_common_filters_skip_files(days):
    c = pl.col
    lazy = days.scan().to_polars_lazy()
    for predicate in [
        c("n") == 2,
        (c("n") > 1.5) & (c("n") < 3) & (c("name").str.len_bytes() == 2),
        ~((c("n") <= 1) | (c("n") >= 3) | (c("n") % 2 == 1)),
        c("n").is_in([2, 7, None]) | (c("n") > 2**40),
        c("n").is_in(range(4, 100_000)) | (c("x") == 0.2),
        c("n").is_in(pl.Series([2, 4]).implode()),
        c("n").is_in(pl.Series([2, 4], dtype=pl.Int32)),
        c("at").cast(pl.Date) == date(2027, 1, 2),
        c("price").is_between(2, 2),
        c("name").str.starts_with("b"),
        c("id") == b"\2" * 16,
        c("day") == date(2027, 1, 2),
        c("day") == datetime(2027, 1, 2),
        c("day") == pl.lit("2027-01-02").str.to_date(),
        c("at").is_between(datetime(2027, 1, 1), date(2027, 2, 1)),
        c("at").dt.year() == 2027,
        c("at").dt.date() == date(2027, 1, 2),
        pl.any_horizontal(c("n") == n for n in range(-299, 0)) | (c("n") == 2),
    ]:
        assert lazy.filter(predicate).select("n").collect().rows() == [(2,)], predicate
    with pytest.raises(Exception, match="lost a file"):
        lazy.filter(c("n") % 2 == 0).collect()


def bytes_read(query):
    def so_far():
        return int(re.search(r"rchar: (\d+)", Path("/proc/self/io").read_text())[1])

    before = so_far()
    query.collect()
    return so_far() - before


def test_columns_rows_and_limits_read_fewer_bytes(create):
    rng = np.random.default_rng(0)
    data = pa.table({"id": np.arange(500_000), **{name: rng.random(500_000) for name in "abcd"}})
    table = create(data)
    table.write(data)
    lazy = table.scan().to_polars_lazy()
    whole = bytes_read(lazy)
    assert whole > table.files()[0]["bytes"] * 0.9
    assert bytes_read(lazy.select(pl.col("a").sum())) < whole / 3
    assert bytes_read(lazy.filter(pl.col("id") == 300_000)) < whole / 8
    assert bytes_read(lazy.head(5)) < whole / 8


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize("options", [{}, {"where": "id > 3"}, {"limit": 9}, {"limit": 0}])
def test_queries_keep_to_the_scan_and_its_version(create, engine, options):
    table = create("id int64, n int64, s string", key=["id"])
    table.write(pa.table({"id": range(40), "n": [1] * 40, "s": ["a"] * 40}))
    table.write(pa.table({"id": range(0, 40, 2), "n": [2] * 20}))
    scan = table.scan(["n", "id", "s"], **options)
    lazy, eager = scan.to_polars_lazy(), scan.to_polars().lazy()
    table.delete("id < 20")
    table.rename_column("n", "m")
    table.compact()

    old = pl.col("n") == 1
    deep = old
    for i in range(120):
        deep = ~(deep & (pl.col("id") != i + 50) | (pl.col("id") == -i - 1))
    for query in [
        lambda rows: rows,
        lambda rows: rows.head(7).filter(old),
        lambda rows: rows.filter(old).head(3).select("s", "id"),
        lambda rows: rows.filter(deep),
        lambda rows: rows.filter(pl.col("id") < 0),
        lambda rows: rows.slice(2, 3),
        lambda rows: rows.tail(2),
        lambda rows: rows.select(pl.len()),
        lambda rows: rows.with_row_index().filter(old),
        lambda rows: rows.filter(pl.col("id") > pl.col("id").mean()),
        lambda rows: rows.join(rows.filter(old), on="id").sort("id"),
        lambda rows: rows.sort("id").head(2),
    ]:
        assert_frame_equal(query(lazy).collect(engine=engine), query(eager).collect())


def test_two_versions_in_one_query_stay_apart(create):
    table = create("n int64")
    versions = [table.overwrite(pa.table({"n": [n]})) for n in (1, 2)]
    both = pl.concat(table.scan(version=version).to_polars_lazy() for version in versions)
    assert both.filter(pl.col("n") > 0).collect().rows() == [(1,), (2,)]


def test_changes_can_be_lazy_too(create):
    table = create("id int64, n int64", key=["id"])
    for n in 1, 2:
        table.write(pa.table({"id": [1, 2], "n": [n, 5]}))
    after = (pl.col("_change") == "update_after") & (pl.col("n") < 5)
    changes = table.changes(0).to_polars_lazy().filter(after)
    assert changes.select("id", "_version").collect().rows() == [(1, 2)]
