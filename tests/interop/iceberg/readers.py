"""A Tarn lake beside the Iceberg readers that check it."""

import uuid

import fastavro
import polars as pl
import pyarrow as pa
from pyiceberg.catalog.rest import RestCatalog

AT_ONCE = {"iceberg.enabled": "true", "iceberg.interval": "0"}


def plain(value):
    """Spells what differs only between libraries in one way."""
    if isinstance(value, dict) and list(value) == ["key", "value"]:
        return plain(tuple(value.values()))
    if isinstance(value, dict):
        return [(name, plain(item)) for name, item in value.items()]
    if isinstance(value, list | tuple):
        return type(value)(map(plain, value))
    if isinstance(value, uuid.UUID):
        return value.bytes
    if getattr(value, "tzinfo", None):
        return value.timestamp()
    return value


def rows(table):
    return sorted(repr(plain(row)) for row in table.to_pylist())


def avro(table, url):
    """The header and the records of a file, by fastavro."""
    with table.io.new_input(url).open() as file:
        reader = fastavro.reader(file)
        return reader.metadata, list(reader)


class Site:
    def __init__(self, daemon, **storage):
        self.daemon = daemon
        self.lake = daemon.connect()
        self.catalog = RestCatalog(
            "tarn", uri=f"{daemon.url}/iceberg", token=daemon.token, **storage
        )

    def create(self, schema, properties=None, **options):
        properties = AT_ONCE | (properties or {})
        name = f"t{uuid.uuid4().hex}"
        return self.lake.create_table(name, schema, properties=properties, **options)

    def publish(self, table):
        """Does all the upkeep that is due, and gives the table as pyiceberg sees it."""
        self.lake.run_worker(until_idle=True)
        lag = {"version": table.version, "versions_behind": 0, "lag_ms": 0, "error": None}
        assert table.describe()["iceberg"] == lag
        return self.catalog.load_table(table.name)

    def check(self, table, *filters):
        """Both readers must give what Tarn does. A filter is in a syntax that all three have."""
        seen = self.publish(table)
        assert seen.current_snapshot().summary["tarn.version"] == str(table.version)
        check_snapshot(table, seen, None, *filters)
        return seen


def check_snapshot(table, seen, snapshot_id, *filters):
    snapshot = seen.snapshot_by_id(snapshot_id or seen.metadata.current_snapshot_id)
    version = int(snapshot.summary["tarn.version"])
    for where in (None, *filters):
        expected = rows(table.scan(version=version, where=where).to_arrow())
        by_pyiceberg = seen.scan(row_filter=where or "true", snapshot_id=snapshot_id).to_arrow()
        assert rows(by_pyiceberg) == expected, where

        if snapshot.schema_id != seen.metadata.current_schema_id:
            continue  # Polars takes the columns of the latest snapshot for those of any.
        frame = pl.scan_iceberg(seen, snapshot_id=snapshot_id, reader_override="native")
        frame = (frame.filter(pl.sql_expr(where)) if where else frame).collect()
        assert rows(frame.to_arrow()) == expected, where

    stored = int(snapshot.summary["total-records"])
    dead = int(snapshot.summary["total-position-deletes"])
    assert stored - dead == table.scan(version=version).count()


def data_paths(seen):
    return {task.file.file_path for task in seen.scan().plan_files()}


def derived_paths(seen):
    return {path for path in data_paths(seen) if path.startswith(seen.location() + "/")}


def columns(**values):
    return pa.table(values)
