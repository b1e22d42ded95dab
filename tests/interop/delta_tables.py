"""Run by delta-rs's own Python: writes Delta tables, and what delta-rs reads from each version.

`delta_tables.py DIRECTORY` makes DIRECTORY/NAME, and DIRECTORY/NAME.VERSION.arrow beside it.
"""

import datetime as dt
import decimal
import os
import random
import sys
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

ODD = ["A/A", "B B", "x:y", "x%3Ay", "a,b=c", "a+b", "/x/", "é", "NULL", "00501", " ", "#?", None]


def record(path, rows=None):
    table = DeltaTable(path)
    rows = table.to_pyarrow_table() if rows is None else rows
    with pa.ipc.new_file(f"{path}.{table.version()}.arrow", rows.schema) as file:
        file.write(rows)


def history(path, seed, partition_by):
    source = random.Random(seed)
    extra = []

    def rows():
        ids = [source.randrange(100) for _ in range(20)]
        columns = {
            "id": ids,
            "part": pa.array([source.choice(["a", "b c", None]) for _ in ids], pa.string()),
            "at": pa.array([i * 10**13 for i in ids], pa.timestamp("us", "UTC")),
            "nest": [{"tags": [str(i)] * (i % 3), "x": i / 2} for i in ids],
        }
        return pa.table(columns | {name: ids for name in extra})

    def write(mode, **options):
        write_deltalake(path, rows(), mode=mode, partition_by=partition_by, **options)

    def add_column():
        extra.append(f"c{len(extra)}")
        write("append", schema_mode="merge", engine="rust")

    def drop_columns():
        extra.clear()
        write("overwrite", schema_mode="overwrite", engine="rust")

    steps = [
        lambda: write("append"),
        lambda: write("append", engine="rust"),
        lambda: write("overwrite"),
        lambda: DeltaTable(path).delete(f"id < {source.randrange(40)}"),
        lambda: DeltaTable(path).update({"id": "id + 100"}, predicate="id > 80"),
        lambda: DeltaTable(path).optimize.compact(),
        lambda: DeltaTable(path).create_checkpoint(),
        add_column,
        drop_columns,
    ]
    write("append")
    record(path)
    for step in source.sample(steps * 2, 2 * len(steps)):
        step()
        record(path)


def cleaned(path):
    settings = {"delta.logRetentionDuration": "interval 0 seconds"}
    for i in range(6):
        rows = pa.table({"id": [i, i + 10], "part": [i % 2, None]})
        write_deltalake(path, rows, mode="append", partition_by=["part"], configuration=settings)
        if i == 3:
            DeltaTable(path).delete("id = 11")
            DeltaTable(path).create_checkpoint()
            DeltaTable(path).cleanup_metadata()
    assert not (path / f"_delta_log/{0:020}.json").exists()
    record(path)


def odd_partitions(path, engine):
    rows = pa.table({"id": range(len(ODD)), "part": ODD})
    write_deltalake(path, rows, partition_by=["part"], engine=engine)
    record(path)


def typed_partitions(path):
    moment = dt.datetime(2024, 2, 29, 1, 2, 3, 400)
    parts = {
        "day": [moment.date(), None],
        "at": pa.array([moment, None], pa.timestamp("us", "UTC")),
        "local": pa.array([moment, None], pa.timestamp("us")),
        "flag": [True, None],
        "small": pa.array([-5, None], pa.int8()),
        "real": [1.5, None],
    }
    others = {"price": [decimal.Decimal("-1.25"), None], "raw": [b"\0\xff", None]}
    rows = pa.table(others | parts)
    # Compared with what was written: delta-rs 0.18.2 reads its first file's partition as nulls.
    write_deltalake(path, rows, partition_by=list(parts))
    record(path, rows)
    write_deltalake(path, rows, mode="append", engine="rust")
    record(path, pa.concat_tables([rows, rows]))


def constrained(path):
    schema = pa.schema([pa.field("id", pa.int64(), nullable=False)])
    write_deltalake(path, pa.table({"id": [1, 2]}, schema))
    DeltaTable(path).alter.add_constraint({"positive": "id > 0"})
    record(path)


def main(directory):
    history(directory / "plain", 1, None)
    history(directory / "partitioned", 2, ["part"])
    cleaned(directory / "cleaned")
    odd_partitions(directory / "odd_pyarrow", "pyarrow")
    odd_partitions(directory / "odd_rust", "rust")
    typed_partitions(directory / "typed")
    constrained(directory / "constrained")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
    os._exit(0)  # delta-rs's threads can abort the interpreter as it shuts down
