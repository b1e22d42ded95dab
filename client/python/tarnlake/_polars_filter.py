"""A Polars predicate as a SQL condition that passes at least the same rows.

Polars still applies the predicate to what comes back, so whatever is not known to mean the same in
both is left out. The predicate is read as JSON after Polars has settled its types, and a shape
that is not recognized is such a part too.
"""

from __future__ import annotations

import io
import json
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

import polars

from . import _sql
from ._sql import InexpressibleError

Node: TypeAlias = Any

_COMPARISONS: dict[str, _sql.Comparison] = {
    "Eq": "=",
    "NotEq": "<>",
    "Lt": "<",
    "LtEq": "<=",
    "Gt": ">",
    "GtEq": ">=",
}
_JOINS = {  # whether all must hold
    **dict.fromkeys(("And", "LogicalAnd", "AllHorizontal"), True),
    **dict.fromkeys(("Or", "LogicalOr", "AnyHorizontal"), False),
}
_BETWEEN: dict[str, tuple[_sql.Comparison, _sql.Comparison]] = {
    "Both": (">=", "<="),
    "Left": (">=", "<"),
    "Right": (">", "<="),
    "None": (">", "<"),
}
_INTEGERS = {
    **{getattr(polars, f"Int{n}"): (-(1 << n - 1), (1 << n - 1) - 1) for n in (8, 16, 32, 64, 128)},
    **{getattr(polars, f"UInt{n}"): (0, (1 << n) - 1) for n in (8, 16, 32, 64)},
}
_WHOLE_FLOATS = {polars.Float32: 1 << 24, polars.Float64: 1 << 53}  # every integer up to these
_FLOATS = (polars.Float16, polars.Float32, polars.Float64)
_TICKS_A_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}
# Polars gives NULL for the parts of times beyond about twice this, which is 130,000 years.
_CALENDAR_SECONDS = 1 << 42


class _Operand(NamedTuple):
    sql: str
    dtype: Any
    doubts: tuple[str, ...] = ()
    """Conditions on the rows for which Polars may have another value, as when a cast overflows."""


def condition_of(predicate: polars.Expr, schema: polars.Schema) -> str | None:
    """None if nothing is known."""
    try:
        return _rows_where(json.loads(predicate.meta.serialize(format="json")), True, schema)
    except (polars.exceptions.PolarsError, RecursionError):
        return None


def _rows_where(node: Node, truth: bool, schema: polars.Schema) -> str | None:
    """At least the rows for which the node is true, or else false. NULL is neither."""
    match node:
        case {"Function": {"function": {"Boolean": "Not"}, "input": [inner]}}:
            return _rows_where(inner, not truth, schema)
        case {"BinaryExpr": {"op": op}} if op in _JOINS:
            return _rows_where_joined(op, _run_of(node, op), truth, schema)
        case {"Function": {"function": {"Boolean": str(op)}, "input": inputs}} if op in _JOINS:
            return _rows_where_joined(op, inputs, truth, schema)
        case {"Ternary": {"predicate": test, "truthy": then, "falsy": otherwise}}:
            first = _all_known([_rows_where(test, True, schema), _rows_where(then, truth, schema)])
            return _any_known([first, _rows_where(otherwise, truth, schema)])
    try:
        test = _test(node, schema)
    except InexpressibleError:
        return None
    return _sql.any_of([test.sql if truth else _sql.negate(test.sql), *test.doubts])


def _rows_where_joined(
    op: str, nodes: Iterable[Node], truth: bool, schema: polars.Schema
) -> str | None:
    parts = [_rows_where(node, truth, schema) for node in nodes]
    return _all_known(parts) if _JOINS[op] == truth else _any_known(parts)


def _run_of(node: Node, op: str) -> Iterator[Node]:
    waiting = [node]
    while waiting:
        match waiting.pop():
            case {"BinaryExpr": {"op": same, "left": left, "right": right}} if same == op:
                waiting += right, left
            case other:
                yield other


def _all_known(parts: list[str | None]) -> str | None:
    return _sql.all_of(filter(None, parts)) if any(parts) else None


def _any_known(parts: list[str | None]) -> str | None:
    return _sql.any_of(filter(None, parts)) if all(parts) else None


def _condition(sql: str, *operands: _Operand) -> _Operand:
    return _Operand(sql, polars.Boolean, tuple(d for each in operands for d in each.doubts))


