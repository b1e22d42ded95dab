"""UPDATE and DELETE of 1% of 10M rows, beside delta-rs 0.18.2. Each loads them in one write."""

import itertools
import json
import os
import subprocess
from pathlib import Path

import datasets
import numpy as np
import polars as pl
import pyarrow as pa
from checks import assert_same_rows, fingerprint
from harness import Timing
from tarn_daemon import CACHE

ROWS = 10_000_000
PEER_SECONDS = 300
ASSIGNMENTS = {"requests": "requests + 1", "city": "'Atlantis'"}


def statements(rows):
    first = rows // 3
    filters = {
        "scattered": "requests < 100",
        "clustered": f"id >= {first} AND id < {first + rows // 100}",
    }
    return {
        f"{verb} 1%, {spread}": (assignments, where)
        for verb, assignments in (("UPDATE", ASSIGNMENTS), ("DELETE", None))
        for spread, where in filters.items()
    }


def in_one_delta_table(bench, data, asked):
    """A time and the table's files for each statement."""
    directory = bench.directory()
    with pa.ipc.new_file(directory / "rows.arrow", data.schema) as file:
        file.write(data)
    command = [CACHE / "delta/bin/python", Path(__file__).with_name("updater.py")]
    arguments = [directory / "rows.arrow", directory, str(bench.repeats), json.dumps(asked)]
    # Each of its updates logs an error about a change feed, which these tables do not have.
    output = subprocess.check_output(
        [*command, *arguments], env=os.environ | {"RUST_LOG": "off"}, timeout=PEER_SECONDS
    )
    return [json.loads(line) for line in output.splitlines()]


def in_delta(bench, data, asked):
    """A Timing and a fingerprint for each statement.

    An UPDATE that rewrites 10M rows hangs in delta-rs 0.18.2, so it gets two tables of 5M.
    """
    halves = [in_one_delta_table(bench, half, asked) for half in datasets.divide(data, 2)]
    return [
        (Timing(*np.add(first, second)), fingerprint(pl.read_parquet(files + more_files)))
        for (first, files), (second, more_files) in zip(*halves)
    ]


def in_tarn(bench, base, names, assignments, where):
    def change(table):
        table.update(assignments, where) if assignments else table.delete(where)
        return table

    timing, table = bench.best(change, setup=lambda: base.clone(next(names)))
    return timing, fingerprint(table.scan().to_polars())


def run(bench):
    rows = bench.scaled(ROWS)
    data = datasets.contest(rows).add_column(0, "id", pa.array(np.arange(rows)))
    asked = statements(rows)
    peer = in_delta(bench, data, list(asked.values()))
    names = (f"copy{number}" for number in itertools.count())
    for kind, options in (("no key", {}), ("keyed", {"key": "id"})):
        base = bench.new_table(data.schema, **options)
        base.write(data)
        for (work, statement), (theirs, expected) in zip(asked.items(), peer):
            ours, got = in_tarn(bench, base, names, *statement)
            assert_same_rows(got, expected)
            bench.compare(f"{work}, {kind}", ours, "delta-rs", theirs, 2)
