"""pandas frames to and from Arrow, where pyarrow's defaults would change or lose values."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date, datetime
from typing import Any

import pandas
import pyarrow
from pyarrow import compute, types

from ._errors import InvalidError

_PYTHON_DAYS = range((date.min - date(1970, 1, 1)).days, (date.max - date(1970, 1, 1)).days + 1)


def to_arrow(frame: pandas.DataFrame) -> pyarrow.Table:
    names, arrays = [], []
    for name, values in [*frame.items(), *_index_columns(frame)]:
        names.append(str(name))
        try:
            arrays.append(_array_of(values))
        except (pyarrow.ArrowException, TypeError, ValueError, OverflowError) as error:
            raise InvalidError(f"column {names[-1]!r} of the frame: {error}") from error
    return pyarrow.table(arrays, names)


def _index_columns(frame: pandas.DataFrame) -> Iterator[tuple[object, pandas.Index]]:
    """Unnamed integers are row labels, which a filtered or sorted frame has without asking."""
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name is None and len(values) > 0 and values.dtype.kind not in "iu":
            raise InvalidError(
                f"the frame's index holds {values.dtype} values but has no name: name it with "
                "rename_axis() to store it, or drop it with reset_index(drop=True)"
            )
        if name is None:
            continue
        if name not in frame.columns.to_flat_index():
            yield name, values
        elif not values.equals(pandas.Index(frame[name])):
            raise InvalidError(f"the frame has both an index and another column named {name!r}")


def _array_of(values: pandas.Series | pandas.Index) -> pyarrow.Array:
    if isinstance(values.dtype, pandas.PeriodDtype):
        raise TypeError("periods have no Arrow type; convert them with to_timestamp() or to text")
    if isinstance(values.dtype, pandas.SparseDtype):
        values = pandas.Series(values).sparse.to_dense()
    array = pyarrow.array(values, from_pandas=True)
    if values.dtype == object and types.is_temporal(array.type):
        return _times_of(values, array)
    return array


def _times_of(values: pandas.Series | pandas.Index, guessed: pyarrow.Array) -> pyarrow.Array:
    """pyarrow takes the type of the first object, and cuts the others to fit."""
    present = values.dropna().tolist()
    kinds = {(isinstance(v, datetime), getattr(v, "tzinfo", None) is None) for v in present}
    if len(kinds) > 1:
        raise TypeError("it mixes dates, times with a zone and times without; make them one kind")
    if not any(getattr(v, "nanosecond", getattr(v, "nanoseconds", 0)) for v in present):
        return guessed
    kind = guessed.type
    finer = pyarrow.timestamp("ns", kind.tz) if types.is_timestamp(kind) else pyarrow.duration("ns")
    return pyarrow.array(values, finer, from_pandas=True)


def from_arrow(table: pyarrow.Table, arrow_dtypes: bool) -> pandas.DataFrame:
    if arrow_dtypes:
        # Not with a types_mapper, which casts each column, and so damages nested lists of nulls.
        arrays = map(pandas.arrays.ArrowExtensionArray, table.columns)
        return pandas.DataFrame(dict(zip(table.column_names, arrays, strict=True)), copy=False)
    for field in table.schema:
        _check_zone(field)
    special = {
        name: array
        for name, column in zip(table.column_names, table.columns, strict=True)
        if (array := _exact_array(column)) is not None
    }
    frame = table.drop_columns(list(special)).to_pandas(integer_object_nulls=True)
    if not special:
        return frame
    return pandas.concat([frame, pandas.DataFrame(special, copy=False)], axis=1)[table.column_names]


def _check_zone(field: pyarrow.Field) -> None:
    """pyarrow's own error says that a package is missing."""
    if types.is_timestamp(field.type) and field.type.tz:
        try:
            pyarrow.scalar(0, field.type).as_py()
        except pyarrow.ArrowException as error:
            raise InvalidError(
                f"column {field.name!r} has the time zone {field.type.tz!r}, which Python does "
                "not know; read it with to_arrow() and cast it"
            ) from error


def _exact_array(column: pyarrow.ChunkedArray) -> Any:
    """None where pyarrow's usual choice holds every value."""
    kind = column.type
    if types.is_integer(kind) and column.null_count:
        name = f"{'Int' if types.is_signed_integer(kind) else 'UInt'}{kind.bit_width}"
        return pandas.api.types.pandas_dtype(name).__from_arrow__(column)
    if types.is_boolean(kind) and column.null_count:
        return pandas.BooleanDtype().__from_arrow__(column)
    if types.is_date(kind):
        ends = compute.min_max(column.cast(pyarrow.date32())).values()
        is_usual = all(end.value in _PYTHON_DAYS for end in ends if end.is_valid)
    elif types.is_nested(kind):
        is_usual = _nests_plainly(kind)
    else:
        is_usual = kind != pyarrow.time64("ns")
    return None if is_usual else pandas.arrays.ArrowExtensionArray(column)


def _nests_plainly(kind: pyarrow.DataType) -> bool:
    """Whether it comes out as arrays and dicts that say the same, and so can go back in."""
    if types.is_nested(kind):
        fields = (kind.field(i) for i in range(kind.num_fields))
        return not types.is_map(kind) and all(_nests_plainly(field.type) for field in fields)
    texts = pyarrow.string(), pyarrow.large_string(), pyarrow.binary(), pyarrow.large_binary()
    tests = types.is_boolean, types.is_signed_integer, types.is_float32, types.is_float64
    return kind in texts or any(test(kind) for test in tests)