def _test(node: Node, schema: polars.Schema) -> _Operand:
    match node:
        case {"BinaryExpr": {"op": op, "left": left, "right": right}} if op in _COMPARISONS:
            return _compare(_operand(left, schema), _COMPARISONS[op], _operand(right, schema))
        case {"BinaryExpr": {"op": "EqValidity" | "NotEqValidity" as op} as both}:
            left, right = (_operand(both[side], schema) for side in ("left", "right"))
            same = _compare(left, "IS NOT DISTINCT FROM", right)
            return same if op == "EqValidity" else _condition(_sql.negate(same.sql), same)
        case {"Function": {"function": {"Boolean": function}, "input": [first, *rest]}}:
            return _boolean_test(function, _operand(first, schema), rest, schema)
        case {"Function": {"function": {"StringExpr": function}, "input": [text, part]}}:
            return _text_test(function, _operand(text, schema), _operand(part, schema))
    if (operand := _operand(node, schema)).dtype != polars.Boolean:
        raise InexpressibleError
    return operand


def _require_alike(left: Any, right: Any) -> None:
    both_whole = left.is_integer() and right.is_integer()
    both_decimal = left.is_decimal() and right.is_decimal()
    if not (left == right or both_whole or both_decimal) or left.is_nested() or left == polars.Null:
        raise InexpressibleError


def _compare(left: _Operand, operator: _sql.Comparison, right: _Operand) -> _Operand:
    _require_alike(left.dtype, right.dtype)
    return _condition(_sql.compare(left.sql, operator, right.sql), left, right)


def _boolean_test(function: Node, x: _Operand, rest: list[Node], schema: polars.Schema) -> _Operand:
    match function, rest:
        case "IsNull" | "IsNotNull", []:
            sql = _sql.is_null(x.sql)
            return _condition(sql if function == "IsNull" else _sql.negate(sql), x)
        case "IsNan" | "IsNotNan", [] if x.dtype.is_float():
            nan = _Operand(_sql.literal(float("nan")), x.dtype)
            return _compare(x, "=" if function == "IsNan" else "<>", nan)
        case {"IsBetween": {"closed": closed}}, [low, high] if closed in _BETWEEN:
            above = _compare(x, _BETWEEN[closed][0], _operand(low, schema))
            below = _compare(x, _BETWEEN[closed][1], _operand(high, schema))
            return _condition(_sql.all_of([above.sql, below.sql]), above, below)
        case {"IsIn": {"nulls_equal": nulls_equal}}, [items]:
            values = _items(items)
            _require_alike(x.dtype, values.dtype)
            listed = _condition(_sql.is_in(x.sql, _literals(values)), x)
            nulls = (_sql.is_null(x.sql),) if nulls_equal else ()
            return listed._replace(doubts=listed.doubts + nulls)
    raise InexpressibleError


def _text_test(function: Node, text: _Operand, part: _Operand) -> _Operand:
    test: _sql.TextTest
    match function:
        case "StartsWith":
            test = "starts_with"
        case "EndsWith":
            test = "ends_with"
        case {"Contains": {"literal": True}}:
            test = "contains"
        case _:
            raise InexpressibleError
    if not text.dtype == part.dtype == polars.String:
        raise InexpressibleError
    return _condition(_sql.text_test(test, text.sql, part.sql), text, part)


def _operand(node: Node, schema: polars.Schema) -> _Operand:
    match node:
        case {"Column": _} | {"Function": {"function": {"StructExpr": {"FieldByName": _}}}}:
            path, dtype = _path(node, schema)
            return _Operand(_sql.column(*path), dtype)
        case {"Alias": [inner, _]}:
            return _operand(inner, schema)
        case {"Cast": {"expr": inner, "dtype": {"Literal": _}}}:
            nothing = {"Cast": {**node["Cast"], "expr": {"Literal": {"Scalar": {"Null": "Null"}}}}}
            return _cast(_operand(inner, schema), _evaluate(nothing).dtype)
        case {"Function": {"function": {"TemporalExpr": "Year" | "Date" as part}, "input": [x]}}:
            return _part_of(part, _operand(x, schema))
        # JSON has no NaN or infinity, and Polars does not read back its own floats exactly.
        case {"Literal": {"Scalar": {"Float64": float(value)}}}:
            return _Operand(_sql.literal(value), polars.Float64())
        case {"Literal": {"Scalar": {"Float32": float(value)}}}:
            return _Operand(_sql.float32_of(repr(value)), polars.Float32())
    constant = _constant(node)
    return _Operand(_literals(constant)[0], constant.dtype)


def _path(node: Node, schema: polars.Schema) -> tuple[list[str], Any]:
    match node:
        case {"Column": name} if name in schema:
            return [name], schema[name]
        case {"Function": {"function": {"StructExpr": {"FieldByName": name}}, "input": [parent]}}:
            path, dtype = _path(parent, schema)
            if dtype == polars.Struct and name in (fields := dtype.to_schema()):
                return [*path, name], fields[name]
    raise InexpressibleError


