import shutil

import pyarrow as pa
import pytest
from pyspark.errors import StreamingQueryException


def ids(*values):
    return pa.table({"id": values})


@pytest.fixture
def stream(spark):
    return lambda table, **options: spark.readStream.format("tarn").load(table.name, **options)


@pytest.fixture
def checkpoint(tmp_path):
    return tmp_path / "checkpoint"


@pytest.fixture
def drain(checkpoint):
    """Runs a query into a table, or a function of each batch, until it has caught up."""

    def run(frame, sink, mode="append", checkpoint=checkpoint, **options):
        writer = frame.writeStream.outputMode(mode).option("checkpointLocation", str(checkpoint))
        if callable(sink):
            query = writer.foreachBatch(sink).start()
        else:
            query = writer.format("tarn").start(sink, **options)
        try:
            query.processAllAvailable()
        finally:
            query.stop()

    return run


def forget_last_commit(checkpoint):
    """As if the driver died just after Tarn committed the batch."""
    last = max((checkpoint / "commits").glob("[0-9]*"), key=lambda path: int(path.name))
    last.unlink()
    last.with_name(f".{last.name}.crc").unlink()


def test_a_changelog_mirrors_a_table_across_restarts(lake, create, stream, drain, rows, name):
    source = create("id int64, n int64", key="id", merge={"n": "sum"})
    source.write(pa.table({"id": [1, 2, 3], "n": [1, 1, 1]}))
    drain(stream(source, changes=True), name, key="id")
    assert rows(lake.table(name)) == rows(source)

    source.write(pa.table({"id": [1, 4], "n": [5, 5]}))
    source.delete("id = 2")
    source.compact()
    source.write(pa.table({"id": [1], "n": [1]}))
    drain(stream(source, changes=True, splits=2), name, key="id")
    assert rows(lake.table(name)) == [(1, 7), (3, 1), (4, 5)]


def test_a_batch_that_runs_again_lands_once(create, stream, drain, checkpoint, rows):
    source, sink = create("id int64"), create("id int64")
    source.write(ids(1))
    drain(stream(source), sink.name)
    source.write(ids(2))
    drain(stream(source), sink.name)

    forget_last_commit(checkpoint)
    source.write(pa.table({"id": [3], "new": [3]}), evolve=True)
    drain(stream(source), sink.name, evolve=True)
    assert rows(sink) == [(1, None), (2, None), (3, 3)]

    for log in "offsets", "commits":
        shutil.rmtree(checkpoint / log)
    with pytest.raises(StreamingQueryException, match="committed batch 2, but is now at 0"):
        drain(stream(source), sink.name)


def test_a_new_checkpoint_directory_is_another_writer(create, stream, drain, checkpoint, rows):
    one, other, sink = (create("id int64") for _ in range(3))
    one.write(ids(1))
    other.write(ids(2))
    drain(stream(one), sink.name)
    drain(stream(other), sink.name, checkpoint=checkpoint.with_name("other"))
    shutil.rmtree(checkpoint)
    drain(stream(one), sink.name)

    assert rows(sink) == [(1,), (1,), (2,)]


def test_a_checkpoint_stays_with_its_tables(create, stream, drain):
    source, sink, other = (create("id int64") for _ in range(3))
    drain(stream(source), sink.name)
    source.write(ids(1))

    with pytest.raises(StreamingQueryException, match="checkpoint is of another table"):
        drain(stream(other), sink.name)
    with pytest.raises(StreamingQueryException, match="has written to another table"):
        drain(stream(source), other.name)


def test_a_first_batch_since_the_latest_version_begins_where_it_did(
    spark, create, stream, drain, checkpoint
):
    source, seen = create("id int64"), []
    source.write(ids(1))
    frame = stream(source, since="latest")
    source.write(ids(2))
    drain(frame, lambda batch, _: seen.extend(batch.collect()))
    forget_last_commit(checkpoint)
    drain(stream(source, since="latest"), lambda batch, _: seen.extend(batch.collect()))

    assert [row.id for row in seen] == [2, 2]


def test_a_stream_of_rows_stops_at_a_delete(create, stream, drain, name):
    source = create("id int64")
    source.write(ids(1, 2))
    source.delete("id = 1")

    with pytest.raises(StreamingQueryException, match="were updated or deleted"):
        drain(stream(source, since=0), name)


def test_a_consumer_holds_back_cleanup(create, stream, drain, rows):
    source, sink = create("id int64", key="id"), create("id int64", key="id")
    source.write(ids(1))
    drain(stream(source, changes=True, consumer="spark"), sink.name)
    source.overwrite(ids(2))
    source.write(ids(3))
    source.vacuum("0s", force=True)
    drain(stream(source, changes=True, consumer="spark"), sink.name)

    assert rows(sink) == [(2,), (3,)]


def test_a_query_that_takes_what_is_available_now(lake, create, stream, checkpoint, rows, name):
    source = create("id int64, v int64")
    source.write(pa.table({"id": [1, 2], "v": [1, 2]}))
    writer = stream(source, where="v > 1", columns="id").writeStream.trigger(availableNow=True)
    writer.format("tarn").start(name, checkpointLocation=str(checkpoint)).awaitTermination()

    assert rows(lake.table(name)) == [(2,)]


def test_complete_mode_overwrites(create, stream, drain, rows):
    source, sink = create("id int64"), create("count int64")
    for batch in ids(1, 2), ids(3):
        source.write(batch)
        drain(stream(source).groupBy().count(), sink.name, "complete")

    assert rows(sink) == [(3,)]


def test_a_writer_in_foreach_batch_lands_each_batch_once(create, stream, drain, checkpoint, rows):
    source, sink = create("id int64"), create("id int64")
    source.write(ids(1))

    def write_twice(batch, _):
        for writer in "first", "second":
            batch.write.format("tarn").mode("append").save(sink.name, writer=writer)

    drain(stream(source), write_twice)
    forget_last_commit(checkpoint)
    drain(stream(source), write_twice)
    assert rows(sink) == [(1,), (1,)]


def test_changes_as_a_batch(create, load, rows):
    table = create("id int64, v int64", key="id")
    for v in 1, 2, 3:
        table.write(pa.table({"id": [1], "v": [v]}))

    changes = load(table, changes=True, since=1, version=2)
    assert rows(changes) == [(1, 1, "update_before", 2), (1, 2, "update_after", 2)]
    assert rows(changes.where("_change = 'update_after'").select("v")) == [(2,)]


def test_update_mode_is_left_to_foreach_batch(create, stream, drain, name):
    with pytest.raises(StreamingQueryException, match="does not support Update mode"):
        drain(stream(create("id int64")), name, "update")
