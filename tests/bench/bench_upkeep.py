"""Tables that look after themselves: steady upserts, compaction, clustering, the triggers' cost."""

import re
import statistics
import time
from pathlib import Path

import bench_catalog
import datasets
import numpy as np
import polars as pl
import pyarrow as pa
import tarnlake
from bench_catalog import output_of, psql
from checks import assert_same_rows, fingerprint
from harness import Timing
from tarn_daemon import CACHE, Daemon

STEADY_SECONDS = 600
STEADY_BASE_ROWS = 1_000_000
UPSERTS_A_SECOND = 100
UPSERT_ROWS = 100
READ_SAMPLES = 12
SMALL_FILES = 1000
CLUSTERED_ROWS = 10_000_000
FILTERS = 20
TRIGGER_ROUNDS = 9

WRITTEN_BYTES = """
SELECT sum(size_bytes) / sum(size_bytes) FILTER (WHERE kind = 'merge')
FROM tarn.membership m
JOIN tarn.table_version v ON (v.table_id, v.version) = (m.table_id, m.added_version)
WHERE version > 1"""
LIVE_FILES = """
SELECT sum(files_added - files_removed) OVER (ORDER BY version) FROM tarn.table_version"""


def upsert_steadily(table, commits):
    """Gives the rows that landed, and the number of commits that failed."""
    rng = np.random.default_rng(7)
    ids = rng.integers(round(STEADY_BASE_ROWS / datasets.EXISTING_KEYS), size=commits * UPSERT_ROWS)
    rows = pa.concat_tables(datasets.contest_rows(rng, chunk) for chunk in datasets.chunks(ids))
    landed, start = [], time.perf_counter()
    for number, upsert in enumerate(datasets.divide(rows, commits)):
        time.sleep(max(0, start + number / UPSERTS_A_SECOND - time.perf_counter()))
        try:
            table.write(upsert)
            landed.append(upsert)
        except tarnlake.Error as error:
            print(f"  {error}")
    return landed, commits - len(landed)


def compare_reads(bench, table):
    """Versions from all through the run, as the worker had them and then fully compacted."""
    as_kept, compacted = [], []
    for version in np.linspace(1, table.version, READ_SAMPLES + 1, dtype=int)[1:].tolist():
        clone = table.clone(f"at_{version}", version=version)
        timing, got = bench.best(lambda t=clone: t.scan().to_polars(), keep=fingerprint)
        as_kept.append(timing)
        clone.compact()
        timing, expected = bench.best(lambda t=clone: t.scan().to_polars(), keep=fingerprint)
        compacted.append(timing)
        assert_same_rows(got, expected)
    ours, best = (
        Timing(sum(t.seconds for t in run), sum(t.cpu_seconds for t in run)) / READ_SAMPLES
        for run in (as_kept, compacted)
    )
    bench.compare("steady upserts: mean read", ours, "fully compacted", best, 1 / 1.5)


def steady_upserts(bench):
    bench.daemon = Daemon("--workers", "1")
    base = datasets.contest(STEADY_BASE_ROWS)
    table = bench.new_table(base.schema, key="uuid")
    table.write(base)
    landed, failed = upsert_steadily(table, bench.scaled(STEADY_SECONDS * UPSERTS_A_SECOND))
    while any(job["kind"].endswith("compaction") for job in bench.lake.jobs(table)):
        time.sleep(0.1)

    written = pl.from_arrow(pa.concat_tables([base, *landed]))
    assert_same_rows(table.scan().to_polars(), written.unique("uuid", keep="last"))
    files = np.array(psql(bench, LIVE_FILES).split(), int)
    early, late = (half.mean() for half in np.array_split(files, 2))
    bench.limit("steady upserts: failed commits", failed, 0, "commits")
    bench.limit("steady upserts: live files, mean of the second half", late, 1.25 * early, "files")
    bench.limit("steady upserts: write amplification", float(psql(bench, WRITTEN_BYTES)), 8, "x")
    compare_reads(bench, table)


