"""What the tests of DuckDB's two ways to read share."""

import itertools

import pyarrow as pa
import pyarrow.parquet as pq
from random_tables import FLAT_TYPES, random_table

_numbers = itertools.count()


def every_flat_type(rng, rows):
    data = random_table(rng, [pa.field(f"c{i}", kind) for i, kind in enumerate(FLAT_TYPES)], rows)
    days = [rng.choice([None, rng.randint(-999, 999) * 86_400_000]) for _ in range(rows)]
    data = data.append_column("view", pa.array(["[1, 2]"] * rows, pa.json_(pa.string_view())))
    return data.append_column("day", pa.array(days, pa.date64()))


def _readable(kind):
    """DuckDB cannot read a float16."""
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _readable(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(kind.key_type, _readable(kind.item_type))
    if pa.types.is_nested(kind):
        return pa.list_(_readable(kind.value_type), getattr(kind, "list_size", -1))
    return pa.float32() if kind == pa.float16() else kind


def natively(connection, data):
    """The name of a new DuckDB table with these rows."""
    name = f"native{next(_numbers)}"
    schema = pa.schema([(field.name, _readable(field.type)) for field in data.schema])
    connection.from_arrow(data.cast(schema)).create(name)
    return name


def assert_same(connection, got, expected, ordered=True):
    """Of two things that can follow FROM. Text tells -0.0 from 0.0, and Python has fewer types."""
    types = [list(map(str, connection.sql(f"FROM {rows}").types)) for rows in (got, expected)]
    assert types[0] == [kind.replace('"NULL"', "INTEGER") for kind in types[1]]
    query = "SELECT COLUMNS(*)::VARCHAR FROM {}" + ("" if ordered else " ORDER BY ALL")
    ours, theirs = (connection.sql(query.format(rows)).to_arrow_table() for rows in (got, expected))
    for name, column, other in zip(ours.column_names, ours.columns, theirs.columns, strict=True):
        assert column.equals(other), name


def spoil_column(path, name):
    """Zeroes its pages in a Parquet file, so that reading it fails."""
    footer = pq.read_metadata(path)
    with open(path, "r+b") as file:
        for group in map(footer.row_group, range(footer.num_row_groups)):
            chunk = group.column(footer.schema.names.index(name))
            file.seek(chunk.dictionary_page_offset or chunk.data_page_offset)
            file.write(bytes(chunk.total_compressed_size))
