"""delta-rs's side of bench_upkeep: optimizer.py FILES ROWS.arrow DIRECTORY REPEATS.

It loads the rows as that many files, then optimizes copies of the table. It prints the best run's
seconds and CPU seconds, and the files and rows that are left.
"""

import shutil
import sys
import time
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable, WriterProperties, write_deltalake

ZSTD = WriterProperties(compression="ZSTD", compression_level=1)  # as Tarn; faster than its default


def optimize(source, copy):
    shutil.copytree(source, copy)
    start, cpu_start = time.perf_counter(), time.process_time()
    table = DeltaTable(copy)
    table.optimize.compact(writer_properties=ZSTD)
    timing = time.perf_counter() - start, time.process_time() - cpu_start
    left = len(table.files()), table.to_pyarrow_dataset().count_rows()
    shutil.rmtree(copy)
    return *timing, *left


def main(files, path, directory, repeats):
    rows = pa.ipc.open_file(path).read_all()
    each = len(rows) // int(files)
    source = Path(directory) / "source"
    sizes = {"max_rows_per_file": each, "min_rows_per_group": each, "max_rows_per_group": each}
    write_deltalake(source, rows, **sizes)
    assert len(DeltaTable(source).files()) == int(files)
    print(*min(optimize(source, Path(directory) / "copy") for _ in range(int(repeats))))


if __name__ == "__main__":
    main(*sys.argv[1:])
