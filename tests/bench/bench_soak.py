"""A commit every 4 ms: through many retentions, and on a catalog with a long past."""

import os
import time

import numpy as np
import pyarrow as pa
from bench_catalog import psql
from harness import timed
from tarn_daemon import Daemon

PERIOD_SECONDS = 0.004
KEYS = 100_000
UPSERT_ROWS = 10
RETENTION_SECONDS = 120
RETENTIONS = 10
PAST_FILES = 10_000_000
COMPARED_COMMITS = 5000
SCHEMA = pa.schema({"id": pa.int64(), "visits": pa.int64()})

# What a worker leaves of steady commits: each file lasts until the next tenth version.
ADD_PAST = """
SET search_path = tarn;
INSERT INTO table_version
SELECT table_id, v, committed_at, 1, 0, 1, 0, 'merge', NULL, 'write', 'admin', ''
FROM table_head, generate_series(version + 1, {count}) v;
INSERT INTO membership
SELECT table_id, v * 10000000 + 1, v * 10000000 + 1, v, least(v / 10 * 10 + 10, {count}), NULL,
    NULL, location_id, 1, size_bytes, 0, 1, partition, lpad(v::text, length(key), '0'), key_lower,
    key_upper, bounds
FROM membership, generate_series(2::bigint, {count} - 1) v;
UPDATE table_head SET version = {count}, counted_version = {count};
"""
CATALOG_MEGABYTES = """
SELECT sum(pg_total_relation_size(relid)) / 1e6 FROM pg_stat_user_tables
WHERE relname <> 'commit_outcome'"""


class Counter:
    """A table that sums what it is sent, so that a lost or repeated commit shows."""

    def __init__(self, daemon, **properties):
        self.table = daemon.connect().create_table(
            "visits", SCHEMA, key="id", buckets=1, merge={"visits": "sum"}, properties=properties
        )
        self.rng = np.random.default_rng(7)
        self.expected = np.zeros(KEYS, int)
        self.add(np.arange(KEYS))

    def add(self, ids=None):
        ids = self.rng.integers(KEYS, size=UPSERT_ROWS) if ids is None else ids
        rows = pa.table([ids, np.ones_like(ids)], schema=SCHEMA)
        np.add.at(self.expected, ids, 1)
        return timed(lambda: self.table.write(rows))[0].seconds

    def look_up(self):
        return timed(lambda: self.table.scan(where="id = 7").to_arrow())[0].seconds

    def check(self):
        rows = self.table.scan().to_arrow().sort_by("id")
        assert np.array_equal(rows["visits"], self.expected)


def paced(count):
    start = time.perf_counter()
    for number in range(count):
        time.sleep(max(0, start + number * PERIOD_SECONDS - time.perf_counter()))
        yield number


def compare_with_a_new_catalog(bench, old, when):
    """The two take turns, so that both meet the same noise."""
    daemon = Daemon("--workers", "1")
    try:
        pair = old, Counter(daemon)
        commits, reads = [], []
        for number in paced(bench.scaled(COMPARED_COMMITS)):
            commits.append([counter.add() for counter in pair])
            if number % 7 == 0:
                reads.append([counter.look_up() for counter in pair])
    finally:
        daemon.close()
    for work, seconds in ("commit", commits), ("read of a key", reads):
        ours, new = np.median(seconds, axis=0)
        bench.compare(f"{when}: median {work}", ours, "a new catalog", new, 1 / 1.2)
    old.check()


def stored_files(daemon):
    return sum(len(files) for _, _, files in os.walk(daemon.directory / "warehouse"))


def many_retentions(bench):
    bench.daemon = Daemon("--workers", "1")
    retention = bench.scaled(RETENTION_SECONDS)
    counter = Counter(bench.daemon, retention=f"{retention}s force")
    sizes = []
    for _ in range(RETENTIONS):
        for _ in paced(round(retention / PERIOD_SECONDS)):
            counter.add()
        sizes.append((stored_files(bench.daemon), float(psql(bench, CATALOG_MEGABYTES))))
    middle, late = np.mean(sizes[-6:-3], axis=0), np.mean(sizes[-3:], axis=0)
    when = f"after {RETENTIONS} retentions"
    bench.limit(f"{when}: stored files", late[0], 1.1 * middle[0], "files")
    bench.limit(f"{when}: catalog, less outcomes", late[1], 1.1 * middle[1], "MB")
    compare_with_a_new_catalog(bench, counter, when)


def long_past(bench):
    bench.daemon = Daemon("--workers", "1")
    counter, count = Counter(bench.daemon), bench.scaled(PAST_FILES)
    psql(bench, ADD_PAST.format(count=count))
    psql(bench, "VACUUM ANALYZE")
    when = f"after {count:,} files"
    compare_with_a_new_catalog(bench, counter, when)

    def plan(version):
        return bench.best(lambda: counter.table.scan(version=version).size)[0].seconds

    old, latest = plan(count // 2), plan(None)
    bench.compare(f"{when}: plan a version halfway", old, "the latest", latest, 0.5)


def run(bench):
    for part in long_past, many_retentions:
        part(bench)
        bench.clear()