def optimize_in_delta(bench, rows):
    directory = bench.directory()
    with pa.ipc.new_file(directory / "rows", rows.schema) as file:
        file.write(rows)
    script = Path(__file__).with_name("optimizer.py")
    arguments = SMALL_FILES, directory / "rows", directory, bench.repeats
    *timing, _, count = output_of(CACHE / "delta/bin/python", script, *arguments).split()
    assert int(count) == len(rows)
    return Timing(*map(float, timing))


def small_files(bench):
    for dataset, each in (datasets.contest, 1000), (datasets.numeric, 1000), (datasets.contest, 10):
        rows = dataset(SMALL_FILES * each)
        source = bench.new_table(rows.schema)
        for part in datasets.divide(rows, SMALL_FILES):
            source.write(part)

        def compact(table):
            table.compact()
            return table

        names = (f"{source.name}_{number}" for number in range(100))
        ours, table = bench.best(compact, setup=lambda s=source, n=names: s.clone(next(n)))
        assert len(table.files()) == 1
        assert_same_rows(table.scan().to_arrow(), rows)
        work = f"compact {SMALL_FILES:,} files of {each:,} {dataset.__name__} rows"
        bench.compare(work, ours, "delta-rs", optimize_in_delta(bench, rows), 2)


def read_filtered(table, filters):
    """Gives the megabytes that this process read, and the rows."""

    def read_so_far():
        return int(re.search(r"rchar: (\d+)", Path("/proc/self/io").read_text())[1])

    before = read_so_far()
    rows = pl.concat(table.scan(where=where).to_polars() for where in filters)
    return (read_so_far() - before) / 1e6 / len(filters), rows


def clustering(bench):
    """Each filter passes a fiftieth of the sensors, and about as small a share of the readings."""
    rng = np.random.default_rng(8)
    filters = [
        f"sensor BETWEEN {sensor} AND {sensor + 99} AND reading BETWEEN {low} AND {low + 0.07}"
        for sensor, low in zip(rng.integers(4900, size=FILTERS), rng.normal(size=FILTERS).round(2))
    ]
    rows = datasets.numeric(bench.scaled(CLUSTERED_ROWS))
    table = bench.new_table(rows.schema)
    table.write(rows)
    before, expected = read_filtered(table, filters)
    table.compact(cluster_by=["sensor", "reading"])
    after, got = read_filtered(table, filters)
    assert_same_rows(got, expected)
    bench.compare("a two-column filter, bytes read", after, "unclustered", before, 10, "MB")


def commit_rate(bench, switch, writers, commits):
    psql(bench, f"ALTER TABLE tarn.table_head {switch} TRIGGER ask_for_compaction")
    table = bench_catalog.new_table(bench)
    speed = bench_catalog.load(bench, "commit", table, writers, bench.scaled(commits))
    if switch == "ENABLE":
        assert psql(
            bench, f"SELECT 1 FROM tarn.job WHERE table_id = {table} AND kind = 'compaction'"
        )
    # Otherwise the periodic pass would count this table's commits during the next run.
    psql(bench, f"SET search_path = tarn; SELECT count_deltas({table})")
    return speed.per_second


def trigger_cost(bench):
    for writers, commits in (32, 50_000), (1, 5000):
        rounds = [
            [commit_rate(bench, switch, writers, commits) for switch in ("ENABLE", "DISABLE")]
            for _ in range(TRIGGER_ROUNDS)
        ]
        firing, without = map(statistics.median, zip(*rounds, strict=True))
        work = f"commits by {writers} with the triggers firing"
        bench.compare(work, firing, "no triggers", without, 0.9, "/s", more_is_better=True)


def run(bench):
    for part in steady_upserts, small_files, clustering, trigger_cost:
        part(bench)
        bench.clear()
