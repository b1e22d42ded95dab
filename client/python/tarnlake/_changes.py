from __future__ import annotations

import threading
from collections.abc import Iterator

from . import _native
from ._options import Settings
from ._scan import Scan


class Changes(Scan):
    """What a follower found: the changes after `since`, up to `version`."""

    def __init__(self, handle: _native.Scan, follower: Follower) -> None:
        super().__init__(handle, follower._settings)
        self._cursor = follower._handle
        self._lock = follower._lock
        self._is_claimed = False
        self.since = follower.version
        """None for a snapshot."""

    def acknowledge(self) -> None:
        """Moves the cursor past them now, instead of when the next are asked for."""
        with self._lock:
            _native.follower_acknowledge(self._cursor, self._handle)
            self._is_claimed = True

    def _acknowledge_in(self, transaction: _native.Transaction) -> None:
        with self._lock:
            self._is_claimed = True
            _native.transaction_acknowledge(transaction, self._cursor, self._handle)

    def __repr__(self) -> str:
        start = "a snapshot of" if self.since is None else f"after version {self.since}, up to"
        return f"<tarnlake.Changes: {start} version {self.version}>"


class Follower:
    """Iterates over a table's changes as they are committed. Get one from `Table.follow`.

    Going round a `for` loop acknowledges the last changes, and leaving it does not. Those that
    were given to `Transaction.acknowledge` come again unless that transaction committed.
    """

    def __init__(
        self, handle: _native.Follower, settings: Settings, wait_seconds: float | None
    ) -> None:
        self._handle = handle
        self._settings = settings
        self._wait_seconds = wait_seconds
        self._lock = threading.Lock()  # libtarn lets one thread use a follower at a time

    @property
    def version(self) -> int | None:
        """The last one acknowledged, or None until a snapshot has been."""
        return _native.follower_position(self._handle)

    def poll(self, wait_seconds: float | None = 0) -> Changes | None:
        """The changes after the cursor, or None if none come in time. It acknowledges nothing."""
        wait_ms = -1 if wait_seconds is None else max(round(wait_seconds * 1000), 0)
        with self._lock:
            scan = _native.follower_next(self._handle, wait_ms)
        return None if scan is None else Changes(scan, self)

    def __iter__(self) -> Iterator[Changes]:
        while (changes := self.poll(self._wait_seconds)) is not None:
            yield changes
            if not changes._is_claimed:
                changes.acknowledge()

    def __repr__(self) -> str:
        return f"<tarnlake.Follower at version {self.version}>"
