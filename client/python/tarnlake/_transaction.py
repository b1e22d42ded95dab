from __future__ import annotations

import contextlib
import threading
from collections.abc import Mapping
from types import TracebackType

from . import _native
from ._arrow import ArrowStream
from ._changes import Changes
from ._errors import Error
from ._files import feed_table
from ._options import DELETE_KEYS, OVERWRITE, Expression, WriteOptions, assignments
from ._reports import Version, version_of
from ._table import Table, handle_of, name_of


class Transaction:
    """Writes to any number of tables that become visible together.

    A `with` block commits when it ends and aborts if it raises, unless `prepare`, `commit` or
    `abort` was called inside it. Later operations see earlier ones.
    """

    def __init__(self, handle: _native.Transaction) -> None:
        self._handle = handle
        self._lock = threading.Lock()  # libtarn lets one thread use a transaction at a time
        self._decided = False

    @property
    def id(self) -> str:
        return _native.transaction_id(self._handle)

    def write(
        self,
        table: Table,
        data: ArrowStream,
        evolve: bool = False,
        *,
        quarantine: Table | str | None = None,
    ) -> None:
        self._write(table, data, WriteOptions(evolve=evolve, quarantine=name_of(quarantine)))

    def overwrite(
        self,
        table: Table,
        data: ArrowStream,
        where: str | None = None,
        *,
        version: int | None = None,
        strict: bool = False,
        evolve: bool = False,
        quarantine: Table | str | None = None,
    ) -> None:
        options = WriteOptions(OVERWRITE, where, strict, evolve, name_of(quarantine), None, version)
        self._write(table, data, options)

    def delete_keys(self, table: Table, data: ArrowStream) -> None:
        self._write(table, data, WriteOptions(DELETE_KEYS))

    def _write(self, table: Table, data: ArrowStream, options: WriteOptions) -> None:
        target = handle_of(table)

        def write(rows: object) -> None:
            _native.transaction_write(self._handle, target, rows, options)

        with self._lock:
            feed_table(target, data, options, write)

    def update(
        self, table: Table, values: Mapping[str, Expression], where: str, *, strict: bool = False
    ) -> None:
        with self._lock:
            _native.transaction_update(
                self._handle, handle_of(table), assignments(values), where, (strict, None)
            )

    def delete(self, table: Table, where: str, *, strict: bool = False) -> None:
        with self._lock:
            _native.transaction_delete(self._handle, handle_of(table), where, (strict, None))

    def compact(self, table: Table) -> None:
        with self._lock:
            _native.transaction_compact(self._handle, handle_of(table))

    def acknowledge(self, changes: Changes) -> None:
        """Moves a consumer's cursor past its changes if, and only if, this commits."""
        if not isinstance(changes, Changes):
            raise TypeError(f"expected changes from Table.follow(), not {type(changes).__name__}")
        with self._lock:
            changes._acknowledge_in(self._handle)

    def add_input(self, table: Table, version: int) -> None:
        """Says that what this writes was made from that version, for lineage."""
        with self._lock:
            _native.transaction_add_input(self._handle, handle_of(table), version)

    def part_writer(self, table: Table) -> PartWriter:
        """A handle with which other processes, or threads, write parts of this transaction."""
        return PartWriter(table, self.id)

    def add_part(self, receipt: bytes) -> None:
        """Makes a part count, after everything added so far."""
        with self._lock:
            _native.transaction_add_part(self._handle, receipt)

    def prepare(self) -> str:
        """Records the work durably but invisibly, and returns the id that `Lake.commit` takes."""
        with self._lock:
            _native.transaction_prepare(self._handle)
            self._decided = True
        return self.id

    def commit(self) -> None:
        """Can be called again after `UnknownOutcomeError`."""
        with self._lock:
            self._decided = True
            _native.transaction_commit(self._handle)

    def abort(self) -> None:
        with self._lock:
            self._decided = True
            _native.transaction_abort(self._handle)

    def result(self, table: Table) -> Version:
        """What the commit did to one of its tables."""
        with self._lock:
            return version_of(_native.transaction_result(self._handle, handle_of(table)))

    def __enter__(self) -> Transaction:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if self._decided:
            return
        if kind is None:
            self.commit()
            return
        # The block's own exception says more, and nothing is visible either way.
        with contextlib.suppress(Error):
            self.abort()

    def __repr__(self) -> str:
        return f"<tarnlake.Transaction {self.id}>"


class PartWriter:
    """Writes parts of a transaction to one table. It can be pickled to other processes.

    Each call returns a receipt. A part counts only if its receipt reaches
    `Transaction.add_part`, so a task can safely run twice.
    """

    def __init__(self, table: Table, transaction_id: str) -> None:
        self._table = table
        self._transaction_id = transaction_id

    def write(
        self, data: ArrowStream, evolve: bool = False, *, quarantine: Table | str | None = None
    ) -> bytes:
        return self._write(data, WriteOptions(evolve=evolve, quarantine=name_of(quarantine)))

    def overwrite(
        self,
        data: ArrowStream,
        where: str | None = None,
        *,
        version: int | None = None,
        evolve: bool = False,
        quarantine: Table | str | None = None,
    ) -> bytes:
        """Before it adds this part, the transaction overwrites with no rows and the same filter."""
        options = WriteOptions(OVERWRITE, where, False, evolve, name_of(quarantine), None, version)
        return self._write(data, options)

    def delete_keys(self, data: ArrowStream) -> bytes:
        return self._write(data, WriteOptions(DELETE_KEYS))

    def _write(self, data: ArrowStream, options: WriteOptions) -> bytes:
        table = handle_of(self._table)

        def write(rows: object) -> bytes:
            return _native.part_write(table, self._transaction_id, rows, options)

        return feed_table(table, data, options, write)


class Writer:
    """A named writer, whose checkpoint moves in the same commit as its data."""

    def __init__(self, client: _native.Client, name: str) -> None:
        self._client = client
        self._handle = _native.writer_open(client, name)
        self.name = name

    @property
    def checkpoint(self) -> int | None:
        """The last one committed."""
        checkpoint, _ = _native.writer_checkpoint(self._handle)
        return None if checkpoint < 0 else checkpoint

    @property
    def offsets(self) -> bytes:
        """What was committed with the last checkpoint."""
        _, offsets = _native.writer_checkpoint(self._handle)
        return offsets

    def transaction(
        self,
        checkpoint: int,
        offsets: bytes = b"",
        *,
        message: str | None = None,
        id: str | None = None,
    ) -> Transaction:
        """Its commit changes nothing unless `checkpoint` is above the writer's."""
        return Transaction(
            _native.transaction_begin(self._client, message, self._handle, checkpoint, offsets, id)
        )

    def __repr__(self) -> str:
        return f"<tarnlake.Writer {self.name!r}>"
