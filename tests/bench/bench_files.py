"""The `tarn` command beside DuckDB's: loading text files, exporting them, and a small read."""

import functools
import os
import resource
import subprocess
import time

import datasets
import polars as pl
from checks import assert_same_rows
from harness import Timing
from tarn_daemon import BUILD

# About 1 GB of CSV each.
TEXT_ROWS = 7_500_000
NUMERIC_ROWS = 10_600_000
SMALL_READ_REPEATS = 30


def run_program(command, env=None):
    """Gives its Timing and its output."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, env=env)
    seconds = time.perf_counter() - start
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    cpu_seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Timing(seconds, cpu_seconds), done.stdout


def tarn(bench, *arguments):
    return run_program([BUILD / "bin/tarn", *arguments], os.environ | bench.daemon.env)


def duckdb(sql):
    return run_program(["duckdb", "-csv", "-c", sql])


def load(bench, path, rows):
    """Tarn's time includes inferring types from every row, flushing and committing."""
    name = path.name.replace(".", "_")
    converted = path.with_suffix(".parquet")
    ours, theirs = [], []
    for attempt in range(bench.repeats):
        if attempt:
            tarn(bench, "drop", name)
        create, _ = tarn(bench, "create", name, "--like", path)
        write, _ = tarn(bench, "write", name, path)
        ours.append(Timing(create.seconds + write.seconds, create.cpu_seconds + write.cpu_seconds))
        theirs.append(duckdb(f"COPY (FROM '{path}') TO '{converted}'")[0])

    # Tarn infers exact decimals, which become the nearest floats by way of their text.
    got = bench.lake.table(name).scan().to_polars()
    assert_same_rows(got.cast({pl.Decimal: pl.String}).cast(dict(rows.schema)), rows)
    assert duckdb(f"SELECT count(*) FROM '{converted}'")[1].split()[-1] == str(len(rows))
    work = f"load {path.stat().st_size / 1e6:,.0f} MB of {path.name}"
    bench.compare(work, min(ours), "DuckDB to Parquet", min(theirs), 1)
    return name, converted


def export(bench, name, converted):
    path = converted.with_name("exported.csv")
    ours = min(tarn(bench, "read", name, "-o", path)[0] for _ in range(bench.repeats))
    copy = f"COPY (FROM '{converted}') TO '{path}'"
    theirs = min(duckdb(copy)[0] for _ in range(bench.repeats))
    bench.compare("export the same rows as CSV", ours, "DuckDB", theirs, 1)


def small_read(bench):
    rows = datasets.contest(1000)
    table = bench.lake.create_table("small", rows.schema)
    table.write(rows)
    (file,) = bench.daemon.directory.rglob("*.parquet")
    reads = [
        functools.partial(tarn, bench, "read", "small", "--where", "requests < 100"),
        functools.partial(duckdb, f"FROM '{file}' WHERE requests < 100"),
    ]
    runs = [[read() for read in reads] for _ in range(SMALL_READ_REPEATS)]
    (ours, got), (theirs, expected) = map(min, zip(*runs, strict=True))
    assert got == expected, f"{got}\nis not\n{expected}"
    bench.compare("a small read, from start to exit", ours, "DuckDB", theirs, 4)


def run(bench):
    small_read(bench)
    for file, generate, count, save in [
        ("text.csv", datasets.contest, TEXT_ROWS, pl.DataFrame.write_csv),
        ("numbers.csv", datasets.numeric, NUMERIC_ROWS, pl.DataFrame.write_csv),
        ("text.jsonl", datasets.contest, TEXT_ROWS // 4, pl.DataFrame.write_ndjson),
    ]:
        bench.clear()
        path = bench.directory() / file
        rows = pl.from_arrow(generate(bench.scaled(count)))
        save(rows, path)
        name, converted = load(bench, path, rows)
        if path.suffix == ".csv":
            export(bench, name, converted)
