"""Scans as DuckDB relations, by way of a pyarrow dataset, which is what DuckDB pushes down into."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from . import _duckdb_filter, _native, _sql

if TYPE_CHECKING:
    from ._lake import Lake
    from ._scan import Scan

_DEFAULT_NAMESPACE = "default"
_MAX_LIMIT = 1 << 62
_PRIVATE_DATABASE = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,  # it would search the variables of this module
}
_IDENTIFIER = re.compile(rb'"((?:[^"]|"")*)"|[\w$\x80-\xff]*')


def _shown(field: pa.Field) -> pa.Field:
    """As DuckDB is to see it. It cannot read a float16, pushes no filter at all if there is a
    view, and rounds a constant to the unit of a zoned timestamp."""
    kind, types = field.type, pa.types
    if types.is_float16(kind):
        kind = pa.float32()
    elif types.is_string_view(kind):
        kind = pa.large_string()
    elif types.is_binary_view(kind):
        kind = pa.large_binary()
    elif types.is_timestamp(kind) and kind.tz:
        kind = pa.timestamp("us", kind.tz)
    elif types.is_struct(kind):
        kind = pa.struct(map(_shown, kind))
    elif types.is_map(kind):
        kind = pa.map_(_shown(kind.key_field), _shown(kind.item_field))
    elif types.is_large_list(kind):
        kind = pa.large_list(_shown(kind.value_field))
    elif types.is_nested(kind):
        kind = pa.list_(_shown(kind.value_field), getattr(kind, "list_size", -1))
    return field.with_type(kind)


class _Scanner:
    def __init__(self, scan: Scan) -> None:
        self._scan = scan

    def to_reader(self) -> pa.RecordBatchReader:
        rows = pa.RecordBatchReader.from_stream(self._scan)
        schema = pa.schema(map(_shown, rows.schema))
        if schema == rows.schema:
            return rows  # DuckDB then reads with no Python in between
        casts = [pc.CastOptions(kind, allow_time_truncate=True) for kind in schema.types]

        def convert(batch: pa.RecordBatch) -> pa.RecordBatch:
            columns = [column.cast(options=cast) for column, cast in zip(batch.columns, casts)]
            return pa.record_batch(columns, schema=schema)

        return pa.RecordBatchReader.from_batches(schema, map(convert, rows))


class _Dataset(ds.Dataset):  # type: ignore[misc]
    """It has only what DuckDB calls, and nothing behind pyarrow's own methods: keep it private."""

    def __init__(self, scan: Scan, takes_filters: bool = True) -> None:
        self._scan = scan
        self._takes_filters = takes_filters
        self._stored = scan.schema
        self._shown = pa.schema(map(_shown, self._stored))

    @property
    def schema(self) -> pa.Schema:
        return self._shown

    def scanner(
        self, columns: Sequence[str] | None = None, filter: pc.Expression | None = None
    ) -> _Scanner:
        columns = columns or self._stored.names
        where = None
        if filter is not None and self._takes_filters:
            where = _duckdb_filter.translate(filter, self._stored, columns)
        return _Scanner(self._scan.narrow(columns, where))


def relation(scan: Scan, connection: duckdb.DuckDBPyConnection | None) -> duckdb.DuckDBPyRelation:
    limit = _native.scan_describe(scan._handle)[2]
    rows = (connection or duckdb.default_connection()).from_arrow(_Dataset(scan, limit is None))
    # A filter must come after the scan's limit, and DuckDB keeps it there once it knows of one.
    return rows if limit is None else rows.limit(min(limit, _MAX_LIMIT))


def _identifiers(query: str) -> set[bytes]:
    """In lower case, as DuckDB compares them."""
    text = query.encode()
    found = (_IDENTIFIER.match(text, offset) for offset, _ in duckdb.tokenize(query))
    return {(word[1] or word[0]).replace(b'""', b'"').lower() for word in found if word}


def _tables_named_in(lake: Lake, query: str) -> Iterator[str]:
    """A column that has a table's name counts too, which only costs that table's plan."""
    words = _identifiers(query)
    for namespace in (info["name"] for info in lake.namespaces()):
        if namespace == _DEFAULT_NAMESPACE or namespace.encode().lower() in words:
            names = (info["name"] for info in lake.tables(namespace))
            yield from (name for name in names if name.split(".")[1].encode().lower() in words)


def sql(
    lake: Lake, query: str, parameters: object, config: Mapping[str, Any]
) -> duckdb.DuckDBPyRelation:
    connection = duckdb.connect(config={**_PRIVATE_DATABASE, **config})
    tables = [lake.table(name) for name in _tables_named_in(lake, query)]
    connection.execute('CREATE SCHEMA "default"; USE memory."default"')
    for table, version in zip(tables, lake.snapshot(tables)):
        namespace, name = map(_sql.column, table.name.split("."))
        connection.register(table.name, _Dataset(table.scan(version=version)))
        connection.execute(
            f"CREATE SCHEMA IF NOT EXISTS memory.{namespace}; "
            f"CREATE VIEW memory.{namespace}.{name} AS FROM {_sql.column(table.name)}"
        )
    return connection.sql(query, params=parameters)
