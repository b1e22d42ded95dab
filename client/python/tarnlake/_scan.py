from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from . import _native
from ._arrow import Rows
from ._options import Names, Settings, names, shared_client
from ._reports import FileInfo

if TYPE_CHECKING:
    import duckdb
    import polars

    from ._lake import Lake


class Size(NamedTuple):
    """What the catalog knows of a scan or a split, with no file read."""

    rows: int
    """Before they are merged and filtered."""
    bytes: int
    """Of the files, in every column."""
    is_exact: bool
    """A read gives just that many rows."""


class _ScanRows(Rows):
    _handle: _native.Scan
    _settings: Settings

    def _open(self, string_views: bool, collect: bool) -> object:
        return _native.scan_read(self._handle, string_views, collect)

    def __arrow_c_schema__(self) -> object:
        return _native.scan_schema(self._handle)

    @property
    def version(self) -> int:
        return _native.scan_version(self._handle)

    def files(self) -> list[FileInfo]:
        """The files that are left after pruning, in merge order."""
        return _native.scan_files(self._handle)

    def count(self) -> int:
        """The number of rows. At most, it reads the keys and the filter's columns."""
        return _native.scan_count(self._handle)

    def narrow(
        self, columns: Names | None = None, where: str | None = None, limit: int | None = None
    ) -> Scan:
        """Less of the same version: some of these columns, in the rows that also pass `where`."""
        wanted = None if columns is None else names(columns)
        return Scan(_native.scan_narrow(self._handle, wanted, where, limit), self._settings)


class Scan(_ScanRows):
    """The rows of one version of a table. Get one from `Table.scan`."""

    def __init__(self, handle: _native.Scan, settings: Settings) -> None:
        self._handle = handle
        self._settings = settings

    @property
    def size(self) -> Size:
        return Size(*_native.scan_size(self._handle))

    def to_polars_lazy(self) -> polars.LazyFrame:
        """Each query on it reads only the columns and rows that it needs, from this version."""
        from . import _polars

        return _polars.lazy_frame(self)

    def to_duckdb(
        self, connection: duckdb.DuckDBPyConnection | None = None
    ) -> duckdb.DuckDBPyRelation:
        """A lazy relation. Each query on it reads only the columns and rows that it needs."""
        from . import _duckdb

        return _duckdb.relation(self, connection)

    def splits(self, count: int | None = None, *, bytes: int | None = None) -> list[Split]:
        """The same rows, in order, in pieces that can be pickled to other processes.

        It aims at `count` of them, or at `bytes` of the files in each, whichever makes more.
        """
        settings = self._settings._replace(url=None, token=None)
        scan = _native.scan_divide(self._handle, count or 0, bytes or 0)
        return [
            Split(_native.scan_split(scan, i), settings, Size(*_native.scan_split_size(scan, i)))
            for i in range(_native.scan_split_count(scan))
        ]

    def __repr__(self) -> str:
        return f"<tarnlake.Scan of version {self.version}>"


class Split(_ScanRows):
    """A piece of a scan. Reading it needs the storage, and a token only to borrow S3 keys."""

    def __init__(self, plan: bytes, settings: Settings, size: Size) -> None:
        self._plan = plan
        self._settings = settings
        self.size = size

    @cached_property
    def _handle(self) -> _native.Scan:  # type: ignore[override]
        return _native.scan_open_split(shared_client(self._settings), self._plan)

    def through(self, lake: Lake) -> Split:
        """The same split with a lake's address, token and budgets, for its lease and S3 keys."""
        return Split(self._plan, lake._settings, self.size)

    def __reduce__(self) -> tuple[object, ...]:
        return Split, (self._plan, self._settings, self.size)
