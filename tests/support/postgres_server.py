"""A real PostgreSQL on loopback to mirror, and a small client for it on libpq."""

import ctypes
import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from minio_server import free_port

PROGRAMS = Path(
    os.environ.get("TARN_POSTGRES_BIN")
    or max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: int(path.parent.name))
)
START_SECONDS = 120
FATAL_ERROR = 7

_database_numbers = itertools.count(1)
_libpq = ctypes.CDLL("libpq.so.5")
for _name, _result, *_arguments in [
    ("PQconnectdb", ctypes.c_void_p, ctypes.c_char_p),
    ("PQstatus", ctypes.c_int, ctypes.c_void_p),
    ("PQerrorMessage", ctypes.c_char_p, ctypes.c_void_p),
    ("PQexec", ctypes.c_void_p, ctypes.c_void_p, ctypes.c_char_p),
    ("PQresultStatus", ctypes.c_int, ctypes.c_void_p),
    ("PQntuples", ctypes.c_int, ctypes.c_void_p),
    ("PQnfields", ctypes.c_int, ctypes.c_void_p),
    ("PQgetisnull", ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_int),
    ("PQgetvalue", ctypes.c_char_p, ctypes.c_void_p, ctypes.c_int, ctypes.c_int),
    ("PQclear", None, ctypes.c_void_p),
    ("PQfinish", None, ctypes.c_void_p),
]:
    getattr(_libpq, _name).restype = _result
    getattr(_libpq, _name).argtypes = _arguments


class SqlError(Exception):
    pass


def _cell(result, row, column):
    if _libpq.PQgetisnull(result, row, column):
        return None
    return _libpq.PQgetvalue(result, row, column).decode()


class Connection:
    """Call it with SQL, for the last statement's rows as text."""

    def __init__(self, url):
        self.url = url
        self._handle = _libpq.PQconnectdb(url.encode())
        if _libpq.PQstatus(self._handle) != 0:
            error = self._error()
            self.close()
            raise error
        self("SET client_min_messages = error; SET client_encoding = 'UTF8'")

    def _error(self):
        return SqlError(_libpq.PQerrorMessage(self._handle).decode())

    def __call__(self, sql):
        result = _libpq.PQexec(self._handle, sql.encode())
        try:
            if _libpq.PQresultStatus(result) == FATAL_ERROR:
                raise self._error()
            rows, columns = range(_libpq.PQntuples(result)), range(_libpq.PQnfields(result))
            return [tuple(_cell(result, row, column) for column in columns) for row in rows]
        finally:
            _libpq.PQclear(result)

    def value(self, sql):
        ((value,),) = self(sql)
        return value

    def close(self):
        _libpq.PQfinish(self._handle)
        self._handle = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Postgres:
    """Trusts every role. `settings` override the defaults. Use it in a `with` block."""

    def __init__(self, **settings):
        self.directory = Path(tempfile.mkdtemp(prefix="tarn-source-"))
        self.port = free_port()
        self.settings = {"wal_level": "logical"} | settings
        self._process = None
        # PostgreSQL refuses to run as root.
        self._account = {"user": "postgres", "cwd": "/"} if os.geteuid() == 0 else {}
        try:
            if self._account:
                shutil.chown(self.directory, "postgres")
            command = [PROGRAMS / "initdb", "-D", self.directory, "-U", "postgres", "--no-sync"]
            command += ["-A", "trust", "-E", "UTF8", "--locale", "C"]
            subprocess.run(command, check=True, capture_output=True, **self._account)
            self.start()
        except BaseException:
            self.close()
            raise

    def url(self, database="postgres", user="postgres"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def create_database(self, options=""):
        """Gives its name, which no other server has."""
        name = f"db{next(_database_numbers)}"
        with Connection(self.url()) as sql:
            sql(f"CREATE DATABASE {name} {options}")
        return name

    def start(self):
        fixed = {"port": self.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": ""}
        command = [PROGRAMS / "postgres", "-D", self.directory]
        command += [f"--{name}={value}" for name, value in (self.settings | fixed).items()]
        self._log = tempfile.TemporaryFile()
        self._process = subprocess.Popen(command, stderr=self._log, **self._account)
        deadline = time.monotonic() + START_SECONDS
        while True:
            try:
                return Connection(self.url()).close()
            except SqlError:
                if self._process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"PostgreSQL did not start:\n{self.log()}") from None
                time.sleep(0.02)

    def log(self):
        return os.pread(self._log.fileno(), 1 << 20, 0).decode(errors="replace")

    def stop(self, crash=False):
        if self._process and self._process.poll() is None:
            self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self._process.wait(START_SECONDS)

    def restart(self, crash=False, **settings):
        self.stop(crash)
        self.settings |= settings
        self.start()

    def close(self):
        try:
            self.stop(crash=True)
        finally:
            shutil.rmtree(self.directory, ignore_errors=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
