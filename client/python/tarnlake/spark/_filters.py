"""Spark's filters as Tarn's SQL, where the two are sure to agree."""

from __future__ import annotations

import decimal
import re
import uuid
from datetime import date

import pyarrow as pa
from pyspark.sql import datasource as filters
from pyspark.sql.types import StructType

from .. import _sql
from .._sql import InexpressibleError
from ._types import spark_type

_COMPARISONS: dict[type[filters.Filter], _sql.Comparison] = {
    filters.EqualTo: "=",
    filters.EqualNullSafe: "IS NOT DISTINCT FROM",
    filters.GreaterThan: ">",
    filters.GreaterThanOrEqual: ">=",
    filters.LessThan: "<",
    filters.LessThanOrEqual: "<=",
}
_TEXT_TESTS: dict[type[filters.Filter], _sql.TextTest] = {
    filters.StringStartsWith: "starts_with",
    filters.StringEndsWith: "ends_with",
    filters.StringContains: "contains",
}
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_FIRST_SAFE_YEAR = 1901


def condition_of(filter: filters.Filter, stored: pa.Schema, asked: StructType) -> str | None:
    """None for a filter that is best left to Spark."""
    try:
        if isinstance(filter, filters.Not):
            return _sql.negate(_condition(filter.child, stored, asked, negated=True))
        return _condition(filter, stored, asked, negated=False)
    except InexpressibleError:
        return None


def _condition(filter: filters.Filter, stored: pa.Schema, asked: StructType, negated: bool) -> str:
    path: filters.ColumnPath = getattr(filter, "attribute", ())
    kind = _type_at(path, stored, asked)
    column = _sql.column(*path)
    value = getattr(filter, "value", None)

    if isinstance(filter, filters.IsNull):
        return _sql.is_null(column)
    if isinstance(filter, filters.IsNotNull):
        return _sql.negate(_sql.is_null(column))
    # In a long list Spark tells -0.0 from 0.0, so NOT IN keeps a row that Tarn's would not.
    if isinstance(filter, filters.In) and not (negated and pa.types.is_floating(kind)):
        return _sql.is_in(column, [_literal(item, kind) for item in filter.value])
    if operator := _COMPARISONS.get(type(filter)):
        return _sql.compare(column, operator, _literal(value, kind))
    if (test := _TEXT_TESTS.get(type(filter))) and not isinstance(kind, pa.UuidType):
        return _sql.text_test(test, column, _literal(value, kind))
    raise InexpressibleError(f"there is no condition for {filter}")


def _type_at(path: filters.ColumnPath, stored: pa.Schema, asked: StructType) -> pa.DataType:
    """A schema that the user gave may have another type or a collation, which compare otherwise."""
    if not path or path[0] not in stored.names:
        raise InexpressibleError("the filter is not on a column")
    kind = stored.field(path[0]).type
    if spark_type(kind) != asked[path[0]].dataType:
        raise InexpressibleError("the column is read as another type")
    for name in path[1:]:
        kind = kind.field(name).type
    return kind


def _literal(value: object, kind: pa.DataType) -> str:
    if value is None:
        return _sql.literal(None)
    if isinstance(kind, pa.UuidType) and _UUID.fullmatch(str(value)):
        return _sql.literal(uuid.UUID(str(value)))
    if isinstance(kind, pa.BaseExtensionType) or pa.types.is_fixed_size_binary(kind):
        raise InexpressibleError("the value may not be one of the column's type")
    if _may_be_altered(value):
        raise InexpressibleError("the value may not be the query's")
    return _sql.literal(value)


def _may_be_altered(value: object) -> bool:
    """On its way here, through Java's strings and calendar and Python's decimal context."""
    if isinstance(value, str):
        return "\N{REPLACEMENT CHARACTER}" in value
    if isinstance(value, decimal.Decimal):
        return len(value.as_tuple().digits) >= decimal.getcontext().prec
    return isinstance(value, date) and value.year < _FIRST_SAFE_YEAR
