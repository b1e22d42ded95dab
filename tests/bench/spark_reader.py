"""Runs in the environment `spark`: spark_reader.py REPEATS TABLE ARROW_FILE [TABLE ARROW_FILE]...

Prints, for each pair, the best seconds to read every row of the table and of the file.
"""

import os
import sys
import time

import pyarrow as pa
import tarnlake.spark
from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition
from pyspark.sql.pandas.types import from_arrow_schema
from spark_session import spark_session

TASKS = len(os.sched_getaffinity(0))


class Bare(DataSource):
    """The least that a Python source can do: it hands over batches that are mapped in memory."""

    def schema(self):
        return from_arrow_schema(pa.ipc.open_file(self.options["path"]).schema, True)

    def reader(self, schema):
        return BareReader(self.options["path"])


class BareReader(DataSourceReader):
    def __init__(self, path):
        self.path = path

    def partitions(self):
        return [InputPartition(task) for task in range(TASKS)]

    def read(self, partition):
        file = pa.ipc.open_file(pa.memory_map(self.path))
        return map(file.get_batch, range(partition.value, file.num_record_batches, TASKS))


def seconds_to_read(spark, source, path):
    start = time.perf_counter()
    spark.read.format(source).load(path).write.format("noop").mode("append").save()
    return time.perf_counter() - start


def fingerprint(spark, source, path):
    frame = spark.read.format(source).load(path)
    return frame.selectExpr("count(*)", "bit_xor(xxhash64(*))").first()


def main():
    repeats, *names = sys.argv[1:]
    with spark_session(f"local[{TASKS}]") as spark:
        tarnlake.spark.register(spark)
        spark.dataSource.register(Bare)
        for table, file in zip(names[::2], names[1::2]):
            ways = ("tarn", table), ("Bare", file)
            ours, theirs = (fingerprint(spark, *way) for way in ways)
            assert ours == theirs, f"the count and hash of {table} are {ours}, not {theirs}"
            runs = [[seconds_to_read(spark, *way) for way in ways] for _ in range(int(repeats))]
            print(*map(min, zip(*runs)), flush=True)


if __name__ == "__main__":
    main()
