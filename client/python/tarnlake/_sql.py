"""Names, values and conditions as Tarn's SQL, for connectors that push an engine's filters down.

`column` and `literal` make operands. The rest combine operands, and wrap what they return in
parentheses. A value that has no exact spelling raises `InexpressibleError`, and the connector
then leaves that part of the filter to its engine.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Any, Literal, TypeAlias
from uuid import UUID

Comparison: TypeAlias = Literal["=", "<>", "<", "<=", ">", ">=", "IS NOT DISTINCT FROM"]
TextTest: TypeAlias = Literal["starts_with", "ends_with", "contains"]

_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_MAX_DECIMAL_DIGITS = 38
_EPOCH = datetime(1970, 1, 1)
_DAYS_IN_400_YEARS = 146_097


class InexpressibleError(ValueError):
    """Tarn's SQL cannot say exactly this."""


def column(name: str, *fields: str) -> str:
    """A column, or a field of a struct. A dot in a name is part of the name."""
    if any("\0" in part for part in (name, *fields)):
        raise InexpressibleError("a name holds a NUL")
    return ".".join(_quoted(part, '"') for part in (name, *fields))


def literal(value: object) -> str:
    """A Python, NumPy, pandas or pyarrow scalar.

    A float is that float64, so 0.1 does not equal a float32 0.1. A naive datetime stays naive.
    """
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, str):
        return _text(value)
    if isinstance(value, int):
        return _decimal(Decimal(value))
    if isinstance(value, float):
        return f"float64 '{float(value)!r}'"
    if isinstance(value, Decimal):
        return _decimal(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return f"X'{value.hex()}'"
    if isinstance(value, UUID):
        return f"uuid '{value}'"
    if isinstance(value, date | time | timedelta):
        return _temporal(value)
    if (arrow := sys.modules.get("pyarrow")) and isinstance(value, arrow.Scalar):
        return _arrow_scalar(value, arrow.types)
    if (numpy := sys.modules.get("numpy")) and isinstance(value, numpy.generic):
        return _numpy_scalar(value, numpy)
    if (pandas := sys.modules.get("pandas")) and value is pandas.NA:
        return "NULL"
    raise InexpressibleError(f"there is no literal for a {type(value).__name__}")


def float32_of(digits: str) -> str:
    """The float32 nearest to a decimal numeral, rounded once."""
    return f"float32 {_text(digits)}"


def date_of(days: int) -> str:
    """Since 1970. This and the next three take Arrow's integers, which outrange Python's types."""
    return f"date '{_day(_checked(days, 32))}'"


def time_of(ticks: int, unit: str) -> str:
    if not 0 <= ticks <= 86_400 * 10 ** _DIGITS[unit]:
        raise InexpressibleError(f"{ticks} {unit} is not a time of day")
    return f"time({unit}) '{_clock(ticks, unit)}'"


def timestamp_of(ticks: int, unit: str, zoned: bool) -> str:
    days, within = divmod(_checked(ticks, 64), 86_400 * 10 ** _DIGITS[unit])
    text = f"{_day(days)}T{_clock(within, unit)}"
    return f"timestamp({unit}, UTC) '{text}Z'" if zoned else f"timestamp({unit}) '{text}'"


def duration_of(ticks: int, unit: str) -> str:
    return f"duration({unit}) '{_checked(ticks, 64)} {unit}'"


def compare(left: str, operator: Comparison, right: str) -> str:
    return f"({left} {operator} {right})"


def is_null(operand: str) -> str:
    return f"({operand} IS NULL)"


def is_in(operand: str, items: Iterable[str]) -> str:
    """With no items it is false, even for NULL."""
    listed = ", ".join(items)
    return f"({operand} IN ({listed}))" if listed else "FALSE"


def text_test(test: TextTest, operand: str, part: str) -> str:
    """`part` is an operand too. It is not a pattern."""
    return f"{test}({operand}, {part})"


def part_of(part: Literal["year", "date"], moment: str) -> str:
    """Taken in UTC."""
    return f"{part}({moment})"


def negate(condition: str) -> str:
    return f"(NOT {condition})"


def all_of(conditions: Iterable[str]) -> str:
    """Pass a whole run at once: each call nests, and nesting is limited."""
    return f"({' AND '.join(conditions) or 'TRUE'})"


def any_of(conditions: Iterable[str]) -> str:
    return f"({' OR '.join(conditions) or 'FALSE'})"


def _quoted(text: str, quote: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InexpressibleError("the text is not valid Unicode") from error
    return quote + str.replace(text, quote, quote * 2) + quote


def _text(text: str) -> str:
    quoted = _quoted(text, "'")
    # An expression reaches the library as a C string.
    return f"X'{text.encode().hex()}'::string" if "\0" in text else quoted


def _decimal(value: Decimal) -> str:
    exponent = value.as_tuple().exponent
    # A longer numeral would be read as a float.
    if (
        not isinstance(exponent, int)
        or max(value.adjusted() + 1, 0) + max(-exponent, 0) > _MAX_DECIMAL_DIGITS
    ):
        raise InexpressibleError(f"the number is not one of at most {_MAX_DECIMAL_DIGITS} digits")
    return f"{value:f}"


def _checked(ticks: int, bits: int) -> int:
    if not -(1 << bits - 1) <= ticks < 1 << bits - 1:
        raise InexpressibleError(f"{ticks} takes more than {bits} bits")
    return ticks


def _day(days: int) -> str:
    cycles, within = divmod(days, _DAYS_IN_400_YEARS)
    day = _EPOCH + timedelta(within)
    year = day.year + 400 * cycles
    return f"{year:04}-{day:%m-%d}" if 0 <= year <= 9999 else f"{year:+05}-{day:%m-%d}"


def _clock(ticks: int, unit: str) -> str:
    seconds, fraction = divmod(ticks, 10 ** _DIGITS[unit])
    text = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{text}.{fraction:0{_DIGITS[unit]}}" if fraction else text


def _micros(span: timedelta) -> int:
    return (span.days * 86_400 + span.seconds) * 1_000_000 + span.microseconds


def _temporal(value: date | time | timedelta) -> str:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(value, pandas.Timestamp | pandas.Timedelta | type(pandas.NaT)):
        zoned = getattr(value, "tzinfo", None) is not None
        return _numpy_time(value.asm8, sys.modules["numpy"], zoned)
    if isinstance(value, timedelta):
        return duration_of(_micros(value), "us")
    if isinstance(value, datetime):
        zoned = value.utcoffset() is not None
        epoch = _EPOCH.replace(tzinfo=timezone.utc) if zoned else _EPOCH
        return timestamp_of(_micros(value - epoch), "us", zoned)
    if isinstance(value, date):
        return date_of(value.toordinal() - _EPOCH.toordinal())
    if value.tzinfo is not None:
        raise InexpressibleError("a time of day cannot have a zone")
    return time_of(_micros(datetime.combine(_EPOCH, value) - _EPOCH), "us")


def _arrow_scalar(scalar: Any, types: Any) -> str:
    kind = scalar.type
    if not scalar.is_valid:
        return "NULL"
    if types.is_dictionary(kind) or types.is_run_end_encoded(kind):
        return _arrow_scalar(scalar.value, types)
    if types.is_timestamp(kind):
        return timestamp_of(scalar.value, kind.unit, kind.tz is not None)
    if types.is_duration(kind):
        return duration_of(scalar.value, kind.unit)
    if types.is_time(kind):
        return time_of(scalar.value, kind.unit)
    if types.is_date(kind):
        return date_of(scalar.value // (86_400_000 if types.is_date64(kind) else 1))
    return literal(scalar.as_py())


def _numpy_scalar(value: Any, numpy: Any) -> str:
    if isinstance(value, numpy.datetime64 | numpy.timedelta64):
        return _numpy_time(value, numpy, zoned=False)
    if value.dtype.kind not in "biuf" or value.itemsize > 8:
        raise InexpressibleError(f"there is no literal for a {value.dtype}")
    return literal(value.item())


def _numpy_time(value: Any, numpy: Any, zoned: bool) -> str:
    if numpy.isnat(value):
        return "NULL"
    unit, step = numpy.datetime_data(value.dtype)
    ticks = int(value.astype("int64")) * step
    is_moment = isinstance(value, numpy.datetime64)
    if is_moment and unit in ("Y", "M", "W", "D"):
        return date_of(int(value.astype("datetime64[D]").astype("int64")))
    if seconds := {"W": 604_800, "D": 86_400, "h": 3600, "m": 60}.get(unit):
        ticks, unit = ticks * seconds, "s"
    if unit not in _DIGITS:
        raise InexpressibleError(f"there is no literal for a {value.dtype}")
    return timestamp_of(ticks, unit, zoned) if is_moment else duration_of(ticks, unit)
