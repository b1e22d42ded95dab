"""Writes: each task prepares a part, and the driver commits the parts of those that count."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql.datasource import (
    DataSourceArrowWriter,
    DataSourceStreamArrowWriter,
    WriterCommitMessage,
)
from pyspark.sql.types import StructType

from .._errors import ExistsError, InvalidError, NotFoundError
from .._lake import Lake
from .._table import Table
from .._transaction import PartWriter, Transaction
from ._options import Options
from ._tasks import MicroBatch, micro_batch, task_lake
from ._types import arrow_schema

_MARKERS = ("_change", "_version", "_absent")
_FLAGS = ("delete", "evolve", "strict")
_DEFINITION = ("key", "partition_by", "buckets", "merge", "sequence")


@dataclass(frozen=True)
class Job:
    """What all tasks of a write agree on."""

    transaction_id: str
    table_id: int
    replaced_version: int | None


@dataclass(frozen=True)
class Part(WriterCommitMessage):
    """It carries the job, since a stream's commit runs in a writer that is made anew."""

    job: Job
    batch: MicroBatch | None
    receipt: bytes | None


Messages = list[WriterCommitMessage | None]


class _Writer:
    def __init__(
        self, lake: Lake, options: Options, schema: StructType, overwrite: bool, *more: str
    ) -> None:
        by_mode = ("where", "strict") if overwrite else ("delete",)
        options.allow(
            "an overwrite" if overwrite else "an append",
            *(*by_mode, "evolve", "quarantine", "message", *more, *_DEFINITION),
        )
        self._lake = lake
        self._options = options
        self._schema = arrow_schema(schema)
        self._deletes, self._evolves, self._is_strict = map(options.flag, _FLAGS)
        table = _open_or_create(lake, options, self._schema)
        version = table.version_at(version=options.number("version")) if overwrite else None
        self._job = Job(lake.transaction().id, table.id, version)

    def write(self, iterator: Iterator[pa.RecordBatch]) -> Part:
        if (first := next(iterator, None)) is None:
            return Part(self._job, micro_batch(), None)
        rows = pa.RecordBatchReader.from_batches(first.schema, itertools.chain([first], iterator))
        return Part(self._job, micro_batch(), self._write_part(rows))

    def _write_part(self, rows: pa.RecordBatchReader) -> bytes:
        job, options = self._job, self._options
        parts = PartWriter(task_lake(self._lake).table_by_id(job.table_id), job.transaction_id)
        quarantine = options.text("quarantine")
        if self._deletes:
            return parts.delete_keys(rows)
        if job.replaced_version is None:
            return parts.write(rows, self._evolves, quarantine=quarantine)
        return parts.overwrite(
            rows,
            options.text("where"),
            version=job.replaced_version,
            evolve=self._evolves,
            quarantine=quarantine,
        )

    def _commit(self, transaction: Transaction, parts: list[Part]) -> None:
        job = parts[0].job
        with transaction:
            if job.replaced_version is not None:
                transaction.overwrite(
                    self._lake.table_by_id(job.table_id),
                    self._schema.empty_table(),
                    self._options.text("where"),
                    version=job.replaced_version,
                    strict=self._is_strict,
                    evolve=self._evolves,
                )
            for part in parts:
                if part.receipt is not None:
                    transaction.add_part(part.receipt)

    def _begin_batch(self, part: Part, name: str) -> Transaction:
        """A new checkpoint directory has a new query id, so its batches are never replays."""
        if part.batch is None:
            raise InvalidError("outside foreachBatch, the option writer needs a checkpoint")
        query, number = part.batch
        writer = self._lake.writer(f"spark-{query}{name}")
        table = str(part.job.table_id).encode()
        if writer.checkpoint is not None and writer.offsets != table:
            raise InvalidError(
                f"query {query} has written to another table than today's {self._options.table}; "
                "start with a new checkpoint directory"
            )
        # Spark repeats only its last batch. Skipping an earlier one would lose new rows.
        if writer.checkpoint is not None and number < writer.checkpoint:
            raise InvalidError(
                f"query {query} has committed batch {writer.checkpoint}, but is now at {number}: "
                "its checkpoint directory was restored or partly deleted; start with a new one"
            )
        message = self._options.text("message") or f"batch {number} of Spark query {query}"
        return writer.transaction(number, table, message=message, id=part.job.transaction_id)


class BatchWriter(_Writer, DataSourceArrowWriter):
    def __init__(self, lake: Lake, options: Options, schema: StructType, overwrite: bool) -> None:
        if "checkpoint" in options and "writer" not in options:
            raise InvalidError("the option checkpoint needs a writer")
        self._checkpoint = options.number("checkpoint")
        version = ("version",) if overwrite else ()
        super().__init__(lake, options, schema, overwrite, *version, "writer", "checkpoint")

    def commit(self, messages: Messages) -> None:
        parts = _parts_of(messages)
        self._commit(self._begin(parts[0]), parts)

    def _begin(self, part: Part) -> Transaction:
        name, message = self._options.text("writer"), self._options.text("message")
        id = part.job.transaction_id
        if name is None:
            return self._lake.transaction(message=message, id=id)
        if self._checkpoint is None:
            return self._begin_batch(part, f"-{name}")
        return self._lake.writer(name).transaction(self._checkpoint, message=message, id=id)

    def abort(self, messages: Messages) -> None:
        self._lake.abort(self._job.transaction_id)


class StreamWriter(_Writer, DataSourceStreamArrowWriter):
    def commit(self, messages: Messages, batchId: int) -> None:
        parts = _parts_of(messages)
        self._commit(self._begin_batch(parts[0], ""), parts)

    def abort(self, messages: Messages, batchId: int) -> None:
        if parts := _parts_of(messages):
            self._lake.abort(parts[0].job.transaction_id)


def _parts_of(messages: Messages) -> list[Part]:
    """Spark runs one task even for no rows. Only a task that failed has no message."""
    return [message for message in messages if isinstance(message, Part)]


def _open_or_create(lake: Lake, options: Options, schema: pa.Schema) -> Table:
    try:
        table = lake.table(options.table)
    except NotFoundError:
        if options.flag("delete"):
            raise
        with contextlib.suppress(ExistsError):
            return lake.create_table(
                options.table,
                pa.schema(field for field in schema if field.name not in _MARKERS),
                key=options.columns("key"),
                partition_by=options.items("partition_by"),
                buckets=options.number("buckets", least=1),
                merge=options.pairs("merge"),
                sequence=options.text("sequence"),
            )
        table = lake.table(options.table)
    _check_merging(table, options)
    return table


def _check_merging(table: Table, options: Options) -> None:
    """Rows that were meant to be merged in one way must not land in a table that does otherwise."""
    asked: dict[str, object] = {
        "key": options.columns("key"),
        "sequence": options.text("sequence"),
        **{f"merge of {column.lower()}": way for column, way in options.pairs("merge").items()},
    }
    if not any(asked.values()):
        return
    description = table.describe()
    found: dict[str, object] = {
        "key": description["key"],
        "sequence": description["sequence"],
        **{
            f"merge of {column['name'].lower()}": column["merge"]
            for column in description["columns"]
        },
    }
    for what, value in asked.items():
        if value and str(found.get(what)).lower() != str(value).lower():
            raise InvalidError(f"{table.name} exists, and its {what} is not {value}")
