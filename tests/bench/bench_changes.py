"""Changelogs: of a large upsert, of small ones and of an update, and followed live."""

import statistics
import threading
import time

import datasets
import polars as pl
from checks import assert_same_rows, fingerprint

BASE_ROWS = 10_000_000
SMALL_COMMITS, SMALL_ROWS = 1000, 10
FOLLOWED_COMMITS = 200


def subtract_versions(table, since, until):
    """What a reader with no changelog does: the rows that only one of two versions has."""
    old, new = (table.scan(version=version).to_polars() for version in (since, until))
    was, now = old.hash_rows(), new.hash_rows()
    return pl.concat([old.filter(~was.is_in(now.implode())), new.filter(~now.is_in(was.implode()))])


def compare_with_subtraction(bench, work, table, target):
    until, names = table.version, table.schema.names
    ours, got = bench.best(
        lambda: table.changes(until - 1, until).to_polars(),
        keep=lambda rows: fingerprint(rows.select(names)),
    )
    theirs, expected = bench.best(
        lambda: subtract_versions(table, until - 1, until), keep=fingerprint
    )
    assert_same_rows(got, expected)
    bench.compare(work, ours, "Polars, two scans", theirs, target)


def compare_many_versions(bench, table, commits):
    since = table.version
    scan, _ = bench.best(lambda: table.scan().to_polars(), keep=len)
    for rows in commits:
        table.write(rows)
    full, _ = bench.best(lambda: table.changes(since).to_polars(), keep=len)
    raw, count = bench.best(lambda: table.changes(since, raw=True).to_polars(), keep=len)
    assert count == sum(map(len, commits))
    bench.compare(f"changes of {len(commits):,} small upserts", full, "Tarn, one scan", scan, 0.5)
    bench.compare("the same, raw", raw, "Tarn, one scan", scan, 2)


def measure_latency(bench, table, commits):
    """From the start of a write until a consumer has its before and after images."""
    follower = table.follow(table.version, table.version + len(commits), consumer="bench")
    delays, arrived = [], threading.Semaphore(0)

    def follow():
        for changes in follower:
            changes.to_arrow()
            arrived.release()

    thread = threading.Thread(target=follow, daemon=True)
    thread.start()
    for rows in commits:
        start = time.perf_counter()
        table.write(rows)
        assert arrived.acquire(timeout=60)
        delays.append(time.perf_counter() - start)
    thread.join()
    worst = statistics.quantiles(delays, n=100)[-1]
    bench.limit("a small upsert to its follower, 99th percentile", worst, 0.1, "s")


def run(bench):
    rows = bench.scaled(BASE_ROWS)
    base = datasets.contest(rows)
    upserts = datasets.divide(datasets.contest_updates(rows), datasets.UPSERTS)
    count = min(SMALL_COMMITS, len(upserts[1]) // SMALL_ROWS)
    small = [upserts[1].slice(i * SMALL_ROWS, SMALL_ROWS) for i in range(count)]

    table = bench.new_table(base.schema, key="uuid")
    table.write(base)
    table.write(upserts[0])
    compare_with_subtraction(bench, "changes of an upsert of a tenth", table, 2)
    table.write(upserts[2].slice(0, SMALL_ROWS))
    compare_with_subtraction(bench, f"changes of an upsert of {SMALL_ROWS} rows", table, 50)
    table.compact()
    few = upserts[3].slice(0, FOLLOWED_COMMITS * SMALL_ROWS)
    measure_latency(bench, table, datasets.divide(few, FOLLOWED_COMMITS))
    table.compact()
    compare_many_versions(bench, table, small)

    appended = bench.new_table(base.schema)
    appended.write(base)
    appended.update({"requests": "requests + 1"}, "uuid LIKE '00%'")
    compare_with_subtraction(bench, "changes of an update without a key", appended, 1)
