"""A table gives back the Arrow types and values that it was given, in whatever layout."""

import decimal
import random

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import tarnlake
from polars.testing import assert_frame_equal
from random_tables import FLAT_TYPES, random_field, random_table


def round_trip(create, data):
    table = create(data.schema)
    table.write(data)
    got = table.scan().to_arrow()
    got.validate(full=True)
    assert table.schema == got.schema
    return got


@pytest.mark.parametrize("kind", [*FLAT_TYPES, pa.date64()], ids=str)
def test_every_flat_type_comes_back(create, kind):
    if kind == pa.date64():
        data = pa.table({"c": pa.array([0, None, 0, -86_400_000, None], kind)})
    else:
        data = random_table(random.Random(1), [pa.field("c", kind)], 300)
    assert round_trip(create, data.slice(3)).equals(data.slice(3))


@pytest.mark.parametrize("seed", range(25))
def test_random_nested_schemas_come_back(create, seed):
    rng = random.Random(seed)
    whole = random_table(rng, [random_field(rng, f"c{i}", 3) for i in range(5)], 200)
    data = pa.concat_tables([whole.slice(rng.randrange(100), 70), whole.slice(0, 0), whole])
    assert round_trip(create, data).equals(data)


WORDS = ["a", None, "long enough to leave the view", "a", "a", None, "é"]
LISTS = [[1, 2], None, [], [3, None]]
CENTS = [decimal.Decimal("-1.25"), None, decimal.Decimal("9.99")]


@pytest.mark.parametrize(
    ("array", "stored"),
    [
        (pa.array(WORDS).dictionary_encode(), pa.string()),
        (pa.array(WORDS).dictionary_encode(null_encoding="encode"), pa.string()),
        (pa.array(WORDS, pa.dictionary(pa.uint8(), pa.string())), pa.string()),
        (pa.array(WORDS, pa.run_end_encoded(pa.int16(), pa.string())), pa.string()),
        (pa.array(LISTS, pa.list_view(pa.int8())).take([3, 0, 1, 0, 2]), pa.list_(pa.int8())),
        (pa.array(LISTS, pa.large_list_view(pa.int8())), pa.large_list(pa.int8())),
        (
            pa.array([WORDS, None], pa.list_(pa.dictionary(pa.int8(), pa.utf8()))),
            pa.list_(pa.utf8()),
        ),
        (pa.array(CENTS, pa.decimal32(3, 2)), pa.decimal128(3, 2)),
        (pa.array(CENTS, pa.decimal64(12, 2)), pa.decimal128(12, 2)),
        (pa.array(CENTS, pa.decimal256(38, 2)), pa.decimal128(38, 2)),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_an_encoding_is_stored_as_its_values(create, array, stored):
    column = pa.chunked_array([array, array.slice(1), array.slice(1, 1)])
    got = round_trip(create, pa.table({"c": column}))["c"]
    assert got.type == stored
    assert got.to_pylist() == column.to_pylist()


def test_each_batch_may_bring_another_dictionary(create):
    def batches():
        for number in range(50):
            yield pa.record_batch({"c": pa.array([f"word {number}"]).dictionary_encode()})

    schema = next(batches()).schema
    table = create(schema)
    table.write(pa.RecordBatchReader.from_batches(schema, batches()))
    assert table.scan().to_arrow()["c"].to_pylist() == [f"word {n}" for n in range(50)]


def test_text_comes_as_views_on_request(create):
    table = create("s string, b large_binary, l list<string>")
    data = pa.table({"s": WORDS, "b": pa.array(WORDS, pa.binary()), "l": [WORDS] * len(WORDS)})
    table.write(data)
    got = table.scan().to_arrow(string_views=True)
    got.validate(full=True)
    assert got.schema.types == [pa.string_view(), pa.binary_view(), pa.list_(pa.string_view())]
    assert got.to_pylist() == data.to_pylist()


def test_polars_frames_go_in_and_come_out(create):
    frame = pl.DataFrame(
        {
            "text": WORDS[:4],
            "list": LISTS,
            "vector": pl.Series([[1, 2], None, [3, 4], [5, 6]], dtype=pl.Array(pl.Float32, 2)),
            "record": [{"a": "x"}, None, {"a": None}, {"a": "y"}],
            "nothing": [None] * 4,
            "category": pl.Series(WORDS[:4], dtype=pl.Categorical),
        }
    )
    table = create(frame)
    table.write(frame)
    assert_frame_equal(table.scan().to_polars(), frame.cast({"category": pl.String}))


def test_pandas_frames_go_in_and_come_out(create):
    frame = pd.DataFrame({"n": [1, 2], "s": ["a", None], "t": pd.to_datetime([0, 1], utc=True)})
    table = create(frame)
    table.write(frame)
    pd.testing.assert_frame_equal(table.scan().to_pandas(), frame)


def test_a_pandas_index_is_a_column_only_if_it_has_a_name(create):
    frame = pd.DataFrame({"id": [5, 6, 7, 8], "n": [1, 2, 3, 4]}).iloc[[3, 0, 1]]
    table = create(frame)
    table.write(frame)
    table.write(frame.set_index("id"))
    assert table.scan().to_arrow().to_pydict() == {"id": [8, 5, 6] * 2, "n": [4, 1, 2] * 2}


def test_duckdb_relations_go_in_and_scans_come_out(create, duck):
    relation = duck.sql("SELECT range AS n, range::VARCHAR AS s FROM range(200000)")
    table = create("n int64, s string")
    table.write(relation)
    duck.register("scan", table.scan())
    assert duck.sql("SELECT count(*) FROM scan WHERE n::VARCHAR = s").fetchone() == (200_000,)


@pytest.mark.parametrize("kind", [pa.month_day_nano_interval(), pa.dense_union([])], ids=str)
def test_a_type_that_cannot_be_stored_is_refused_with_its_column(create, kind):
    with pytest.raises(tarnlake.UnsupportedError, match='column "odd"'):
        create(pa.schema({"id": pa.int8(), "odd": kind}))
