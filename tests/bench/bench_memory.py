"""Peak resident memory of streaming work, each step in a new process, with Python and pyarrow."""

import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from harness import timed

LIMIT_MB = 512
BASE_ROWS = 10_000_000
BATCH_ROWS = 65_536
LINEAR = 0.8  # a row's time at a tenth of the size, over its time at the full size


def stream(ranges, keyed):
    """Contest rows with the ids given. Only keys differ between batches, and each row counts 1."""
    sample = datasets.contest(BATCH_ROWS).combine_chunks().to_batches()[0]
    ones = pa.array(np.ones(BATCH_ROWS, np.int32))
    sample = sample.set_column(sample.schema.get_field_index("requests"), "requests", ones)

    def batches():
        for part in (r[i : i + BATCH_ROWS] for r in ranges for i in range(0, len(r), BATCH_ROWS)):
            batch = sample.slice(0, len(part))
            ids = np.arange(part.start, part.stop, part.step)
            yield batch.set_column(0, "uuid", datasets.uuids(ids)) if keyed else batch

    return pa.RecordBatchReader.from_batches(sample.schema, batches())


def append(table, rows):
    table.write(stream([range(rows)], keyed=False))


def upsert(table, rows):
    """The base, then upserts that between them touch each key once more."""
    table.write(stream([range(rows)], keyed=True))
    for first in range(datasets.UPSERTS):
        table.write(stream([range(first, rows, datasets.UPSERTS)], keyed=True))


def scan(table, rows, requests_per_row=1):
    counts = [(len(batch), pc.sum(batch["requests"]).as_py()) for batch in table.scan().batches()]
    assert np.sum(counts, axis=0).tolist() == [rows, rows * requests_per_row]


def merged_scan(table, rows):
    scan(table, rows, requests_per_row=2)


def compact(table, rows):
    table.compact()
    assert sum(file["rows"] for file in table.files()) == rows


def measure(step, table, rows):
    timing, _ = timed(lambda: step(table, rows))
    peak_kib = re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]
    return timing, int(peak_kib) * 1024 / 1e6


def run_steps(bench, steps, rows, **options):
    """Gives each step's time for a million rows."""
    table = bench.new_table(datasets.contest(BATCH_ROWS).schema, **options)
    timings = []
    for step in steps:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            timing, peak_mb = process.submit(measure, step, table, rows).result()
        work = f"memory: {step.__name__.replace('_', ' ')}, {rows:,} rows"
        bench.limit(work, peak_mb, LIMIT_MB, "MB")
        timings.append(timing / (rows / 1e6))
    bench.clear()
    return timings


def run(bench):
    sizes = bench.scaled(BASE_ROWS), bench.scaled(10 * BASE_ROWS)
    small, large = (run_steps(bench, (append, scan), rows) for rows in sizes)
    for step, tenth, full in zip(("append", "scan"), small, large):
        work = f"{step} of a million rows among {sizes[1]:,}"
        bench.compare(work, full, f"among {sizes[0]:,}", tenth, LINEAR)
    for rows in sizes:
        steps = upsert, merged_scan, compact
        run_steps(bench, steps, rows, key="uuid", merge={"requests": "sum"})
