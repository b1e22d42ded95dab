"""Tables in a Tarn lakehouse, with rows in and out as Arrow. Start with `connect`."""

from . import _native
from ._access import AuditEntry, GrantInfo, RoleInfo, Token, TokenInfo, UserInfo, WorkspaceInfo
from ._arrow import ArrowSchema, ArrowStream, Rows
from ._changes import Changes, Follower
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
from ._files import FileRows
from ._lake import Lake, connect
from ._reports import (
    ColumnInfo,
    CommitInfo,
    ConstraintInfo,
    ConsumerInfo,
    Description,
    DroppedTableInfo,
    FileInfo,
    Finding,
    JobInfo,
    NamespaceInfo,
    Pin,
    TableInfo,
    TagInfo,
    Usage,
    VacuumReport,
    VerifyReport,
    Version,
)
from ._scan import Scan, Size, Split
from ._table import Table
from ._transaction import PartWriter, Transaction, Writer

__version__ = _native.VERSION

__all__ = [
    "ArrowSchema",
    "ArrowStream",
    "CancelledError",
    "Changes",
    "ColumnInfo",
    "CommitInfo",
    "ConflictError",
    "ConstraintInfo",
    "ConsumerInfo",
    "CorruptError",
    "DeniedError",
    "Description",
    "DroppedTableInfo",
    "Error",
    "ExistsError",
    "FileInfo",
    "FileRows",
    "Finding",
    "Follower",
    "AuditEntry",
    "GrantInfo",
    "InternalError",
    "InvalidError",
    "JobInfo",
    "Usage",
    "Lake",
    "NamespaceInfo",
    "NotFoundError",
    "OutOfMemoryError",
    "PartWriter",
    "Pin",
    "RoleInfo",
    "Rows",
    "Scan",
    "Size",
    "Split",
    "StorageError",
    "Table",
    "TableInfo",
    "TagInfo",
    "Token",
    "TokenInfo",
    "TooLargeError",
    "Transaction",
    "UnauthenticatedError",
    "UnavailableError",
    "UnknownOutcomeError",
    "UnsupportedError",
    "UserInfo",
    "VacuumReport",
    "VerifyReport",
    "Version",
    "WorkspaceInfo",
    "Writer",
    "connect",
]

# Tracebacks and pickles then name them as users do.
for _error in (Error, *Error.__subclasses__()):
    _error.__module__ = __name__
