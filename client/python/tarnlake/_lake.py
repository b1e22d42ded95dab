from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

from . import _native, _options
from ._arrow import ArrowSchema, ArrowStream, Rows, feed, schema_of
from ._options import DateOrder, Format, Names, Settings, character, choice, names, pairs
from ._reports import NamespaceInfo, TableInfo
from ._table import Table, handle_of
from ._transaction import Transaction, Writer

Path: TypeAlias = str | os.PathLike[str]


def connect(
    url: str | None = None,
    token: str | None = None,
    *,
    threads: int | None = None,
    memory_bytes: int | None = None,
    retry_seconds: float | None = None,
) -> Lake:
    """A client of the daemon at `url`, at $TARN_URL, or else of the local one.

    `threads` and `memory_bytes` bound each operation. `retry_seconds` is how long a call waits
    for a daemon that has gone away. The daemon is first contacted when it is needed.
    """
    retry_ms = 0 if retry_seconds is None else round(retry_seconds * 1000) or 1
    settings = Settings(url, token, threads or 0, memory_bytes or 0, retry_ms)
    return Lake(_native.connect(*settings), settings)


class FileRows(Rows):
    """The rows of CSV, JSON or Parquet files. Get them from `Lake.read_files`."""

    def __init__(self, open_files: Callable[[bool, bool], object]) -> None:
        self._open_files = open_files

    def _open(self, string_views: bool, collect: bool) -> object:
        return self._open_files(False, string_views)

    def __arrow_c_schema__(self) -> object:
        """Inferred from every row, so that a table made from it takes them all."""
        return _native.stream_schema(self._open_files(True, False))


class Lake:
    """A catalog's namespaces and tables. Get one from `connect`."""

    def __init__(self, handle: _native.Client, settings: Settings) -> None:
        self._handle = handle
        self._settings = settings

    @property
    def postgres_url(self) -> str:
        """The catalog's database, for psql."""
        return _native.postgres_url(self._handle)

    def create_namespace(self, name: str) -> None:
        _native.namespace_create(self._handle, name)

    def drop_namespace(self, name: str) -> None:
        """Only an empty one."""
        _native.namespace_drop(self._handle, name)

    def namespaces(self) -> list[NamespaceInfo]:
        return _native.namespace_list(self._handle)

    def create_table(
        self,
        name: str,
        schema: str | ArrowSchema | ArrowStream,
        key: Names | None = None,
        partition_by: Names | None = None,
        buckets: int | None = None,
        merge: Mapping[str, str] | None = None,
        sequence: str | None = None,
        properties: Mapping[str, object] | None = None,
    ) -> Table:
        """`schema` is text such as "id int64, name string", an Arrow schema, or rows with one."""
        handle = _native.table_create(
            self._handle,
            name,
            schema_of(schema),
            names(key),
            names(partition_by),
            buckets or 0,
            pairs(merge),
            sequence,
            pairs(properties),
        )
        return Table(handle, self._settings)

    def table(self, name: str) -> Table:
        """`name` is "table" or "namespace.table"."""
        return Table(_native.table_open(self._handle, name), self._settings)

    def tables(self, namespace: str | None = None) -> list[TableInfo]:
        return _native.table_list(self._handle, namespace)

    def drop_table(self, name: str) -> None:
        _native.table_drop(self._handle, name)

    def snapshot(self, tables: Iterable[Table | str]) -> list[int]:
        """The versions of the tables, in the order given, at one instant."""
        handles = (handle_of(self.table(t) if isinstance(t, str) else t) for t in tables)
        return _native.snapshot(self._handle, tuple(handles))

    def transaction(self, *, message: str | None = None) -> Transaction:
        return Transaction(_native.transaction_begin(self._handle, message, None, 0, b""))

    def commit(self, transaction_id: str) -> dict[str, int]:
        """Commits a prepared transaction, and gives each table's version. It can be repeated."""
        rows = _native.commit(self._handle, transaction_id)
        return {row["table"]: row["version"] for row in rows}

    def abort(self, transaction_id: str) -> None:
        _native.abort(self._handle, transaction_id)

    def writer(self, name: str) -> Writer:
        """Opens a named writer. Commits of its older instance now raise `ConflictError`."""
        return Writer(self._handle, name)

    def read_files(
        self,
        paths: Path | Iterable[Path],
        table: Table | None = None,
        *,
        keys_only: bool = False,
        format: Format | None = None,
        encoding: str | None = None,
        skip: int | None = None,
        delimiter: str | None = None,
        header: bool = True,
        quotes: bool = True,
        keep_empty_rows: bool = False,
        null: str | None = None,
        decimal_comma: bool = False,
        thousands: str | None = None,
        date_order: DateOrder | None = None,
    ) -> FileRows:
        """The rows of files, directories or s3:// URLs, as the types of `table` or as inferred."""
        each = [paths] if isinstance(paths, str | os.PathLike) else paths
        text = (
            encoding,
            -1 if skip is None else skip,
            character("delimiter", delimiter),
            not header,
            not quotes,
            keep_empty_rows,
            null,
            decimal_comma,
            character("thousands", thousands),
            choice("date_order", date_order, _options.DATE_ORDERS),
        )
        open_files = functools.partial(
            _native.file_read,
            self._handle,
            tuple(os.fspath(path) for path in each),
            choice("format", format, _options.FORMATS),
            None if table is None else handle_of(table),
            _options.DELETE_KEYS if keys_only else _options.WRITE_ROWS,
            text,
        )
        return FileRows(open_files)

    def write_file(self, data: ArrowStream, path: Path, *, format: Format | None = None) -> None:
        """The file appears whole or not at all. Its format is by default its extension's."""
        number = choice("format", format, _options.FORMATS)
        feed(data, lambda rows: _native.file_write(self._handle, rows, os.fspath(path), number))

    def __reduce__(self) -> tuple[object, ...]:
        return _reconnect, (self._settings,)

    def __repr__(self) -> str:
        return "<tarnlake.Lake>"


def _reconnect(settings: Settings) -> Lake:
    return Lake(_options.shared_client(settings), settings)
