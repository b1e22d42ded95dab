"""An exception for each status of tarn_status.h."""

from typing import ClassVar


class Error(Exception):
    """The base of every error that Tarn reports."""

    status: ClassVar[int]


class InvalidError(Error, ValueError):
    """Bad input: an argument, a row or an expression."""

    status = 1


class NotFoundError(Error, LookupError):
    """There is no such table, version, commit or file."""

    status = 2


class ExistsError(Error):
    """The name is taken."""

    status = 3


class ConflictError(Error):
    """Another commit or writer won, and nothing was changed."""

    status = 4


class UnauthenticatedError(Error):
    """The token is missing or wrong."""

    status = 5


class DeniedError(Error):
    """The caller may not do this."""

    status = 6


class UnavailableError(Error):
    """A server cannot be reached or is busy. Trying again may work."""

    status = 7


class TooLargeError(Error):
    """The input is past a stated limit."""

    status = 8


class UnsupportedError(Error):
    """Valid input that this release does not handle."""

    status = 9


class CorruptError(Error):
    """Stored bytes are damaged."""

    status = 10


class StorageError(Error):
    """Storage, or the stream that was being written, failed."""

    status = 11


class OutOfMemoryError(Error, MemoryError):
    """Memory ran out."""

    status = 12


class CancelledError(Error):
    """The work was interrupted."""

    status = 13


class UnknownOutcomeError(Error):
    """A commit may or may not have landed. Committing the transaction again settles it."""

    status = 14


class InternalError(Error):
    """A bug in Tarn."""

    status = 15


_BY_STATUS = {error.status: error for error in Error.__subclasses__()}


def from_status(status: int, message: str) -> Error:
    return _BY_STATUS[status](message)
