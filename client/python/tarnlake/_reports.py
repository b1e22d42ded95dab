"""What Tarn says about tables and commits."""

from __future__ import annotations

from datetime import datetime, timedelta, timezone
from typing import TypedDict

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def utc_time(microseconds: int) -> datetime:
    return _EPOCH + timedelta(microseconds=microseconds)


class Version(int):
    """The version that a commit made, or the table's latest if it changed nothing."""

    changed: bool
    rows: int
    """Taken from the input."""
    files_added: int
    files_removed: int
    kept_commits: int
    """Concurrent writes that stay on top of an overwrite or a rollback."""


def version_of(result: tuple[int, bool, int, int, int, int]) -> Version:
    v = Version(result[0])
    _, v.changed, v.rows, v.files_added, v.files_removed, v.kept_commits = result
    return v


class NamespaceInfo(TypedDict):
    name: str
    tables: int
    created: datetime


class TableInfo(TypedDict):
    name: str
    version: int
    key: list[str]
    partition_by: list[str]
    updated: datetime


class ColumnInfo(TypedDict):
    name: str
    type: str
    nullable: bool
    id: int
    merge: str | None


class Description(TypedDict):
    name: str
    id: int
    version: int
    location: str
    columns: list[ColumnInfo]
    key: list[str]
    partition_by: list[str]
    buckets: int | None
    sequence: str | None
    properties: dict[str, str]
    files: int
    stored_rows: int
    bytes: int


class CommitInfo(TypedDict):
    version: int
    time: datetime
    operation: str
    author: str
    message: str | None
    commit_id: str | None
    files_added: int
    files_removed: int
    rows_added: int
    rows_removed: int


class FileInfo(TypedDict):
    path: str
    partition: str | None
    bucket: int | None
    rows: int
    bytes: int
    version: int
