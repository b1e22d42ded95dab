"""DuckDB with Tarn's extension, and kept from the network."""

import os
from unittest import mock

import duckdb
from tarn_daemon import BUILD

EXTENSION = BUILD / "lib/tarn.duckdb_extension"
OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


def connect(env, **config):
    """The extension reads `env` at its first call, and keeps the client that it makes then."""
    connection = duckdb.connect(config=OFFLINE | {"allow_unsigned_extensions": True} | config)
    connection.load_extension(str(EXTENSION))
    with mock.patch.dict(os.environ, env):
        connection.execute("SELECT count(*) FROM tarn_tables()").fetchall()
    return connection
