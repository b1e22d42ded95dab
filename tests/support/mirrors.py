"""Runs `tarn ingest postgres`, and compares the lake with its source."""

import json
import os
import struct
import subprocess
import tempfile
import time
from collections import Counter
from decimal import Decimal

import pyarrow as pa
import tarnlake
from postgres_server import PROGRAMS, Connection, SqlError
from tarn_daemon import BUILD

PATIENCE_SECONDS = 90
AS_MIRRORED = (
    "SET DateStyle = ISO; SET TimeZone = UTC; SET IntervalStyle = iso_8601;"
    " SET extra_float_digits = 3; SET bytea_output = hex"
)
TABLES = """
    SELECT c.oid, format('%s %s', CASE relkind WHEN 'r' THEN 'ONLY' END, c.oid::regclass), relname
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE nspname = 'public' AND relkind IN ('r', 'p') AND NOT relispartition
"""
COLUMNS = """
    SELECT attname, quote_ident(attname) FROM pg_attribute
    WHERE attrelid = {} AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum
"""


def eventually(condition, describe=lambda: ""):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, describe()
        time.sleep(0.05)


def copies(said):
    """The tables that a mirror has said it is copying."""
    return [line.split()[1].rstrip(":") for line in said.splitlines() if line.startswith("Copying")]


def _in_source(value, kind):
    """SQL for a value as the lake's type stores it, by other routes than the mirror takes."""
    if pa.types.is_list(kind):
        item = _in_source("item", kind.value_type)
        items = f"ARRAY(SELECT {item} FROM (SELECT unnest({value}) item) items)"
        return f"CASE WHEN {value} IS NOT NULL THEN to_json({items}) END"
    if pa.types.is_date(kind):
        return f"{value} - date '1970-01-01'"
    if pa.types.is_temporal(kind):
        return f"(extract(epoch FROM {value}) * 1000000)::int8"
    if pa.types.is_boolean(kind):
        return f"{value}::bool"
    if pa.types.is_binary(kind):
        return f"encode({value}, 'hex')"
    return f"CASE WHEN num_nulls({value}) = 0 THEN format('%s', {value}) END"


def _from_source(value, kind):
    if value is None:
        return None
    if pa.types.is_list(kind):
        return tuple(_from_source(item, kind.value_type) for item in value)
    if pa.types.is_float32(kind):
        return repr(struct.unpack("f", struct.pack("f", float(value)))[0])
    if pa.types.is_floating(kind):
        return repr(float(value))
    if pa.types.is_decimal(kind):
        return Decimal(value)
    return int(value) if pa.types.is_integer(kind) else value


def _from_lake(scalar):
    kind = scalar.type
    if not scalar.is_valid:
        return None
    if pa.types.is_list(kind):
        return tuple(map(_from_lake, scalar.values))
    if pa.types.is_temporal(kind):
        return scalar.value
    if pa.types.is_floating(kind):
        return repr(scalar.as_py())
    if pa.types.is_binary(kind):
        return scalar.as_py().hex()
    return str(scalar.as_py()) if kind == pa.uuid() else scalar.as_py()


class Mirror:
    """Of a new database, into a namespace of the same name unless `flags` are changed."""

    def __init__(self, server, daemon, options=""):
        self.server, self.daemon = server, daemon
        self.name = server.create_database(options)
        self.url = server.url(self.name)
        self.flags = ["--namespace", self.name, "--interval", "20ms"]
        self.sql = Connection(self.url)
        self.lake = daemon.connect()
        self.process = None
        self._log = tempfile.TemporaryFile()

    def _spawn(self, flags, url=None, **options):
        command = [BUILD / "bin/tarn", "ingest", "postgres", url or self.url, *self.flags, *flags]
        return subprocess.Popen(command, env=os.environ | self.daemon.env, **options)

    def once(self, *flags, status=0, url=None):
        """Gives what it said."""
        process = self._spawn(["--once", *flags], url, stderr=subprocess.PIPE, text=True)
        try:
            said = process.communicate(timeout=PATIENCE_SECONDS)[1]
        finally:
            process.kill()
        assert process.returncode == status, said
        return said

    def start(self, *flags, url=None):
        self.process = self._spawn(flags, url, stderr=self._log)

    def log(self):
        return os.pread(self._log.fileno(), 1 << 24, 0).decode()

    def stop(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE_SECONDS) == 0, self.log()

    def kill(self):
        assert self.process.poll() is None, self.log()
        self.process.kill()
        self.process.wait()

    def pgbench(self, *flags, **options):
        command = [PROGRAMS / "pgbench", *map(str, flags), self.url]
        return subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options
        )

    def table(self, name):
        return self.lake.table(f"{self.name}.{name}")

    def names(self):
        found = (table["name"].split(".") for table in self.lake.tables())
        return sorted(name for space, name in found if space == self.name)

    def _table_difference(self, sql, oid, source_name, name):
        rows = self.table(name).scan().to_arrow()
        columns = dict(sql(COLUMNS.format(oid)))
        if sorted(columns) != sorted(rows.column_names):
            return f"{name} has the columns {rows.column_names}, not {list(columns)}"
        kinds = rows.schema.types
        cells = [_in_source(columns[field.name], field.type) for field in rows.schema]
        found = sql(f"SELECT json_build_array({', '.join(cells)}) FROM {source_name}")
        theirs = Counter(tuple(map(_from_source, json.loads(row), kinds)) for (row,) in found)
        ours = Counter(zip(*(map(_from_lake, column) for column in rows.columns)))
        if ours != theirs:
            lacks, extra = (
                [{c: v for c, v in zip(rows.column_names, row) if v is not None} for row in some]
                for some in (theirs - ours, ours - theirs)
            )
            return f"{name} lacks {lacks!r:.600} and has {extra!r:.600}"
        return None

    def difference(self):
        """The first way in which the lake is not the source's schema `public`, or None."""
        with Connection(self.url) as sql:
            sql(AS_MIRRORED)
            tables = sql(TABLES)
            if (ours := self.names()) != (theirs := sorted(name for *_, name in tables)):
                return f"the tables are {ours}, not {theirs}"
            return next(filter(None, (self._table_difference(sql, *t) for t in tables)), None)

    def _has_caught_up(self):
        assert self.process.poll() is None, self.log()
        try:
            self._problem = self.difference()
        except (tarnlake.NotFoundError, SqlError, ArithmeticError, ValueError) as error:
            self._problem = error  # a table or a type is about to be replaced
        return self._problem is None

    def catch_up(self, *flags):
        """Until the lake equals the source. Gives what the mirror has said."""
        if self.process and self.process.returncode is None:
            eventually(self._has_caught_up, lambda: f"{self._problem}\n{self.log()}")
            return self.log()
        said = self.once(*flags)
        problem = self.difference()
        assert problem is None, f"{problem}\n{said}"
        return said

    def close(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        self.sql.close()
        self._spawn(["--remove"], stderr=subprocess.DEVNULL).wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
