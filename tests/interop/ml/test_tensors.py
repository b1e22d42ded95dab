"""What each type of column becomes."""

from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
import tarnlake
import torch
from tarnlake.torch import Dataset, Ragged
from torch.utils.data import DataLoader

NUMBERS = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64".split()


@pytest.fixture
def filled(create):
    def make(schema, **columns):
        table = create(schema)
        table.write(pa.table(columns, table.schema))
        return table

    return make


@pytest.mark.parametrize("shuffle", [False, True])
def test_numbers_and_embeddings_keep_their_types_and_rows(filled, shuffle):
    matrix = np.random.default_rng(0).integers(0, 100, (50, 12))
    columns = {"id": range(50)}
    for kind in NUMBERS:
        columns[kind] = matrix[:, 0].astype(kind)
        columns[f"many_{kind}"] = pa.FixedSizeListArray.from_arrays(matrix.ravel().astype(kind), 12)
    schema = ", ".join(f"{kind} {kind}, many_{kind} fixed_list<{kind}, 12>" for kind in NUMBERS)

    batches = list(Dataset(filled(f"id int64, {schema}", **columns), 7, shuffle=shuffle))
    assert len(batches) == 8
    for batch in batches:
        for kind in NUMBERS:
            expected = matrix[batch["id"].numpy()].astype(kind)
            np.testing.assert_array_equal(batch[f"many_{kind}"].numpy(), expected, strict=True)
            np.testing.assert_array_equal(batch[kind].numpy(), expected[:, 0], strict=True)


@pytest.mark.parametrize("workers", [0, 1])
def test_other_types(filled, workers):
    table = filled(
        "text string, image binary, day date, at timestamp(s), price decimal(3,1), "
        "tokens list<int32>, words list<string>, grid fixed_list<fixed_list<int8, 1>, 2>, "
        "box struct<x float32, label string>",
        text=["skipped", "é", None],
        image=[b"", b"\0\xff", None],
        day=[date(1970, 1, day) for day in (1, 2, 3)],
        at=[datetime(1970, 1, 1, 0, minute) for minute in (0, 1, 2)],
        price=[None, Decimal("1.5"), None],
        tokens=[[9], [1, 2], [3]],
        words=[[], ["a"], None],
        grid=[[[0], [0]], [[1], [2]], [[3], [4]]],
        box=[{"x": x, "label": "a"} for x in (0, 1, 2)],
    )
    [batch] = DataLoader(
        Dataset(table.scan(where="day > '1970-01-01'"), 2), None, num_workers=workers
    )
    assert (batch["text"], batch["image"]) == (["é", None], [b"\0\xff", None])
    assert (batch["day"].tolist(), batch["at"].tolist()) == ([1, 2], [60, 120])
    assert (batch["price"], batch["words"]) == ([Decimal("1.5"), None], [["a"], None])
    assert batch["grid"].tolist() == [[[1], [2]], [[3], [4]]]
    assert (batch["box"]["x"].tolist(), batch["box"]["label"]) == ([1, 2], ["a", "a"])
    assert isinstance(batch["tokens"], Ragged)
    assert batch["tokens"].padded(-1).tolist() == [[1, 2], [3, -1]]


def test_lists_in_later_batches_begin_at_zero(filled):
    rows = [list(range(length)) for length in (3, 0, 2, 1, 0)]
    batches = Dataset(filled("x large_list<int64>", x=rows), 2)
    assert [row.tolist() for batch in batches for row in batch["x"].rows()] == rows
    assert [batch["x"].offsets.tolist() for batch in batches] == [[0, 3, 3], [0, 2, 3], [0, 0]]


def test_a_null_is_filled_or_named(filled):
    table = filled(
        "n int32, flag bool, e fixed_list<float16, 2>, tokens list<int8>, box struct<x float64>",
        n=[1, None, 3],
        flag=[None, True, False],
        e=pa.array([None, [1, None], [2, 3]], pa.list_(pa.float32(), 2)),
        tokens=[[1, None], None, [2]],
        box=[None, {"x": None}, {"x": 1}],
    )
    fills = {"n": -1, "flag": False, "e": 0.5, "tokens": 7, "box": float("inf")}
    [batch] = Dataset(table, 3, fill_null=fills)
    assert (batch["n"].tolist(), batch["n"].dtype) == ([1, -1, 3], torch.int32)
    assert batch["flag"].tolist() == [False, True, False]
    assert batch["e"].tolist() == [[0.5, 0.5], [1, 0.5], [2, 3]]
    assert [row.tolist() for row in batch["tokens"].rows()] == [[1, 7], [], [2]]
    assert batch["box"]["x"].tolist() == [float("inf"), float("inf"), 1]
    assert next(iter(Dataset(table, 1, fill_null=fills)))["e"].tolist() == [[0.5, 0.5]]
    for column in fills:
        with pytest.raises(tarnlake.InvalidError, match=f"column '{column}' holds a NULL"):
            list(Dataset(table.scan(column), 3))
    with pytest.raises(tarnlake.InvalidError, match="gives 0.5 for column 'n', which holds int32"):
        Dataset(table, 3, fill_null={"n": 0.5})
    with pytest.raises(tarnlake.InvalidError, match="names 'm', which the scan does not read"):
        Dataset(table, 3, fill_null={"m": 0})


def test_a_transform_gets_tensors_or_arrow(filled):
    table = filled("n int64", n=[1, None])
    assert list(Dataset(table, 2, tensors=False, transform=pa.RecordBatch.to_pydict)) == [
        {"n": [1, None]}
    ]
    assert list(Dataset(table, 2, fill_null={"n": 4}, transform=lambda b: b["n"].sum())) == [5]


@pytest.mark.filterwarnings("error")
def test_an_embedding_is_not_copied_and_can_be_changed_in_place(filled):
    dataset = Dataset(filled("e fixed_list<float32, 2>", e=[[1, 1]] * 4), 2)
    first, second = (batch["e"] for batch in dataset)
    assert second.data_ptr() == first.data_ptr() + first.nbytes
    first.zero_()
    assert second.tolist() == next(iter(dataset))["e"].tolist() == [[1, 1], [1, 1]]


def test_whatever_a_transform_makes_arrives_from_a_worker(filled):
    def transform(batch):
        n = batch["n"]
        return {"strided": n[::2], "half": n.bfloat16(), "big": n.repeat(1 << 16), "one": n.sum()}

    dataset = Dataset(filled("n int64", n=[1, 2, 3]), 3, transform=transform)
    [expected], [got] = dataset, DataLoader(dataset, None, num_workers=1)
    assert (type(got), list(got)) == (dict, list(expected))
    torch.testing.assert_close(got, expected)
    assert [name for name in got if got[name].is_shared()] == ["half", "big"]
