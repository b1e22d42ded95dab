"""DuckDB's aggregates over Tarn tables, through the extension and through Python."""

from functools import partial

import by_hand
import datasets
import polars as pl
import tarn_duckdb
from keyed import load

BASE_ROWS = 10_000_000
CONTEST_QUERIES = {
    "sum by city": "SELECT city, count(*), sum(requests) FROM {} GROUP BY city",
    "every column": "SELECT max(COLUMNS(*)) FROM {}",
}
NUMERIC_QUERIES = {
    "numbers by status": "SELECT status, sum(counter), max(reading), min(price) FROM {} GROUP BY 1",
}


def listed(paths):
    return f"read_parquet({[str(path) for path in paths]})"


def numbered(paths):
    parts = (f"SELECT *, {n} AS n FROM {listed([path])}" for n, path in enumerate(paths))
    return f"({' UNION ALL '.join(parts)})"


def newest_by_group(paths):
    columns = "arg_max_null(COLUMNS(* EXCLUDE (uuid, n)), n)"
    return f"SELECT uuid, {columns} FROM {numbered(paths)} GROUP BY uuid"


def newest_by_window(paths):
    is_newest = "row_number() OVER (PARTITION BY uuid ORDER BY n DESC) = 1"
    return f"SELECT * EXCLUDE (n) FROM {numbered(paths)} QUALIFY {is_newest}"


def newest_by_keys(paths):
    keys = f"SELECT uuid, max(n) AS n FROM {numbered(paths)} GROUP BY uuid"
    return f"SELECT * EXCLUDE (n) FROM {numbered(paths)} SEMI JOIN ({keys}) USING (uuid, n)"


def deduplicated(paths):
    """DuckDB's best ways to let the last row of each key win. It prunes columns from them all.

    Each is faster on the upserts alone, after an anti join with the base, than on all the files.
    """
    base, *updates = paths
    untouched = f"FROM {listed([base])} a ANTI JOIN {listed(updates)} b USING (uuid)"
    ways = {"group by": newest_by_group, "window": newest_by_window, "keys": newest_by_keys}
    return {
        f"DuckDB, {name}": f"({untouched} UNION ALL BY NAME {newest(updates)})"
        for name, newest in ways.items()
    }


def compare(bench, duck, work, table, query, sources, target):
    def run_on(source):
        return sorted(duck.sql(query.format(source)).fetchall(), key=repr)

    def in_extension():
        return run_on(f"tarn_scan('{table.name}')")

    def in_python():
        table.scan().to_duckdb(duck).create_view("pushed")
        return run_on("pushed")

    ways = {peer: partial(run_on, source) for peer, source in sources.items()}
    peer, theirs, expected = bench.fastest(ways, keep=lambda rows: rows)
    for route, way in ("extension", in_extension), ("Python", in_python):
        ours, got = bench.best(way)
        if got != expected:
            raise AssertionError(f"{work}, {route}: the result differs from that of {peer}")
        bench.compare(f"{work}, {route}", ours, peer, theirs, target)


def compare_compacted(bench, duck, table, queries):
    table.compact()
    files = listed(file["path"] for file in table.files())
    columns = ", ".join(table.schema.names)
    sources = {"DuckDB, same files": f"(SELECT {columns} FROM {files})"}
    for name, query in queries.items():
        compare(bench, duck, f"compacted, {name}", table, query, sources, 1 / 1.2)


def run(bench):
    rows = bench.scaled(BASE_ROWS)
    base, updates = datasets.contest(rows), datasets.contest_updates(rows)
    commits = [base, *datasets.divide(updates, datasets.UPSERTS)]
    table = load(bench.new_table(base.schema, key="uuid"), commits)
    paths = by_hand.write_files(bench.directory(), [pl.from_arrow(data) for data in commits])
    del base, updates, commits

    with tarn_duckdb.connect(bench.daemon.env, threads=bench.threads) as duck:
        duck.execute(f"SET temp_directory = '{bench.directory()}'")
        for name, query in CONTEST_QUERIES.items():
            compare(bench, duck, f"10 upserts, {name}", table, query, deduplicated(paths), 3)
        compare_compacted(bench, duck, table, CONTEST_QUERIES)
        numbers = datasets.numeric(rows)
        table = load(bench.new_table(numbers.schema), [numbers])
        compare_compacted(bench, duck, table, NUMERIC_QUERIES)
