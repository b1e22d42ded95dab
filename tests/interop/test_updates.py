"""Random UPDATEs and DELETEs leave the same rows in Tarn as in DuckDB."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_expressions import Expressions, random_rows

# Each stays within its column's type, however often it is applied.
VALUES = {
    "i": "({I}) % 10",
    "j": "({I}) % 300",
    "d": "CASE WHEN {C} THEN -d ELSE {decimal} END",
    "f": "CASE WHEN {C} THEN f / 2 ELSE i END",
    "s": "substring({S}, 1, 30)",
    "ts": "{T}",
    "b": "{C}",
}
LAYOUTS = {
    "plain": {"properties": {"row_group_rows": 8}},
    "partitioned": {"partition_by": ["b", "month(ts)"]},
    "keyed": {"key": "id", "merge": {"i": "max", "s": "last_non_null"}},
    "keyed and partitioned": {"key": "id", "partition_by": ["truncate(1000, id)"]},
}


def as_text(rows):
    """So that NaN equals NaN."""
    return sorted(map(repr, rows.to_pylist()))


def random_statement(r):
    """The assignments, or None for a DELETE, and the filter."""
    where = Expressions(r, r.randint(0, 2))["C"]
    if r.random() < 0.25:
        return None, f"{where} AND id % 3 = {r.randrange(3)}"
    names = r.sample(sorted(VALUES), r.randint(1, 3))
    values = {name: VALUES[name].format_map(Expressions(r, r.randint(0, 2))) for name in names}
    return values | ({"id": "-id"} if r.random() < 0.2 else {}), where


@pytest.mark.parametrize("layout", LAYOUTS)
def test_random_updates_agree_with_duckdb(lake, create, duck, layout):
    r = random.Random(layout)
    schema = random_rows(r, 1).schema
    table = create(schema, **LAYOUTS[layout])
    duck.from_arrow(schema.empty_table()).create("t")
    duck.execute("PRAGMA disable_optimizer")

    for step in range(40):
        rows = random_rows(r, 30)
        rows = rows.set_column(0, "id", [[100 * step + i + 1 for i in range(len(rows))]])
        duck.from_arrow(rows).insert_into("t")
        statements = [random_statement(r) for _ in range(r.randint(1, 3))]
        updated = deleted = 0
        with lake.transaction() as tx:
            tx.write(table, rows)
            for values, where in statements:
                if values:
                    tx.update(table, values, where)
                    clause = ", ".join(f"{name} = {value}" for name, value in values.items())
                    updated += duck.execute(f"UPDATE t SET {clause} WHERE {where}").fetchone()[0]
                else:
                    tx.delete(table, where)
                    deleted += duck.execute(f"DELETE FROM t WHERE {where}").fetchone()[0]
        result = tx.result(table)
        assert (result.rows_updated, result.rows_deleted) == (updated, deleted), statements
        expected = duck.sql("FROM t").to_arrow_table()
        assert as_text(table.scan().to_arrow()) == as_text(expected), statements
        if r.random() < 0.2:
            table.compact()


def test_other_readers_take_a_file_with_copied_row_groups(create, duck):
    rows = random_rows(random.Random(1), 1000).drop_columns("f")
    table = create(rows.schema, properties={"row_group_rows": 100})
    table.write(rows)
    table.set_properties({"compression": "snappy"})
    table.delete("id BETWEEN 250 AND 309")

    (path,) = (file["path"] for file in table.files())
    footer = pq.read_metadata(path)
    codecs = [footer.row_group(i).column(0).compression for i in range(footer.num_row_groups)]
    assert codecs == ["ZSTD"] * 2 + ["SNAPPY"] * 2 + ["ZSTD"] * 6
    expected = pa.concat_tables([rows[:250], rows[310:]])
    assert pq.read_table(path, page_checksum_verification=True).equals(expected)
    found = duck.read_parquet(path).filter("id IN (5, 260, 777)").to_arrow_table()
    assert found.to_pylist() == rows.take([5, 777]).to_pylist()
