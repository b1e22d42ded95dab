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
    """Taken from the input and stored."""
    rows_updated: int
    rows_deleted: int
    has_uncounted_deletes: bool
    """Whole partitions of a keyed table were also dropped, unread."""
    rows_quarantined: int
    files_added: int
    files_removed: int
    kept_commits: int
    """Concurrent writes that stay on top of an update, a delete, an overwrite or a rollback."""


def version_of(result: dict[str, int]) -> Version:
    version = Version(result.pop("version"))
    vars(version).update(result)
    return version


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


class DroppedTableInfo(TypedDict):
    name: str
    id: int
    version: int
    dropped: datetime


class ConstraintInfo(TypedDict):
    name: str
    condition: str
    pending: bool


class ColumnInfo(TypedDict):
    name: str
    type: str
    nullable: bool
    id: int
    merge: str | None


class IcebergInfo(TypedDict):
    """What Iceberg readers see. The numbers are None until the table has first been published."""

    version: int | None
    versions_behind: int | None
    lag_ms: int | None
    error: str | None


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
    constraints: list[ConstraintInfo]
    iceberg: IcebergInfo | None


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
    tags: list[str]


class TagInfo(TypedDict):
    name: str
    version: int
    time: datetime
    created: datetime
    author: str


class ConsumerInfo(TypedDict):
    name: str
    version: int | None
    behind: int | None
    updated: datetime
    expires: datetime
    expired: bool


class FileInfo(TypedDict):
    path: str
    partition: str | None
    bucket: int | None
    rows: int
    bytes: int
    version: int


class JobInfo(TypedDict):
    id: int
    kind: str
    table: str | None
    partition: str | None
    state: str
    attempts: int
    created: datetime
    due: datetime | None
    worker: str | None
    error: str | None


class Usage(TypedDict):
    """Live files make up the latest version. Only older versions have the retained."""

    table: str
    dropped: bool
    live_files: int
    live_bytes: int
    retained_files: int
    retained_bytes: int


class Pin(TypedDict):
    """Something that keeps files which the latest version does not have."""

    table: str
    kind: str
    name: str | None
    version: int | None
    files: int
    bytes: int
    until: datetime | None


class VacuumReport(TypedDict):
    versions_expired: int
    partitions_expired: int
    tables_purged: int
    files_deleted: int
    bytes_deleted: int
    orphans: int
    uploads_discarded: int
    pins: list[Pin]


class Finding(TypedDict):
    table: str | None
    problem: str
    path: str
    latest: bool
    detail: str | None


class VerifyReport(TypedDict):
    tables: int
    files: int
    bytes: int
    bad_files: int
    bad_latest_files: int
    orphans: int
    resumed: bool
    paused: str | None
    findings: list[Finding]
