"""Reads in Spark, against a Python data source that hands over Arrow batches from memory."""

import os
import subprocess
from pathlib import Path

import datasets
import pyarrow as pa
from tarn_daemon import CACHE

TARGET = 1 / 1.2
ROWS = 10_000_000
BATCH_ROWS = 65_536


def cases(bench, count):
    for dataset in datasets.contest, datasets.numeric:
        rows = dataset(count)
        table = bench.new_table(rows.schema)
        table.write(rows)
        yield f"{count:,} {dataset.__name__} rows", table

    base = datasets.contest(count)
    table = bench.new_table(base.schema, key="uuid")
    for rows in base, *datasets.divide(datasets.contest_updates(count), datasets.UPSERTS):
        table.write(rows)
    yield f"{count:,} rows and {datasets.UPSERTS} upserts, merged", table


def as_arrow_file(table, path):
    rows = table.scan().to_arrow().combine_chunks()
    with pa.ipc.new_file(path, rows.schema) as file:
        file.write_table(rows, BATCH_ROWS)
    return path


def run(bench):
    tables, directory = dict(cases(bench, bench.scaled(ROWS))), bench.directory()
    command = [CACHE / "spark/bin/python", Path(__file__).with_name("spark_reader.py")]
    command.append(str(bench.repeats))
    for table in tables.values():
        command += [table.name, as_arrow_file(table, directory / table.name)]

    output = subprocess.check_output(command, env=os.environ | bench.daemon.env, text=True)
    for work, line in zip(tables, output.splitlines(), strict=True):
        ours, theirs = map(float, line.split())
        bench.compare(f"read {work}", ours, "bare Arrow source", theirs, TARGET)
