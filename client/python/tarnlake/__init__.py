"""Tables in a Tarn lakehouse, with rows in and out as Arrow. Start with `connect`."""

from . import _native
from ._arrow import ArrowSchema, ArrowStream, Rows
from ._errors import (
    CancelledError,
    ConflictError,
    CorruptError,
    DeniedError,
    Error,
    ExistsError,
    InternalError,
    InvalidError,
    NotFoundError,
    OutOfMemoryError,
    StorageError,
    TooLargeError,
    UnauthenticatedError,
    UnavailableError,
    UnknownOutcomeError,
    UnsupportedError,
)
from ._lake import FileRows, Lake, connect
from ._reports import (
    ColumnInfo,
    CommitInfo,
    Description,
    FileInfo,
    NamespaceInfo,
    TableInfo,
    Version,
)
from ._scan import Scan, Split
from ._table import Table
from ._transaction import PartWriter, Transaction, Writer

__version__ = _native.VERSION

__all__ = [
    "ArrowSchema",
    "ArrowStream",
    "CancelledError",
    "ColumnInfo",
    "CommitInfo",
    "ConflictError",
    "CorruptError",
    "DeniedError",
    "Description",
    "Error",
    "ExistsError",
    "FileInfo",
    "FileRows",
    "InternalError",
    "InvalidError",
    "Lake",
    "NamespaceInfo",
    "NotFoundError",
    "OutOfMemoryError",
    "PartWriter",
    "Rows",
    "Scan",
    "Split",
    "StorageError",
    "Table",
    "TableInfo",
    "TooLargeError",
    "Transaction",
    "UnauthenticatedError",
    "UnavailableError",
    "UnknownOutcomeError",
    "UnsupportedError",
    "Version",
    "Writer",
    "connect",
]

# Tracebacks and pickles then name them as users do.
for _error in (Error, *Error.__subclasses__()):
    _error.__module__ = __name__
