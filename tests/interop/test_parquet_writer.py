"""What only other engines can say of the files that Tarn writes."""

import datetime
import itertools
import math
import random
import struct
import zlib

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from parquet_file import Thrift, footer, write
from polars.testing import assert_frame_equal
from random_tables import (
    FLAT_TYPES,
    random_field,
    random_table,
)

pytestmark = pytest.mark.filterwarnings("ignore:Extension type")


def loosened(field):
    """With plain lists for fixed ones."""
    kind = field.type
    if pa.types.is_struct(kind):
        kind = pa.struct(map(loosened, kind))
    elif pa.types.is_map(kind):
        kind = pa.map_(kind.key_field, loosened(kind.item_field))
    elif pa.types.is_nested(kind):
        make = pa.large_list if pa.types.is_large_list(kind) else pa.list_
        kind = make(loosened(kind.value_field))
    return field.with_type(kind)


def duckdb_rows(path):
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        return connection.read_parquet(str(path)).to_arrow_table()


def check_engines_read(table, tmp_path, **options):
    """Each engine has its own types, so its reading of pyarrow's file is the measure."""
    ours = write(table, tmp_path / "tarn.parquet", **options)
    theirs = tmp_path / "pyarrow.parquet"
    declared = pq.read_schema(ours)
    fields = [
        field if "fixed_size_list" in str(declared.field(field.name).type) else loosened(field)
        for field in table.schema
    ]
    columns = [
        column if column.type == field.type else pa.array(column.to_pylist(), field.type)
        for column, field in zip(table.columns, fields)
    ]
    pq.write_table(pa.table(columns, schema=pa.schema(fields)), theirs)

    got = pq.read_table(ours, page_checksum_verification=True)
    got.validate(full=True)
    assert got.equals(pq.read_table(theirs))
    assert duckdb_rows(ours).equals(duckdb_rows(theirs))
    assert_frame_equal(pl.read_parquet(ours), pl.read_parquet(theirs), check_exact=True)
    return ours


@pytest.mark.parametrize("kind", FLAT_TYPES, ids=str)
def test_engines_read_every_flat_type(kind, tmp_path):
    fields = [pa.field(f"c{i}", kind, nullable=i > 0 or kind == pa.null()) for i in range(8)]
    table = random_table(random.Random(str(kind)), fields, 2000)
    check_engines_read(table, tmp_path, page_bytes=4000, row_group_rows=1500)


@pytest.mark.parametrize("seed", range(60))
def test_engines_read_random_nested_schemas(seed, tmp_path):
    rng = random.Random(seed)
    fields = [random_field(rng, f"c{i}", 3) for i in range(3)]
    table = random_table(rng, fields, rng.choice([0, 1, 50, 400]))
    check_engines_read(
        table,
        tmp_path,
        compression=rng.choice(["zstd", "zstd", "snappy", "lz4", "gzip", "brotli", "none"]),
        page_bytes=rng.choice([0, 1, 500]),
        row_group_rows=rng.choice([0, 150]),
    )


def test_engines_read_each_encoding_and_changes_within_a_chunk(tmp_path):
    rows = 150_000
    rng = np.random.default_rng(1)
    noise = rng.integers(-(2**63), 2**63 - 1, rows)
    few = rng.integers(0, 20, rows) * 10**15
    early = np.arange(rows) < 40_000
    wide_steps = np.where(np.arange(rows) % 5000 == 0, noise, 0)
    columns = {
        "rising": (np.arange(rows), {"DELTA_BINARY_PACKED"}),
        "wide_steps": (wide_steps + np.arange(rows), {"DELTA_BINARY_PACKED"}),
        "wrapping": ((np.arange(rows) * 99_991).astype(np.int32), {"DELTA_BINARY_PACKED"}),
        "noise": (noise, {"PLAIN"}),
        "few": (few, {"PLAIN", "RLE_DICTIONARY"}),
        "few_then_noise": (np.where(early, few, noise), {"PLAIN", "RLE_DICTIONARY"}),
        "nulls_then_few": (pa.array(few, mask=early), {"PLAIN", "RLE_DICTIONARY"}),
        "text": (noise.astype(str), {"DELTA_LENGTH_BYTE_ARRAY"}),
        "few_then_text": (
            np.where(early, few, noise).astype(str),
            {"PLAIN", "RLE_DICTIONARY", "DELTA_LENGTH_BYTE_ARRAY"},
        ),
    }
    table = pa.table({name: values for name, (values, _) in columns.items()})
    group = pq.read_metadata(check_engines_read(table, tmp_path)).row_group(0)
    for i, (name, (_, encodings)) in enumerate(columns.items()):
        assert set(group.column(i).encodings) - {"RLE"} == encodings, name


