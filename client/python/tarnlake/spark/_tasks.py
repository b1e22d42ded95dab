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

# A task costs Spark tens of milliseconds. Scans are cut this finely until they have enough tasks.
_TASK_ROWS = 1_000_000
_TASK_BYTES = 32 << 20
_ENOUGH_TASKS = 200
_MOST_TASK_BYTES = 128 << 20


class MicroBatch(NamedTuple):
    query: str
    """The id that Spark keeps in the query's checkpoint directory."""
    number: int


def tasks_of(scan: Scan, count: int | None) -> list[InputPartition]:
    if count is not None:
        return list(map(InputPartition, scan.splits(count)))
    size = scan.size
    count = min(1 + max(size.rows // _TASK_ROWS, size.bytes // _TASK_BYTES), _ENOUGH_TASKS)
    return list(map(InputPartition, scan.splits(count, bytes=_MOST_TASK_BYTES)))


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