def _within(x: _Operand, dtype: Any, low: str, high: str) -> _Operand:
    """The same value as another type, in the rows where it lies between two bounds."""
    doubts = _sql.compare(x.sql, "<", low), _sql.compare(x.sql, ">", high)
    return _Operand(x.sql, dtype, x.doubts + doubts)


def _within_seconds(x: _Operand, dtype: Any, seconds: int) -> _Operand:
    zoned = getattr(x.dtype, "time_zone", None) is not None
    low, high = (_sql.timestamp_of(end, "s", zoned) for end in (-seconds, seconds))
    return _within(x, dtype, low, high)


def _cast(x: _Operand, dtype: Any) -> _Operand:
    """Only a cast that keeps the value, which Tarn then compares exactly with no cast at all."""
    source, target = x.dtype.base_type(), dtype.base_type()
    if x.dtype == dtype or (source in _FLOATS and target in _FLOATS[_FLOATS.index(source) :]):
        return x._replace(dtype=dtype)
    if (source, target) == (polars.Datetime, polars.Date):
        return _part_of("Date", x)
    if source in _INTEGERS and (target in _INTEGERS or target in _WHOLE_FLOATS):
        low, high = _INTEGERS.get(target) or (-_WHOLE_FLOATS[target], _WHOLE_FLOATS[target])
        if low <= _INTEGERS[source][0] and _INTEGERS[source][1] <= high:
            return x._replace(dtype=dtype)
        return _within(x, dtype, _sql.literal(low), _sql.literal(high))
    if target == polars.Decimal and (
        source in _INTEGERS or (source == polars.Decimal and x.dtype.scale <= dtype.scale)
    ):
        most = Decimal((0, (9,) * dtype.precision, -dtype.scale))
        return _within(x, dtype, _sql.literal(most.copy_negate()), _sql.literal(most))
    if target == polars.Datetime and source in (polars.Date, polars.Datetime):
        ticks = _TICKS_A_SECOND[dtype.time_unit]
        if ticks >= _TICKS_A_SECOND[getattr(x.dtype, "time_unit", "ms")]:
            return _within_seconds(x, dtype, (1 << 63) // ticks)
    raise InexpressibleError


def _part_of(part: str, x: _Operand) -> _Operand:
    if x.dtype not in (polars.Date, polars.Datetime):
        raise InexpressibleError
    if getattr(x.dtype, "time_zone", None) not in (None, "UTC"):
        raise InexpressibleError
    dtype = polars.Int32() if part == "Year" else polars.Date()
    sql = _sql.part_of("year" if part == "Year" else "date", x.sql)
    return _within_seconds(x, dtype, _CALENDAR_SECONDS)._replace(sql=sql)


def _is_exact_constant(node: Node) -> bool:
    match node:
        case {"Literal": {"Scalar": dict(scalar)}}:
            return not any(kind.startswith("Float") for kind in scalar)
        case {"Function": {"function": {"StringExpr": {"Strptime": _}}, "input": inputs}}:
            return all(map(_is_exact_constant, inputs))
    return False


def _constant(node: Node) -> polars.Series:
    if not _is_exact_constant(node):
        raise InexpressibleError
    return _evaluate(node)


def _items(node: Node) -> polars.Series:
    """What `is_in` looks in, without its NULLs."""
    match node:
        case {"Alias": [inner, _]}:
            return _items(inner)
        case {"Literal": {"Series": _}} | {
            "Agg": {"Implode": {"input": {"Literal": {"Series": _}}}}
        }:
            lists = _evaluate(node)
        case _:
            lists = _constant(node)
    if lists.dtype != polars.List or len(lists) != 1 or lists.null_count():
        raise InexpressibleError
    values: polars.Series = lists[0]
    return values.drop_nulls()


def _evaluate(node: Node) -> polars.Series:
    try:
        expression = polars.Expr.deserialize(io.StringIO(json.dumps(node)), format="json")
        return polars.select(expression).to_series()
    except polars.exceptions.PolarsError as error:
        raise InexpressibleError from error


def _literals(values: polars.Series) -> list[str]:
    dtype: Any = values.dtype
    if dtype.is_nested():
        raise InexpressibleError
    if not dtype.is_temporal() or values.null_count() == len(values):
        return [_sql.literal(value) for value in values.to_list()]
    ticks = values.to_physical().to_list()
    if dtype == polars.Date:
        return [_sql.date_of(days) for days in ticks]
    if dtype == polars.Time:
        return [_sql.time_of(nanos, "ns") for nanos in ticks]
    if dtype == polars.Duration:
        return [_sql.duration_of(count, dtype.time_unit) for count in ticks]
    zoned = dtype.time_zone is not None
    return [_sql.timestamp_of(count, dtype.time_unit, zoned) for count in ticks]