def test_engines_read_values_larger_than_a_page(tmp_path):
    rng = random.Random(1)
    blobs = [rng.randbytes(size // 2).hex() for size in (10, 300_000, 10_000_000, 0)]
    lists = [list(range(size)) for size in (0, 200_000, 1, 5)]
    check_engines_read(pa.table({"blob": blobs, "list": lists}), tmp_path)


def test_a_fixed_list_is_declared_unless_it_holds_a_null(tmp_path):
    pairs = pa.list_(pa.float32(), 2)
    rows = {"whole": [[1, 2], [3, None]], "holed": [[1, 2], None]}
    table = pa.table(rows, schema=pa.schema({"whole": pairs, "holed": pairs}))
    got = pq.read_table(write(table, tmp_path / "f"))
    assert got.schema.types == [pairs, pa.list_(pa.float32())]
    assert got.to_pydict() == rows


def test_field_ids_reach_every_level(tmp_path):
    schema = pa.schema({"a": pa.list_(pa.struct({"x": pa.int8()})), "b": pa.string()})
    data = write(schema.empty_table(), tmp_path / "f").read_bytes()
    ids = {element[4].decode(): element.get(9) for element in footer(data)[2]}
    assert ids == {"schema": None, "a": 1, "list": None, "element": 2, "x": 3, "b": 4}


def decode_bound(raw, kind):
    """To what as_stored() gives."""
    if pa.types.is_floating(kind):
        return struct.unpack({2: "<e", 4: "<f", 8: "<d"}[len(raw)], raw)[0]
    if pa.types.is_decimal(kind):
        return int.from_bytes(raw, "big" if kind.precision > 18 else "little", signed=True)
    if pa.types.is_primitive(kind):
        return int.from_bytes(raw, "little", signed=not pa.types.is_unsigned_integer(kind))
    return raw.decode() if "string" in str(kind) else raw


def as_stored(column):
    kind = column.type
    if pa.types.is_decimal(kind):
        return [v and int(f"{v:f}".replace(".", "")) for v in column.to_pylist()]
    if pa.types.is_temporal(kind):
        column = column.combine_chunks().view(pa.int32() if kind.bit_width == 32 else pa.int64())
    return column.to_pylist()


def check_bounds(values, low, high, kind):
    values = [value for value in values if value is not None]
    for raw, extreme, sign in ((low, min(values), 1), (high, max(values), -1)):
        bound = decode_bound(raw, kind)
        size = len(extreme.encode()) if isinstance(extreme, str) else 0
        if max(size, len(extreme) if isinstance(extreme, bytes) else 0) <= 64:
            assert bound == extreme
        else:
            assert len(raw) < 70 and (bound <= extreme if sign == 1 else bound >= extreme)
        if isinstance(bound, float) and bound == 0:
            assert math.copysign(1, bound) == -sign


def check_page_index(data, chunk, values, kind):
    locations = Thrift(data, chunk[4]).struct()[1]
    index = Thrift(data, chunk[6]).struct()
    starts = [location[3] for location in locations] + [len(values)]
    assert len(locations) > 1 and locations[0][1] == chunk[3][9]
    for page, (start, end) in enumerate(itertools.pairwise(starts)):
        reader = Thrift(data, locations[page][1])
        header = reader.struct()
        assert zlib.crc32(reader.take(header[3])) == header[4] % 2**32
        assert reader.at == locations[page][1] + locations[page][2]
        assert header[5][1] == end - start
        assert index[5][page] == values[start:end].count(None)
        assert index[1][page] == (index[5][page] == end - start)
        if not index[1][page]:
            check_bounds(values[start:end], index[2][page], index[3][page], kind)
    for side in (2, 3) if index[4] else ():
        bounds = [decode_bound(raw, kind) for raw, null in zip(index[side], index[1]) if not null]
        assert bounds == sorted(bounds, reverse=index[4] == 2)


@pytest.mark.parametrize("kind", [k for k in FLAT_TYPES[1:-2] if k != pa.binary(70)], ids=str)
def test_statistics_and_page_indexes_describe_the_values(kind, tmp_path):
    table = random_table(random.Random(str(kind)), [pa.field(c, kind) for c in "abcdef"], 1200)
    path = write(table, tmp_path / "f", page_bytes=50, row_group_rows=600)
    data = path.read_bytes()
    indexed = 0
    for number, group in enumerate(footer(data)[4]):
        for chunk, column in zip(group[1], pq.ParquetFile(path).read_row_group(number).columns):
            values, statistics = as_stored(column), chunk[3][12]
            assert statistics[3] == column.null_count
            if 6 in chunk:
                check_bounds(values, statistics[6], statistics[5], kind)
                check_page_index(data, chunk, values, kind)
                indexed += 1
    assert indexed == 12


@pytest.mark.parametrize("prefix", ["", "k", "eight by", "https://example.com/", "é" * 40])
def test_bounds_hold_for_text_with_a_common_prefix(prefix, tmp_path):
    rng = random.Random(prefix)
    values = [prefix + "".join(rng.choices("\0aé", k=rng.randrange(12))) for _ in range(3000)]
    for order in (values, sorted(values), sorted(values, reverse=True)):
        data = write(pa.table({"s": order}), tmp_path / "f", page_bytes=1000).read_bytes()
        check_page_index(data, footer(data)[4][0][1][0], order, pa.string())


def test_text_too_great_to_round_up_has_no_bounds(tmp_path):
    path = write(pa.table({"s": ["a", "\U0010ffff" * 30]}), tmp_path / "f")
    column = pq.read_metadata(path).row_group(0).column(0)
    assert not column.statistics.has_min_max and not column.has_column_index


@pytest.mark.parametrize("condition", ["x > 5", "x = 'nan'", "x != 1", "x >= 0", "x <= 0", "x < 0"])
def test_pruning_by_statistics_keeps_nan_and_negative_zero(condition, tmp_path):
    values = [1.0, math.nan, math.nan, -math.nan, -0.0, -0.0, 0.0, 0.0, -1.0, None]
    path = write(pa.table({"x": values}), tmp_path / "f", row_group_rows=2)
    with duckdb.connect() as connection:
        connection.execute("create table whole as from read_parquet(?)", [str(path)])
        pruned = connection.read_parquet(str(path)).filter(condition).count("*").fetchall()
        assert pruned == connection.table("whole").filter(condition).count("*").fetchall()


@pytest.mark.parametrize(
    "make",
    [
        lambda n: n * 10**10,
        lambda n: f"key {n:06}",
        lambda n: f"a long and often repeated key {n // 50:06}",
        lambda n: datetime.date(2000, 1, 1) + datetime.timedelta(n),
    ],
)
def test_duckdb_probes_the_bloom_filters(make, tmp_path):
    table = pa.table({"other": range(2000), "key": [make(n) for n in range(2000)]})
    path = write(table, tmp_path / "f", sorted_by=[1], row_group_rows=1000)
    assert pq.read_metadata(path).row_group(1).sorting_columns[0].column_index == 1
    query = "select bloom_filter_excludes from parquet_bloom_probe(?, 'key', ?)"
    with duckdb.connect() as connection:
        found = [
            connection.execute(query, [str(path), make(n)]).fetchall() for n in range(0, 1000, 10)
        ]
    assert not any(first for (first,), _ in found)
    assert sum(second for _, (second,) in found) > 90
