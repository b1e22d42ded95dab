"""Adopting a Hive folder of many small files, against DuckDB reading the same footers."""

import io
import itertools

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

TARGET = 1
FILES, FILES_A_PARTITION, COLUMNS, ROWS = 200_000, 100, 10, 10
_numbers = itertools.count()


def write_folder(folder, count):
    for number in range(count):
        partition, part = divmod(number, FILES_A_PARTITION)
        if part == 0:
            ids = range(partition * ROWS, (partition + 1) * ROWS)
            columns = {f"c{i}": map(str, ids) if i % 2 else ids for i in range(COLUMNS)}
            content = io.BytesIO()
            pq.write_table(pa.table({name: list(v) for name, v in columns.items()}), content)
            (folder / f"day={partition}").mkdir()
        (folder / f"day={partition}/part-{part:05}.snappy.parquet").write_bytes(content.getvalue())


def run(bench):
    folder, count, lake = bench.directory(), bench.scaled(FILES), bench.lake
    write_folder(folder, count)
    footers = f"select count(*), max(stats_max_value) from parquet_metadata('{folder}/*/*')"

    ours, table = bench.best(lambda: lake.adopt(f"adopted{next(_numbers)}", folder))
    with duckdb.connect(config={"threads": bench.threads}) as duck:
        theirs, (chunks, _) = bench.best(lambda: duck.execute(footers).fetchone())
    assert chunks == count * COLUMNS
    assert table.scan(columns=["day"], where="c0 = 0").to_arrow().num_rows == min(
        count, FILES_A_PARTITION
    )
    assert len(table.files()) == count
    bench.compare(f"adopt {count:,} files", ours, "DuckDB, footers only", theirs, TARGET)
