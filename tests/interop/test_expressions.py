"""Random filters pass the same rows in Tarn as in DuckDB."""

import datetime
import decimal
import random

import pyarrow as pa
import pytest

WORDS = ["", " ", "a", "ab", "Ab ", "B", "Z", "é", "a_b", "50%", "a rather long piece of text"]
PATTERNS = ["a%", "%b", "%a%", "_", "a_%", "%_b%", "", "%", "A%t", "%o%e%t", "É%"]
START = datetime.datetime(2026, 12, 25)

COLUMNS = {
    "i": (pa.int64(), lambda r: r.randint(-9, 9)),
    "j": (pa.int32(), lambda r: r.randint(-300, 300)),
    "d": (pa.decimal128(9, 2), lambda r: decimal.Decimal(r.randint(-999, 999)) / 100),
    "f": (pa.float64(), lambda r: r.choice([r.randint(-40, 40) / 4] * 9 + [-0.0, float("nan")])),
    "s": (pa.string(), lambda r: r.choice(WORDS)),
    "ts": (pa.timestamp("us"), lambda r: START + datetime.timedelta(hours=r.randint(0, 300))),
    "b": (pa.bool_(), lambda r: r.random() < 0.5),
}

# A capital letter in braces is an expression: a Condition, Integer, Number, String or Time.
LEAVES = {
    "C": ["b", "i > {int}", "s = {word}", "ts < {time}", "f >= {decimal}", "d < {decimal}"],
    "I": ["i", "j::bigint", "({int})"],
    "N": ["i", "j", "d", "f", "({decimal})", "({int})"],
    "S": ["s", "s", "{word}"],
    "T": ["ts", "ts", "TIMESTAMP {time}"],
}
BRANCHES = {
    "C": [
        *["({C} AND {C})", "({C} OR {C})", "(NOT {C})", "({C} IS NOT TRUE)", "({N} IS NULL)"],
        *["({N} {op} {N})", "({S} {op} {S})", "({T} {op} {T})", "(({C}) = ({C}))"] * 2,
        *["({N} NOT BETWEEN {N} AND {N})", "({N} IS DISTINCT FROM {N})"],
        *["({I} IN ({int}, {int}, {I}))", "({N} NOT IN ({int}, {decimal}, NULL))"],
        *["({S} IN ({word}, {word}))", "({S} LIKE {pattern})", "({S} NOT ILIKE {pattern})"],
        *["starts_with({S}, {S})", "contains({S}, {S})", "({T}::date {op} DATE '2027-01-01')"],
        "(year({T}) {op} 2027)",
    ],
    "I": [
        *["({I} + {I})", "({I} - {I})", "(i * {I})", "({I} % 4)", "({I} // 3)", "abs({I})"],
        *["length({S})", "day({T})", "hour({T})", "coalesce({I}, {I})", "nullif({I}, {I})"],
    ],
    "N": [
        *["{I}", "({N} + {I})", "(d * {I})", "(- {N})", "({I} / 4)", "round(d, 1)", "floor(d)"],
        *["ceil(f)", "d::bigint", "least(d, {I})", "CASE WHEN {C} THEN {N} ELSE {N} END"],
    ],
    "S": [
        *["lower({S})", "upper({S})", "trim({S})", "({S} || {S})", "substring({S}, 2, 3)"],
        *["replace({S}, 'a', {S})", "concat({S}, d)", "CASE {I} WHEN 1 THEN {S} ELSE s END"],
    ],
    "T": ["({T} + INTERVAL 36 HOUR)", "date_trunc('week', {T})", "greatest({T}, {T})"],
}


class Expressions:
    """Fills the braces of a template, afresh for each."""

    def __init__(self, r, depth):
        self.r = r
        self.depth = depth

    def __getitem__(self, name):
        r = self.r
        if name in LEAVES:
            templates = BRANCHES if self.depth > 0 and r.random() < 0.8 else LEAVES
            return r.choice(templates[name]).format_map(Expressions(r, self.depth - 1))
        return {
            "int": r.randint(-9, 9),
            "decimal": r.randint(-40, 40) / 4,
            "word": f"'{r.choice(WORDS)}'",
            "pattern": f"'{r.choice(PATTERNS)}'",
            "time": f"'{COLUMNS['ts'][1](r)}'",
            "op": r.choice(["=", "<>", "<", "<=", ">", ">="]),
        }[name]


def random_rows(r, count):
    columns = {
        name: pa.array([None if r.random() < 0.15 else make(r) for _ in range(count)], type)
        for name, (type, make) in COLUMNS.items()
    }
    return pa.table({"id": range(count), **columns})


@pytest.mark.parametrize("partition_by", [[], ["b", "month(ts)"], ["truncate(1, s)"]])
def test_random_filters_agree_with_duckdb(create, duck, partition_by):
    r = random.Random(len(partition_by))
    rows = random_rows(r, 300)
    table = create(rows.schema, partition_by=partition_by)
    table.write(rows)
    duck.from_arrow(rows).create("t")
    # With it, DuckDB 1.5.1 rewrites `date_trunc(...) <> constant` to be true of NULL.
    duck.execute("PRAGMA disable_optimizer")

    for _ in range(300):
        where = Expressions(r, r.randint(1, 4))["C"]
        expected = [
            id for id, passes in duck.sql(f"SELECT id, {where} FROM t").fetchall() if passes
        ]
        got = table.scan(columns=["id"], where=where).to_arrow()["id"].to_pylist()
        assert sorted(got) == expected, where
