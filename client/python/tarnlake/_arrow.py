"""Rows in and out through Arrow's PyCapsule interface. Each library is imported when it is used."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from . import _native
from ._errors import Error

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

T = TypeVar("T")


class ArrowStream(Protocol):
    """Such as a pyarrow table or reader, a Polars or pandas frame, or a DuckDB relation."""

    def __arrow_c_stream__(self) -> object: ...


class ArrowSchema(Protocol):
    def __arrow_c_schema__(self) -> object: ...


def _is_a(data: object, module: str, kind: str) -> bool:
    """Imports nothing: if the module is not loaded, nothing is of its kinds."""
    return isinstance(data, getattr(sys.modules.get(module), kind, ()))


def _adapted(data: Any, schema_only: bool = False) -> Any:
    """What has no Arrow stream, or one that would lose values, as something that has."""
    if _is_a(data, "pandas", "DataFrame"):
        from . import _pandas

        return _pandas.to_arrow(data)
    if _is_a(data, "polars", "DataFrame") or _is_a(data, "polars", "LazyFrame"):
        from . import _polars

        return _polars.to_stream(data.clear() if schema_only else data)
    if _is_a(data, "pyarrow.dataset", "Dataset"):
        data = data.scanner()
    if _is_a(data, "pyarrow.dataset", "Scanner"):
        return data.projected_schema if schema_only else data.to_reader()
    return data


def _stream_of(data: ArrowStream) -> object:
    data = _adapted(data)
    if not hasattr(data, "__arrow_c_stream__"):
        raise TypeError(
            "expected rows with __arrow_c_stream__, such as a pyarrow table or a Polars or pandas "
            f"data frame, not {type(data).__name__}"
        )
    return data.__arrow_c_stream__()


def feed(data: ArrowStream, consume: Callable[[object], T]) -> T:
    """Calls `consume` with the rows' stream.

    Arrow's C interface reduces an exception to text. A pyarrow reader may run Python code, so its
    exception is caught on the way: Ctrl-C must stay a KeyboardInterrupt.
    """
    arrow = sys.modules.get("pyarrow")
    if arrow is None or not isinstance(data, arrow.RecordBatchReader):
        return consume(_stream_of(data))
    raised: list[BaseException] = []

    def relay(reader: pyarrow.RecordBatchReader) -> Iterator[pyarrow.RecordBatch]:
        try:
            yield from reader
        except (Exception, KeyboardInterrupt, SystemExit) as error:
            raised.append(error)
            raise

    try:
        return consume(_stream_of(arrow.RecordBatchReader.from_batches(data.schema, relay(data))))
    except Error as error:
        if not raised:
            raise
        if isinstance(raised[0], Exception):
            raise error from raised[0]
        raise raised[0] from None


def schema_of(schema: str | ArrowSchema | ArrowStream) -> object:
    if isinstance(schema, str):
        return _native.schema_parse(schema)
    schema = _adapted(schema, schema_only=True)
    if hasattr(schema, "__arrow_c_schema__"):
        return schema.__arrow_c_schema__()
    if hasattr(schema, "__arrow_c_stream__"):
        return _native.stream_schema(_stream_of(schema))
    raise TypeError(
        "expected a schema: text such as 'id int64, name string', an Arrow schema or a table, "
        f"not {type(schema).__name__}"
    )


def type_text(type: str | ArrowSchema) -> str:
    if isinstance(type, str):
        return type
    if not hasattr(type, "__arrow_c_schema__"):
        raise TypeError(f"expected a type: text such as 'int64', or an Arrow type, not {type!r}")
    return _native.type_format(type.__arrow_c_schema__())


class SchemaCapsule:
    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __arrow_c_schema__(self) -> object:
        return self._capsule


class BatchCapsules:
    def __init__(self, schema: object, array: object) -> None:
        self._capsules = (schema, array)

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._capsules


class StreamCapsule:
    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._capsule


def pyarrow_schema(capsule: object) -> pyarrow.Schema:
    import pyarrow

    return pyarrow.schema(SchemaCapsule(capsule))


def pyarrow_batches(stream: object, schema: pyarrow.Schema) -> Iterator[pyarrow.RecordBatch]:
    """A failure is raised as Tarn's, which it would not be if pyarrow read the stream."""
    import pyarrow

    while (array := _native.stream_next(stream)) is not None:
        # The way in by capsules would convert the schema again for every batch.
        yield pyarrow.RecordBatch._import_from_c(_native.array_address(array), schema)


class Rows(ABC):
    """Rows that can be read any number of times, by any library that takes an Arrow stream."""

    @abstractmethod
    def _open(self, string_views: bool, collect: bool) -> object: ...

    @abstractmethod
    def __arrow_c_schema__(self) -> object: ...

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._open(string_views=False, collect=False)

    def _collect(self, string_views: bool) -> object:
        stream = self._open(string_views, collect=True)
        _native.stream_collect(stream)
        return stream

    @property
    def schema(self) -> pyarrow.Schema:
        return pyarrow_schema(self.__arrow_c_schema__())

    def to_arrow(self, *, string_views: bool = False) -> pyarrow.Table:
        """With `string_views`, text and binary come as views, which saves a copy."""
        import pyarrow

        stream = StreamCapsule(self._collect(string_views))
        return pyarrow.RecordBatchReader.from_stream(stream).read_all()

    def to_polars(self) -> polars.DataFrame:
        from . import _polars

        return _polars.from_stream(self._collect(string_views=True))

    def to_pandas(self, *, arrow_dtypes: bool = False) -> pandas.DataFrame:
        """With `arrow_dtypes`, every column has a `pandas.ArrowDtype`, and nothing is copied."""
        from . import _pandas

        return _pandas.from_arrow(self.to_arrow(), arrow_dtypes)

    def batches(self, *, string_views: bool = False) -> pyarrow.RecordBatchReader:
        """An iterator of record batches that keeps to the memory budget."""
        import pyarrow

        stream = self._open(string_views, collect=False)
        schema = pyarrow_schema(_native.stream_schema(stream))
        return pyarrow.RecordBatchReader.from_batches(schema, pyarrow_batches(stream, schema))
