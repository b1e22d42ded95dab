from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from . import _native
from ._arrow import ArrowStream, Rows, feed
from ._options import WriteOptions

T = TypeVar("T")


class FileRows(Rows):
    """The rows of CSV, JSON or Parquet files. Get them from `Lake.read_files`."""

    def __init__(
        self,
        open_files: Callable[[_native.Table | None, WriteOptions, bool, bool], object],
        table: _native.Table | None,
    ) -> None:
        self._open_files = open_files
        self._table = table

    def _open(self, string_views: bool, collect: bool) -> object:
        return self._open_files(self._table, WriteOptions(), False, string_views)

    def __arrow_c_schema__(self) -> object:
        """Inferred from every row, so that a table made from it takes them all."""
        return _native.stream_schema(self._open_files(self._table, WriteOptions(), True, False))


def feed_table(
    table: _native.Table, data: ArrowStream, options: WriteOptions, write: Callable[[object], T]
) -> T:
    """As `feed`, but files are read as the table's types and as the write needs."""
    if isinstance(data, FileRows):
        return write(data._open_files(table, options, False, False))
    return feed(data, write)
