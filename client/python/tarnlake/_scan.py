from __future__ import annotations

from functools import cached_property

from . import _native
from ._arrow import Rows
from ._options import Settings, shared_client
from ._reports import FileInfo


class _ScanRows(Rows):
    _handle: _native.Scan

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


class Scan(_ScanRows):
    """The rows of one version of a table. Get one from `Table.scan`."""

    def __init__(self, handle: _native.Scan, settings: Settings) -> None:
        self._handle = handle
        self._settings = settings

    def splits(self) -> list[Split]:
        """The same rows, in order, in pieces that can be pickled to other processes."""
        settings = self._settings._replace(url=None, token=None)
        count = _native.scan_split_count(self._handle)
        return [Split(_native.scan_split(self._handle, i), settings) for i in range(count)]

    def __repr__(self) -> str:
        return f"<tarnlake.Scan of version {self.version}>"


class Split(_ScanRows):
    """A piece of a scan. Reading it needs the storage, but neither the daemon nor a token."""

    def __init__(self, plan: bytes, settings: Settings) -> None:
        self._plan = plan
        self._settings = settings

    @cached_property
    def _handle(self) -> _native.Scan:  # type: ignore[override]
        return _native.scan_open_split(shared_client(self._settings), self._plan)

    def __reduce__(self) -> tuple[object, ...]:
        return Split, (self._plan, self._settings)
