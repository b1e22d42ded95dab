"""Bad input gives a clear error, commits nothing and leaves no file."""

import re
from pathlib import Path

import pyarrow as pa
import pytest
import tarnlake
from tarn_daemon import ROOT, Daemon

GOOD = pa.table({"id": [1], "n": [1], "s": ["a"]})
MANY = 100_000


def stored_files(table):
    return {path for path in Path(table.describe()["location"]).rglob("*") if path.is_file()}


@pytest.fixture
def table(create):
    """It must be as it was when the test ends."""
    table = create("id int64, n int8, s string", key="id")
    version = table.write(GOOD)
    files = stored_files(table)
    yield table
    assert (table.version, stored_files(table)) == (version, files)
    assert table.scan().to_arrow().to_pylist() == GOOD.to_pylist()


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        (lambda: {"id": [*range(MANY), None]}, [f"row {MANY + 1}", "id"]),
        (lambda: {"id": range(MANY + 1), "n": [0] * MANY + [300]}, [f"row {MANY + 1}", "300"]),
        (
            lambda: {"id": range(MANY + 1), "s": pa.array([b""] * MANY + [b"\xff"]).view("string")},
            [f"row {MANY + 1}", '"s"', "UTF-8"],
        ),
        (lambda: {"id": [2], "colour": ["red"]}, ["colour"]),
        (lambda: {"id": [2], "n": ["many"]}, ["string", "int8"]),
        (lambda: {"n": [2]}, ["id"]),
    ],
    ids=["null key", "overflow", "bad text", "unknown column", "wrong type", "no key"],
)
def test_bad_rows_are_refused_by_name(table, columns, words):
    with pytest.raises(tarnlake.InvalidError) as caught:
        table.write(pa.table(columns()))
    assert all(word in str(caught.value) for word in words), caught.value


@pytest.mark.parametrize(
    ("raised", "expected"), [(RuntimeError, tarnlake.Error), (KeyboardInterrupt, KeyboardInterrupt)]
)
def test_an_input_that_fails_midway_commits_nothing(table, raised, expected):
    def batches():
        yield pa.record_batch({"id": range(MANY)})
        raise raised("the source broke")

    with pytest.raises(expected, match="the source broke"):
        table.write(pa.RecordBatchReader.from_batches(pa.schema({"id": pa.int64()}), batches()))


def test_wrong_arguments_say_what_is_expected(lake, table):
    for error, words, call in [
        (TypeError, "__arrow_c_stream__", lambda: table.write([{"id": 1}])),
        (tarnlake.InvalidError, "expected a table", lambda: table.write(pa.chunked_array([[1]]))),
        (TypeError, "lake.table", lambda: lake.transaction().write(table.name, GOOD)),
        (ValueError, "null character", lambda: table.scan(where="id = 1\0 OR true")),
        (ValueError, "0 or more", lambda: table.scan(limit=-1)),
        (tarnlake.InvalidError, "colour", lambda: table.scan(["colour"])),
        (tarnlake.NotFoundError, "99", lambda: table.scan(version=99)),
        (tarnlake.NotFoundError, "missing", lambda: lake.table("missing")),
        (tarnlake.ExistsError, "exists", lambda: lake.create_table(table.name, "a int8")),
        (tarnlake.InvalidError, "csv, tsv", lambda: lake.read_files("a", format="xls")),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_a_bad_token_is_refused(daemon, table):
    with pytest.raises(tarnlake.UnauthenticatedError, match="token"):
        tarnlake.connect(daemon.url, token="wrong").table(table.name).write(GOOD)


def test_a_stopped_daemon_is_named_and_the_handle_works_when_it_is_back():
    with Daemon() as daemon:
        table = daemon.connect(retry_seconds=0.2).create_table("t", GOOD)
        daemon.stop()
        # A commit sent on the connection that was left open would have an unknown outcome.
        for call in (table.scan, lambda: table.write(GOOD)):
            with pytest.raises(tarnlake.UnavailableError, match=daemon.url):
                call()
        daemon.start()
        assert table.scan().to_arrow().num_rows == 0
        table.write(GOOD)
        assert table.scan().to_arrow().equals(GOOD)


@pytest.mark.parametrize("read", ["to_arrow", "to_polars", "batches"])
def test_a_damaged_file_raises_tarns_own_error(create, read):
    table = create("n int64")
    table.write(pa.table({"n": [n * n for n in range(1000)]}))
    path = Path(table.files()[0]["path"])
    content = bytearray(path.read_bytes())
    content[100] ^= 0xFF
    path.write_bytes(content)
    with pytest.raises(tarnlake.CorruptError, match=re.escape(path.name)):
        list(getattr(table.scan(), read)())


def test_every_status_has_an_exception():
    statuses = re.findall(r"TARN_\w+ = (\d+)", (ROOT / "common/base/status.h").read_text())
    known = sorted(error.status for error in tarnlake.Error.__subclasses__())
    assert [0, *known] == list(map(int, statuses))
