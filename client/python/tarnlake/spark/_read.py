"""Batch reads: the driver plans a scan, and each task reads one split."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql.datasource import DataSourceReader, Filter, InputPartition
from pyspark.sql.types import StructType

from .. import _sql
from .._errors import InvalidError
from .._lake import Lake
from .._scan import Scan
from ._filters import condition_of
from ._options import Options
from ._pushdown import cluster_cores
from ._tasks import read_split, tasks_of
from ._types import arrow_schema


@dataclass(frozen=True)
class Reading:
    """One `load()`. It holds no handle, so an executor can unpickle it without the daemon."""

    lake: Lake
    options: Options
    table_id: int
    version: int

    @staticmethod
    def pin(lake: Lake, options: Options) -> Reading:
        table = lake.table(options.table)
        version = table.version_at(
            options.text("as_of"), tag=options.text("tag"), version=options.number("version")
        )
        return Reading(lake, options, table.id, version)

    def allow(self, what: str, *names: str) -> None:
        raw = ("raw",) if self.options.flag("changes") else ()
        self.options.allow(what, *names, "columns", "where", "splits", "changes", *raw)

    def schema(self, columns: list[str] | None) -> pa.Schema:
        """It also checks the option `where`."""
        if self.options.flag("changes"):
            return self.changes(self.version, self.version, columns).schema
        return self.rows(columns, [] if "where" in self.options else ["FALSE"]).schema

    def rows(self, columns: list[str] | None, conditions: Iterable[str]) -> Scan:
        table = self.lake.table_by_id(self.table_id)
        return table.scan(columns, self._where(conditions), self.version)

    def changes(
        self,
        since: int | None,
        until: int,
        columns: list[str] | None,
        conditions: Iterable[str] = (),
    ) -> Scan:
        table = self.lake.table_by_id(self.table_id)
        raw = self.options.flag("raw")
        return table.changes(since, until, raw=raw, columns=columns, where=self._where(conditions))

    def since(self) -> int | None:
        if self.options.text("since") == "latest":
            return self.version
        since = self.options.number("since", least=-1)
        if since is not None and since > self.version:
            raise InvalidError(f"since is {since}, which is after version {self.version}")
        return since

    def _where(self, conditions: Iterable[str]) -> str | None:
        given = self.options.text("where")
        if not (terms := list(conditions)):
            return given
        return _sql.all_of(terms if given is None else [f"({given})", *terms])


class Reader(DataSourceReader):
    def __init__(self, reading: Reading, schema: StructType) -> None:
        since = ("since",) if reading.options.flag("changes") else ()
        reading.allow("a read", "version", "as_of", "tag", *since)
        self._reading = reading
        self._schema = schema
        self._conditions: list[str] = []

    def partitions(self) -> list[InputPartition]:
        reading, columns = self._reading, self._schema.names
        if reading.options.flag("changes"):
            scan = reading.changes(reading.since(), reading.version, columns, self._conditions)
        else:
            scan = reading.rows(columns, self._conditions)
        return tasks_of(
            scan, reading.options.number("splits", least=1), cluster_cores(self._schema)
        )

    def read(self, partition: InputPartition | None) -> Iterator[pa.RecordBatch]:
        if partition is not None:  # as Spark passes for a scan with no splits
            yield from read_split(self._reading.lake, partition, arrow_schema(self._schema))


class FilteringReader(Reader):
    """Only for a scan that shares its reader with no other: Pushdown.java says why."""

    def pushFilters(self, filters: list[Filter]) -> Iterator[Filter]:
        stored = self._reading.schema(self._schema.names)
        for filter in filters:
            if condition := condition_of(filter, stored, self._schema):
                self._conditions.append(condition)
            else:
                yield filter
