"""Arrow batches as PyTorch tensors, on the same memory wherever the layouts agree."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import pyarrow
import torch
from pyarrow import types

from ._errors import InvalidError

Converter: TypeAlias = Callable[[Any], Any]

_INLINE_BYTES = 1 << 19


class Ragged(NamedTuple):
    """Lists of different lengths. Row i is `values[offsets[i]:offsets[i + 1]]`."""

    values: torch.Tensor
    offsets: torch.Tensor

    def rows(self) -> tuple[torch.Tensor, ...]:
        return torch.split(self.values, self.offsets.diff().tolist())

    def padded(self, value: float = 0) -> torch.Tensor:
        """Every row as long as the longest."""
        lengths = self.offsets.diff()
        is_item = torch.arange(int(lengths.max()), device=lengths.device) < lengths[:, None]
        padded = self.values.new_full((*is_item.shape, *self.values.shape[1:]), value)
        padded[is_item] = self.values
        return padded


class _Parcel(dict[Any, Any]):
    """A batch on its way out of a worker, which arrives as a plain dict.

    PyTorch sends each tensor in shared memory of its own, and hands that over through a socket.
    For a small tensor this takes many times longer than to send its bytes.
    """

    def __copy__(self) -> _Parcel:
        return _Parcel(self)

    def __reduce__(self) -> tuple[object, ...]:
        arrays = {}
        for name, value in self.items():
            if type(value) is torch.Tensor:
                with contextlib.suppress(TypeError, RuntimeError):  # NumPy cannot hold it
                    if value.nbytes <= _INLINE_BYTES:
                        arrays[name] = value.numpy()
        return _unwrap, ({**self, **arrays}, list(arrays))


def _unwrap(batch: dict[Any, Any], arrays: list[Any]) -> dict[Any, Any]:
    return batch | {name: torch.from_numpy(batch[name]) for name in arrays}


def for_sending(batch: object) -> object:
    return _Parcel(batch) if type(batch) is dict else batch


def batch_converter(schema: pyarrow.Schema, fill_null: Mapping[str, float]) -> Converter:
    """Makes a function from a record batch to a dict of its columns."""
    if unknown := fill_null.keys() - set(schema.names):
        raise InvalidError(f"fill_null names {min(unknown)!r}, which the scan does not read")
    converters = {f.name: _Column(f.name, fill_null.get(f.name)).converter(f.type) for f in schema}
    return lambda batch: _by_name(converters, batch.columns)


def _by_name(converters: Mapping[str, Converter], arrays: list[Any]) -> dict[str, Any]:
    pairs = zip(converters.items(), arrays, strict=True)
    return {name: convert(array) for (name, convert), array in pairs}


def _is_dense(kind: pyarrow.DataType) -> bool:
    """Whether a column of it makes one tensor."""
    if types.is_fixed_size_list(kind):
        return _is_dense(kind.value_type)
    tests = types.is_boolean, types.is_integer, types.is_floating, types.is_temporal
    return any(test(kind) for test in tests)


class _Column(NamedTuple):
    name: str
    fill: float | None

    def converter(self, kind: pyarrow.DataType) -> Converter:
        if _is_dense(kind):
            return self._dense(kind)
        if (types.is_list(kind) or types.is_large_list(kind)) and _is_dense(kind.value_type):
            return self._ragged(self._dense(kind.value_type))
        if types.is_struct(kind):
            fields = {field.name: self.converter(field.type) for field in kind}
            return lambda array: _by_name(fields, array.flatten())
        texts = pyarrow.string(), pyarrow.large_string(), pyarrow.binary(), pyarrow.large_binary()
        if kind in texts:  # several times faster than to_pylist
            return lambda array: array.to_numpy(zero_copy_only=False).tolist()
        return lambda array: array.to_pylist()

    def _require_fill(self) -> float:
        if self.fill is None:
            raise InvalidError(
                f"column {self.name!r} holds a NULL, which a tensor cannot: leave such rows out "
                f"with `where`, or pass fill_null={{{self.name!r}: 0}}"
            )
        return self.fill

    def _dense(self, kind: pyarrow.DataType) -> Converter:
        if types.is_fixed_size_list(kind):
            return self._matrix(self._dense(kind.value_type), kind.list_size)
        if types.is_temporal(kind):
            ticks = pyarrow.int32() if kind.bit_width == 32 else pyarrow.int64()
            convert_ticks = self._dense(ticks)
            return lambda array: convert_ticks(array.view(ticks))
        is_bool = types.is_boolean(kind)
        fill = self._fill_as(kind)

        def convert(array: Any) -> torch.Tensor:
            if array.null_count:
                self._require_fill()
                array = array.fill_null(fill)
            if is_bool:
                return torch.from_numpy(array.to_numpy(zero_copy_only=False))
            return torch.from_dlpack(array)  # type: ignore[attr-defined]

        return convert

    def _fill_as(self, kind: pyarrow.DataType) -> pyarrow.Scalar:
        try:
            return pyarrow.scalar(self.fill).cast(kind)
        except (pyarrow.ArrowException, OverflowError) as error:
            raise InvalidError(
                f"fill_null gives {self.fill!r} for column {self.name!r}, which holds {kind}"
            ) from error

    def _matrix(self, convert_items: Converter, size: int) -> Converter:
        def convert(array: Any) -> torch.Tensor:
            items: torch.Tensor = convert_items(array.flatten())  # which skips the NULL rows
            rows = items.view(len(array) - array.null_count, size, *items.shape[1:])
            if not array.null_count:
                return rows
            filler = rows.new_full((1, *rows.shape[1:]), self._require_fill())
            is_valid = torch.from_numpy(array.is_valid().to_numpy(zero_copy_only=False))
            return torch.cat([filler, rows])[is_valid.cumsum(0) * is_valid]

        return convert

    def _ragged(self, convert_items: Converter) -> Converter:
        def convert(array: Any) -> Ragged:
            if array.null_count:
                self._require_fill()
            offsets = array.offsets.to_numpy().astype("int64")
            return Ragged(convert_items(array.flatten()), torch.from_numpy(offsets - offsets[0]))

        return convert
