"""The filters that DuckDB pushes into a pyarrow dataset, as Tarn's SQL.

DuckDB does not apply its comparisons again, so each must be exact, by DuckDB's rules and not by
pyarrow's: NaN is the greatest float. It does apply its ORs and lists again.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from . import _native, _sql
from ._errors import UnsupportedError

_COMPARISONS: dict[str, _sql.Comparison] = {
    "equal": "=",
    "not_equal": "<>",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}
_INT64_MAX = (1 << 63) - 1
_AND, _OR = "and_kleene", "or_kleene"


class _Field(NamedTuple):
    path: tuple[str, ...]
    stored: pa.DataType


class _Call(NamedTuple):
    function: str
    operands: list[Any]  # calls, fields, and scalars, of which the last may be the call's options


def translate(expression: pc.Expression, schema: pa.Schema, columns: Sequence[str]) -> str:
    """`schema` is the scan's, and `columns` are those that DuckDB reads."""
    conditions = []
    for condition in _operands_of(_AND, _parse(expression, schema)):
        if isinstance(condition, pa.Scalar) and condition.as_py():
            condition = _not_above_nan([schema.field(name) for name in columns])
        conditions.append(_to_sql(condition))
    return _sql.all_of(conditions)


def _parse(expression: pc.Expression, schema: pa.Schema) -> Any:
    """pyarrow shows an expression's parts only in its pickle: a file with one row of constants,
    whose metadata lists the nodes in prefix order."""
    file = pa.ipc.open_file(expression.__reduce__()[1][0])
    constants = file.get_batch(0).columns
    texts = _native.schema_metadata(file.schema.__arrow_c_schema__())
    entries = zip(texts[::2], texts[1::2])
    open_calls = [_Call("", [])]
    for kind, text in entries:
        operands = open_calls[-1].operands
        if kind == "call":
            open_calls.append(_Call(text, []))
            operands.append(open_calls[-1])
        elif kind == "end":
            open_calls.pop()
        elif kind == "field_ref":
            operands.append(_find_field(schema, [text]))
        elif kind == "nested_field_ref":
            operands.append(_find_field(schema, [next(entries)[1] for _ in range(int(text))]))
        else:
            operands.append(constants[int(text)][0])
    return open_calls[0].operands[0]


def _find_field(parent: Any, names: list[str]) -> _Field:
    """A field of a struct comes in the query's letter case."""
    path = []
    for name in names:
        alike = (field for field in parent if field.name.encode().lower() == name.encode().lower())
        field = max(alike, key=lambda field: field.name == name)
        path.append(field.name)
        parent = field.type
    return _Field(tuple(path), parent)


def _operands_of(function: str, node: Any) -> Iterator[Any]:
    pending = [node]
    while pending:
        node = pending.pop()
        if isinstance(node, _Call) and node.function == function:
            pending += reversed(node.operands)
        else:
            yield node


def _floats(fields: Any, path: tuple[str, ...] = ()) -> Iterator[_Field]:
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from _floats(field.type, (*path, field.name))
        elif pa.types.is_floating(field.type):
            yield _Field((*path, field.name), field.type)


def _not_above_nan(fields: list[pa.Field]) -> Any:
    """DuckDB pushes `x <= 'nan'` as TRUE, which forgets both x and that NULL must fail it."""
    suspects = list(_floats(fields))
    if len(suspects) > 1:
        raise UnsupportedError(
            "DuckDB pushed down \"<= 'nan'\" without saying for which float column; write IS NOT "
            "NULL instead, or leave NaN out of the keys of a join"
        )
    return _Call("is_valid", suspects) if suspects else pa.scalar(True)


def _to_sql(node: Any) -> str:
    if isinstance(node, pa.Scalar):
        return _sql.literal(node)
    function, (first, *rest) = node
    if function in (_AND, _OR):
        join = _sql.all_of if function == _AND else _sql.any_of
        return join(map(_to_sql, _operands_of(function, node)))
    if function == "invert":
        return _sql.negate(_to_sql(first))
    column = _sql.column(*first.path)
    if function in _COMPARISONS and _loses_nanoseconds(first.stored):
        return _compare_microseconds(column, _COMPARISONS[function], rest[0].value)
    if function in _COMPARISONS:
        return _sql.compare(column, _COMPARISONS[function], _sql.literal(rest[0]))
    if function == "is_nan":
        return _sql.compare(column, "=", _sql.literal(float("nan")))
    if function == "is_null":
        return _sql.is_null(column)
    if function == "is_valid":
        return _sql.negate(_sql.is_null(column))
    if function == "is_in":
        items = rest[0]["value_set"].values
        return _sql.is_in(column, map(_sql.literal, items)) if _is_intact(first, items) else "TRUE"
    raise UnsupportedError(f"DuckDB pushed down a filter with {function}, which Tarn cannot apply")


def _loses_nanoseconds(stored: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(stored) and stored.tz and stored.unit == "ns")


def _compare_microseconds(column: str, comparison: _sql.Comparison, micros: int) -> str:
    """DuckDB sees these timestamps cut towards zero, so its constant stands for a range of them."""
    reaches = _at_least(column, micros * 1000 - 999 * (micros <= 0))
    passes = _at_least(column, micros * 1000 + 999 * (micros >= 0) + 1)
    return {
        ">=": reaches,
        ">": passes,
        "<": _sql.negate(reaches),
        "<=": _sql.negate(passes),
        "=": _sql.all_of([reaches, _sql.negate(passes)]),
        "<>": _sql.any_of([_sql.negate(reaches), passes]),
    }[comparison]


def _at_least(column: str, nanos: int) -> str:
    held = min(max(nanos, -_INT64_MAX - 1), _INT64_MAX)
    bound = _sql.timestamp_of(held, "ns", zoned=True)
    return _sql.compare(column, ">" if nanos > held else ">=", bound)


def _is_intact(field: _Field, items: pa.Array) -> bool:
    """A list passes through Python's times, which have neither nanoseconds nor infinity."""
    if not pa.types.is_timestamp(field.stored) and not pa.types.is_date(field.stored):
        return True
    days = items.cast(pa.timestamp("us")).cast(pa.date32()).to_pylist()
    return getattr(field.stored, "unit", None) != "ns" and not {date.min, date.max} & set(days)
