from __future__ import annotations

from typing import TYPE_CHECKING

from . import _native
from ._arrow import ArrowStream, feed, pyarrow_schema
from ._options import DELETE_KEYS, OVERWRITE, WRITE_ROWS, Names, Settings, names, shared_client
from ._reports import CommitInfo, Description, FileInfo, Version, version_of
from ._scan import Scan

if TYPE_CHECKING:
    import pyarrow


class Table:
    """A handle that acts on the table's latest version. Get one from `Lake.table`."""

    def __init__(self, handle: _native.Table, settings: Settings) -> None:
        self._handle = handle
        self._settings = settings

    @property
    def name(self) -> str:
        """`namespace.table`."""
        return _native.table_name(self._handle)

    @property
    def version(self) -> int:
        return _native.table_version(self._handle)

    @property
    def schema(self) -> pyarrow.Schema:
        return pyarrow_schema(self.__arrow_c_schema__())

    def __arrow_c_schema__(self) -> object:
        return _native.table_schema(self._handle)

    def describe(self) -> Description:
        description: Description = _native.table_describe(self._handle)[0]
        return description

    def history(self, limit: int | None = None) -> list[CommitInfo]:
        """Newest first."""
        return [] if limit == 0 else _native.table_history(self._handle, limit or 0)

    def pull(self, after: int, wait_seconds: float = 0) -> list[CommitInfo]:
        """The commits above version `after`, oldest first, waiting for the first if need be."""
        return _native.table_pull(self._handle, after, round(wait_seconds * 1000))

    def files(self, version: int | None = None) -> list[FileInfo]:
        return self.scan(version=version).files()

    def scan(
        self,
        columns: Names | None = None,
        where: str | None = None,
        version: int | None = None,
        *,
        limit: int | None = None,
        prune: bool = True,
    ) -> Scan:
        """Fixes the version and finds its files. `where` is a SQL condition."""
        wanted = None if columns is None else names(columns)
        handle = _native.scan_open(self._handle, wanted, where, version, limit, not prune)
        return Scan(handle, self._settings)

    def write(self, data: ArrowStream, *, message: str | None = None) -> Version:
        """Appends, or upserts if the table has a key, in one commit. Columns match by name."""
        return self._write(data, (WRITE_ROWS, None, False, message))

    def overwrite(
        self,
        data: ArrowStream,
        where: str | None = None,
        *,
        strict: bool = False,
        message: str | None = None,
    ) -> Version:
        """Replaces the rows that pass `where`, or all. Rows of `data` must pass it too."""
        return self._write(data, (OVERWRITE, where, strict, message))

    def delete_keys(self, data: ArrowStream, *, message: str | None = None) -> Version:
        return self._write(data, (DELETE_KEYS, None, False, message))

    def _write(self, data: ArrowStream, options: _native.WriteOptions) -> Version:
        return version_of(feed(data, lambda rows: _native.table_write(self._handle, rows, options)))

    def compact(self) -> Version:
        """Merges each bucket's files, or packs small ones. No version reads differently."""
        return version_of(_native.table_compact(self._handle))

    def rollback(self, version: int, *, strict: bool = False) -> Version:
        """Makes a new version with the rows of an earlier one."""
        return version_of(_native.table_rollback(self._handle, version, strict))

    def __reduce__(self) -> tuple[object, ...]:
        return _reopen, (self._settings, _native.table_id(self._handle))

    def __repr__(self) -> str:
        return f"<tarnlake.Table {self.name!r}>"


def _reopen(settings: Settings, table_id: int) -> Table:
    return Table(_native.table_open_id(shared_client(settings), table_id), settings)


def handle_of(table: Table) -> _native.Table:
    if not isinstance(table, Table):
        raise TypeError(f"expected a table from lake.table(), not {type(table).__name__}")
    return table._handle
