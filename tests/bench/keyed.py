"""The steps that the benchmarks of keyed tables share."""

import by_hand
import polars as pl
from checks import assert_same_rows, fingerprint


def load(table, commits):
    for data in commits:
        table.write(data)
    return table


def compare_writes(bench, work, schema, commits, key):
    """Gives Tarn's table and Polars' files."""
    ours, table = bench.best(
        lambda table: load(table, commits), setup=lambda: bench.new_table(schema, key=key)
    )
    frames = [pl.from_arrow(data) for data in commits]
    directory = bench.directory()
    theirs, paths = bench.best(lambda: by_hand.write_files(directory, frames))
    bench.compare(work, ours, "Polars", theirs, 1)
    return table, paths


def compare_reads(bench, work, table, ways, target):
    """Gives the fingerprint of the rows."""
    ours, got = bench.best(lambda: table.scan().to_polars(), keep=fingerprint)
    peer, theirs, expected = bench.fastest(ways, keep=fingerprint)
    assert_same_rows(got, expected)
    bench.compare(work, ours, peer, theirs, target)
    return expected
