"""Seeded Arrow tables of every type."""

import decimal
import math

import pyarrow as pa

UNITS = ["s", "ms", "us", "ns"]
INTEGERS = [pa.type_for_alias(f"{u}int{bits}") for u in ("", "u") for bits in (8, 16, 32, 64)]
FLAT_TYPES = [
    pa.null(),
    pa.bool_(),
    *INTEGERS,
    pa.float16(),
    pa.float32(),
    pa.float64(),
    *(pa.decimal128(*shape) for shape in [(1, 0), (9, 2), (18, 18), (19, 3), (28, 0), (38, 10)]),
    pa.date32(),
    pa.time32("s"),
    pa.time32("ms"),
    pa.time64("us"),
    pa.time64("ns"),
    *(pa.timestamp(unit, zone) for unit in UNITS for zone in (None, "UTC", "Asia/Tokyo")),
    *(pa.duration(unit) for unit in UNITS),
    pa.string(),
    pa.large_string(),
    pa.string_view(),
    pa.binary(),
    pa.large_binary(),
    pa.binary_view(),
    pa.binary(3),
    pa.binary(70),
    pa.uuid(),
    pa.json_(),
]


def random_type(rng, depth):
    """Leaves out views and extension types, which pyarrow cannot write inside others."""
    shape = rng.choice(["flat", "list", "large", "fixed", "map", "struct"]) if depth else "flat"
    if shape == "flat":
        return rng.choice([kind for kind in FLAT_TYPES[:-2] if "view" not in str(kind)])
    if shape == "struct":
        return pa.struct(random_field(rng, f"f{i}", depth - 1) for i in range(rng.randint(1, 3)))
    if shape == "map":
        key = rng.choice([pa.string(), pa.int64()])
        return pa.map_(key, random_field(rng, "value", depth - 1))
    item = random_field(rng, "element", depth - 1)
    if shape == "large":
        return pa.large_list(item)
    return pa.list_(item, rng.randint(1, 3) if shape == "fixed" else -1)


def random_field(rng, name, depth):
    kind = random_type(rng, depth)
    return pa.field(name, kind, nullable=kind == pa.null() or rng.random() < 0.7)


def random_flat(rng, kind):
    types = pa.types
    if types.is_null(kind):
        return None
    if types.is_boolean(kind):
        return rng.random() < 0.5
    if types.is_integer(kind):
        low = -(2 ** (kind.bit_width - 1)) if types.is_signed_integer(kind) else 0
        high = low + 2**kind.bit_width - 1
        return rng.choice([low, high, 0, rng.randint(low, high), rng.randint(low, high)])
    if types.is_floating(kind):
        return rng.choice([0.0, -0.0, math.inf, rng.randint(-999, 999) / 8, rng.uniform(-9, 9)])
    if types.is_decimal(kind):
        limit = 10**kind.precision - 1
        digits = rng.choice([limit, -limit, rng.randint(-limit, limit), rng.randint(-9, 9)])
        return decimal.Decimal(f"{digits}e-{kind.scale}")
    if types.is_temporal(kind):
        return rng.randrange(0 if types.is_time(kind) else -86, 86) * 1000
    if kind == pa.uuid():
        return rng.randbytes(16)
    if kind == pa.json_():
        return f'{{"n":{rng.randrange(1000)}}}'
    if types.is_fixed_size_binary(kind):
        return rng.randbytes(kind.byte_width)
    text = "".join(rng.choices("ab\0é€\U0010ffff", k=rng.choice([0, 1, 5, 12, 13, 40, 100])))
    return text if "string" in str(kind) else text.encode("utf-16-le")


def value_maker(rng, field):
    """Each field gets its own share of nulls, and either few distinct values or many."""
    kind = field.type
    nulls = rng.choice([0, 0.1, 0.9]) if field.nullable else 0
    if pa.types.is_struct(kind):
        makers = {child.name: value_maker(rng, child) for child in kind}
        make = lambda: {name: maker() for name, maker in makers.items()}  # noqa: E731
    elif pa.types.is_map(kind):
        value = value_maker(rng, kind.item_field)
        key = str if kind.key_type == pa.string() else int
        make = lambda: [(key(i), value()) for i in range(rng.randrange(3))]  # noqa: E731
    elif pa.types.is_nested(kind):
        item = value_maker(rng, kind.value_field)
        sizes = [kind.list_size] if pa.types.is_fixed_size_list(kind) else [0, 1, 2, 3, 20]
        make = lambda: [item() for _ in range(rng.choice(sizes))]  # noqa: E731
    else:
        pool = [random_flat(rng, kind) for _ in range(rng.choice([1, 7, 2000]))]
        make = lambda: rng.choice(pool)  # noqa: E731
    return lambda: None if rng.random() < nulls else make()


def random_table(rng, fields, rows):
    makers = [value_maker(rng, field) for field in fields]
    columns = [pa.array([m() for _ in range(rows)], f.type) for m, f in zip(makers, fields)]
    return pa.table(columns, schema=pa.schema(fields))
