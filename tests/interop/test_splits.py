"""Splits of a chosen size, narrowed scans and counts."""

import pickle

import numpy as np
import pyarrow as pa
import pytest
import tarnlake

ROWS = 60_000
SCHEMA = "id int64, part int64, x float64"


def rows_of(ids, seed=0):
    ids = np.asarray(ids)
    return pa.table({"id": ids, "part": ids % 3, "x": np.random.default_rng(seed).random(len(ids))})


@pytest.fixture(scope="module", params=["one_file", "many_files", "merged"])
def table(request, lake):
    keyed = {"key": ["id"], "buckets": 2} if request.param == "merged" else {}
    table = lake.create_table(f"splits.{request.param}", SCHEMA, **keyed)
    for ids in np.array_split(np.arange(ROWS), 40 if request.param == "many_files" else 1):
        table.write(rows_of(ids))
    if keyed:
        table.write(rows_of(range(0, ROWS, 7), seed=1))
        table.delete_keys(pa.table({"id": range(0, ROWS, 11)}))
    return table


def joined(splits):
    return pa.concat_tables(pickle.loads(pickle.dumps(split)).to_arrow() for split in splits)


@pytest.mark.parametrize("count", [1, 2, 7, 16])
def test_a_chosen_number_of_splits_are_even_and_in_order(table, count):
    scan = table.scan()
    splits = scan.splits(count)
    assert len(splits) == count
    assert joined(splits) == scan.to_arrow()
    assert all(0.6 < split.count() * count / scan.count() < 1.4 for split in splits)
    assert sum(split.size.rows for split in splits) == scan.size.rows


def test_splits_of_a_chosen_size(table):
    scan = table.scan(where="x < 0.5")
    splits = scan.splits(2, bytes=50_000)
    assert all(25_000 < split.size.bytes < 70_000 for split in splits)
    assert joined(splits) == scan.to_arrow()


@pytest.mark.parametrize("last", ["id", "name"])
def test_a_partition_is_divided_though_its_column_leads_the_key(create, last):
    def rows(ids, x):
        columns = {"id": ids, "name": [f"n{i}" for i in ids], "x": [x] * len(ids)}
        return pa.table({"region": ["eu"] * len(ids), **columns})

    table = create(rows([0], 0), key=["region", last], partition_by=["region"], buckets=1)
    for x, ids in enumerate([range(ROWS), range(100, 900), range(ROWS - 9, ROWS + 9)]):
        table.write(rows(ids, x))
    scan = table.scan()
    splits = scan.splits(6)
    assert joined(splits) == scan.to_arrow()
    assert all(0.8 < split.count() * 6 / ROWS < 1.2 for split in splits)


def test_more_splits_than_rows(create):
    table = create(SCHEMA)
    assert table.scan().splits(5) == []
    table.write(rows_of(range(3)))
    assert [split.count() for split in table.scan().splits(100)] == [1, 1, 1]
    with pytest.raises(tarnlake.TooLargeError, match="splits; the limit is"):
        table.scan().splits(10**9)


@pytest.mark.parametrize("options", [{}, {"where": "x < 0.1"}, {"limit": 1234}, {"limit": 10**9}])
def test_counts_and_exact_sizes_are_what_a_read_gives(table, options):
    scan = table.scan(**options)
    assert scan.size.is_exact == ("where" not in options and not table.describe()["key"])
    for part in (scan, *scan.splits(3)):
        rows = len(part.to_arrow())
        assert part.count() == rows
        assert part.size.rows == rows or not part.size.is_exact


def test_a_narrowed_scan_is_the_scan_that_could_have_been_asked_for(table):
    scan = table.scan(["x", "id"], "part = 1 OR part = 2")
    both = "(part = 1 OR part = 2) AND id < 900"
    assert scan.narrow("ID").to_arrow() == scan.to_arrow().select(["id"])
    assert scan.narrow(limit=9).narrow(limit=20).to_arrow() == scan.to_arrow()[:9]
    assert scan.narrow(where="id < 900").to_arrow() == table.scan(["x", "id"], both).to_arrow()
    assert scan.narrow(where="id < 900").files() == table.scan(where=both).files()
    parts = [split.narrow("x", "id < 900").to_arrow() for split in scan.splits(3)]
    assert pa.concat_tables(parts) == table.scan("x", both).to_arrow()


def test_narrowing_never_widens(table):
    scan = table.scan("id", "id < 5")
    with pytest.raises(tarnlake.Error, match='no column "x"'):
        scan.narrow("x")
    with pytest.raises(tarnlake.InvalidError, match="expected an operator or the end"):
        scan.narrow(where="TRUE) OR (TRUE")
    with pytest.raises(tarnlake.UnsupportedError, match="has a limit"):
        scan.narrow(limit=1).narrow(where="id > 2")


def test_rows_and_splits_of_a_version_outlast_budgets_and_compaction(daemon, table):
    def read(lake):
        scan = lake.table(copy.name).scan(version=version)
        return [[split.through(lake).to_arrow() for split in scan.splits(n)] for n in (None, 5)]

    copy = table.clone(table.name + "_copy")
    version = copy.version
    first = read(daemon.connect(threads=1, memory_bytes=1 << 20))
    copy.write(rows_of(range(100), seed=2))
    copy.compact()
    assert read(daemon.connect(threads=5)) == first
