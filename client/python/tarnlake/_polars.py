"""Polars frames in and out, and a scan as a lazy frame. None of it needs pyarrow."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

import polars
from polars.io.plugins import register_io_source

from . import _native
from ._arrow import BatchCapsules, SchemaCapsule, StreamCapsule
from ._errors import InvalidError, TooLargeError, UnsupportedError
from ._polars_filter import condition_of

if TYPE_CHECKING:
    from ._scan import Scan


def to_stream(frame: polars.DataFrame | polars.LazyFrame) -> object:
    for name, dtype in frame.collect_schema().items():
        if dtype == polars.Object:  # whose Arrow form is the objects' addresses
            raise InvalidError(f"column {name!r} holds Python objects; convert them to a dtype")
    return frame.collect_batches() if isinstance(frame, polars.LazyFrame) else frame


def from_stream(stream: object) -> polars.DataFrame:
    schema = _native.stream_schema(stream)
    if not _simplify(schema):
        return polars.DataFrame(StreamCapsule(stream))
    empty = polars.DataFrame(schema=polars.Schema(SchemaCapsule(schema)))
    return polars.concat([empty, *_frames(stream)], rechunk=False)


def lazy_frame(scan: Scan) -> polars.LazyFrame:
    capsule = scan.__arrow_c_schema__()
    _simplify(capsule)
    schema = polars.Schema(SchemaCapsule(capsule))

    def read(
        columns: list[str] | None, predicate: polars.Expr | None, limit: int | None, _: int | None
    ) -> Iterator[polars.DataFrame]:
        # Given both, Polars means the limit to come first.
        where = None if predicate is None or limit is not None else condition_of(predicate, schema)
        for frame in _frames(_narrow(scan, columns, where, limit)._open(True, collect=False)):
            yield frame if predicate is None else frame.filter(predicate)

    return register_io_source(read, schema=schema, is_pure=True)


def _narrow(scan: Scan, columns: list[str] | None, where: str | None, limit: int | None) -> Scan:
    """The condition only saves work, so a scan that cannot take it goes without."""
    try:
        return scan.narrow(columns, where, limit)
    except (TooLargeError, UnsupportedError):
        return scan.narrow(columns, None, limit)


def _frames(stream: object) -> Iterator[polars.DataFrame]:
    while (array := _native.stream_next(stream)) is not None:
        schema = _native.stream_schema(stream)
        _native.schema_simplify(schema, _knows_zone)
        yield polars.DataFrame(BatchCapsules(schema, array))


@functools.lru_cache(maxsize=256)
def _knows_zone(zone: str) -> bool:
    try:
        polars.Series([0], dtype=polars.Datetime("us", "UTC")).dt.convert_time_zone(zone)
    except polars.exceptions.PolarsError:
        return False
    return True


def _simplify(schema: object) -> bool:
    """Polars panics on a zone that it does not know, and warns of an extension type."""

    def knows_zone(zone: str) -> bool:
        if not _knows_zone(zone):
            message = f"Polars has no time zone {zone!r}, so it gets the same instants in UTC"
            warnings.warn(message, stacklevel=5)
        return _knows_zone(zone)

    return _native.schema_simplify(schema, knows_zone)
