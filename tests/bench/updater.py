"""delta-rs's side of bench_updates: updater.py ROWS DIRECTORY REPEATS STATEMENTS.

It loads an Arrow file. For each statement, a JSON pair of assignments (none: a DELETE) and a
filter, it prints the best time on a fresh copy of the table, and the files that the table then has.
"""

import json
import os
import shutil
import sys
import time
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

SLOW_SECONDS = 5


def run_once(base, copy, assignments, where):
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(base, copy, copy_function=os.link)
    table = DeltaTable(copy)
    start, cpu_start = time.perf_counter(), time.process_time()
    if assignments:
        table.update(assignments, predicate=where)
    else:
        table.delete(where)
    return time.perf_counter() - start, time.process_time() - cpu_start


def main(rows, directory, repeats, statements):
    base = Path(directory) / "base"
    with pa.memory_map(rows) as file:
        write_deltalake(base, pa.ipc.open_file(file).read_all(), engine="rust")
    for number, (assignments, where) in enumerate(json.loads(statements)):
        copy = base.with_name(str(number))
        timings = []
        while len(timings) < int(repeats) and sum(seconds for seconds, _ in timings) < SLOW_SECONDS:
            timings.append(run_once(base, copy, assignments, where))
        print(json.dumps([min(timings), DeltaTable(copy).file_uris()]))


if __name__ == "__main__":
    main(*sys.argv[1:])
