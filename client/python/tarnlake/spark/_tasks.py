"""Tasks: dividing a scan among them, and what one knows of its job."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql.datasource import InputPartition

from .._convert import Converted
from .._lake import Lake, reconnect
from .._scan import Scan

# A Python task costs Spark about as much as 100,000 rows do, so it should have many more.
_TASK_ROWS = 1_000_000
_TASK_BYTES = 32 << 20
_MOST_TASK_BYTES = 128 << 20
_ASSUMED_CORES = 200


class MicroBatch(NamedTuple):
    query: str
    """The id that Spark keeps in the query's checkpoint directory."""
    number: int


def tasks_of(scan: Scan, count: int | None, cores: int | None = None) -> list[InputPartition]:
    """By default, as few whole rounds of the cores as will do, or less for a small scan."""
    if count is None:
        size, cores = scan.size, cores or _ASSUMED_CORES
        rounds = 1 + size.bytes // (cores * _MOST_TASK_BYTES)
        count = min(rounds * cores, 1 + max(size.rows // _TASK_ROWS, size.bytes // _TASK_BYTES))
    return list(map(InputPartition, scan.splits(count)))


def read_split(lake: Lake, task: InputPartition, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    yield from Converted(task.value.through(task_lake(lake)), schema).batches()


def task_lake(lake: Lake) -> Lake:
    """Tasks run side by side, so by default each has the threads that Spark set aside for it."""
    task = TaskContext.get()
    if task is None or lake._settings.threads or os.environ.get("TARN_THREADS"):
        return lake
    return reconnect(lake._settings._replace(threads=task.cpus()))


def micro_batch() -> MicroBatch | None:
    task = TaskContext.get()
    query = task and task.getLocalProperty("sql.streaming.queryId")
    number = task and task.getLocalProperty("streaming.sql.batchId")
    return MicroBatch(query, int(number)) if query and number else None
