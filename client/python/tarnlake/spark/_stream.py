"""The streaming source. An offset is a version, and a micro-batch is the changes between two."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql.datasource import DataSourceStreamReader, InputPartition
from pyspark.sql.types import StructType

from .._errors import InvalidError
from .._table import Table
from ._read import Reading
from ._tasks import read_split, tasks_of
from ._types import arrow_schema

Offset: TypeAlias = dict[str, Any]


class StreamReader(DataSourceStreamReader):
    def __init__(self, reading: Reading, schema: StructType) -> None:
        reading.allow("a streaming read", "since", "consumer")
        self._reading = reading
        self._since = reading.since()
        self._inserts_only = not reading.options.flag("changes")
        self._schema = arrow_schema(schema)
        if self._inserts_only:
            self._schema = self._schema.append(pa.field("_change", pa.string()))

    @cached_property
    def _table(self) -> Table:
        return self._reading.lake.table_by_id(self._reading.table_id)

    def initialOffset(self) -> Offset:
        return {"table": self._reading.table_id}

    def latestOffset(self) -> Offset:
        """Spark keeps no initial offset, so the first batch's end must say where it began."""
        return self.initialOffset() | {"version": self._table.version, "since": self._since}

    def partitions(self, start: Offset, end: Offset) -> list[InputPartition]:
        reading = self._reading
        if {start["table"], end["table"]} != {reading.table_id}:
            raise InvalidError(
                f"the checkpoint is of another table than today's {self._table.name}; "
                "start with a new checkpoint directory"
            )
        if start == end:
            return []
        since, until = start.get("version", end["since"]), end["version"]
        if consumer := reading.options.text("consumer"):
            self._table.reset_consumer(consumer, until if since is None else since)
        if since is not None and until < reading.version:
            # A batch that is run again after a restart must have the columns of the new run.
            within = [f"_version <= {until}"]
            scan = reading.changes(since, reading.version, self._schema.names, within)
        else:
            scan = reading.changes(since, until, self._schema.names)
        return tasks_of(scan, reading.options.number("splits", least=1))

    def read(self, partition: InputPartition) -> Iterator[pa.RecordBatch]:
        batches = read_split(self._reading.lake, partition, self._schema)
        return map(self._inserted, batches) if self._inserts_only else batches

    def _inserted(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        if pc.any(pc.not_equal(batch["_change"], "insert")).as_py():
            raise InvalidError(
                f"rows of {self._reading.options.table} were updated or deleted, which a stream "
                'of its rows cannot show; read it with option("changes", True)'
            )
        return batch.drop_columns(["_change"])
