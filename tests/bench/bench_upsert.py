"""The contest's workload: 10M rows and 10 upserts of 1M, read with no compaction."""

import by_hand
import datasets
import polars as pl
from checks import assert_same_rows, fingerprint
from keyed import compare_reads, compare_writes, load

BASE_ROWS = 10_000_000
LOOKUPS = 10
CONTEST_RULES = {"requests": "sum"} | dict.fromkeys(datasets.TEXT_COLUMNS, "last_non_null")


def compare_lookups(bench, table, paths, keys):
    def in_tarn():
        return [table.scan(where=f"uuid = '{key}'").to_polars() for key in keys]

    def in_polars():
        files = pl.scan_parquet(paths)
        return [files.filter(pl.col("uuid") == key).collect().tail(1) for key in keys]

    ours, got = bench.best(in_tarn, keep=pl.concat)
    theirs, expected = bench.best(in_polars, keep=pl.concat)
    assert_same_rows(got, expected)
    bench.compare("one key, uncompacted", ours / len(keys), "Polars", theirs / len(keys), 100)


def compare_many_upserts(bench, table, commits, expected):
    many = load(bench.new_table(commits[0].schema, key="uuid"), commits)
    in_ten, _ = bench.best(lambda: table.scan().to_polars(), keep=len)
    in_hundred, got = bench.best(lambda: many.scan().to_polars(), keep=fingerprint)
    assert_same_rows(got, expected)
    bench.compare("merged read of 100 upserts", in_hundred, "Tarn, 10 upserts", in_ten, 1 / 1.15)


def run(bench):
    rows = bench.scaled(BASE_ROWS)
    base, updates = datasets.contest(rows), datasets.contest_updates(rows)
    commits = [base, *datasets.divide(updates, datasets.UPSERTS)]

    table, paths = compare_writes(bench, "base and 10 upserts", base.schema, commits, "uuid")
    ways = by_hand.last_row_wins(paths, "uuid")
    merged = compare_reads(bench, "merged read, last row wins", table, ways, 2)
    keys = [updates["uuid"][len(updates) * i // LOOKUPS].as_py() for i in range(LOOKUPS)]
    compare_lookups(bench, table, paths, keys)
    compare_many_upserts(bench, table, [base, *datasets.divide(updates, 100)], merged)

    table = load(bench.new_table(base.schema, key="uuid", merge=CONTEST_RULES), commits)
    ways = by_hand.sum_and_last_non_null(paths, "uuid", "requests")
    compare_reads(bench, "merged read, sum and last non-null", table, ways, 3)
