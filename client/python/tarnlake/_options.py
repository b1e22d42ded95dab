"""Python's spellings of the options in tarn.h."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, TypeAlias

from . import _native
from ._errors import InvalidError

Names: TypeAlias = str | Iterable[str]
Format: TypeAlias = Literal["csv", "tsv", "jsonl", "json", "parquet", "table"]
DateOrder: TypeAlias = Literal["day_first", "month_first"]

# In the order of their C enums.
WRITE_ROWS, DELETE_KEYS, OVERWRITE = range(3)
FORMATS = (None, "csv", "tsv", "jsonl", "json", "parquet", "table")
DATE_ORDERS = (None, "day_first", "month_first")


class Settings(NamedTuple):
    url: str | None
    token: str | None
    threads: int
    memory_bytes: int
    retry_ms: int


@functools.lru_cache(maxsize=16)
def shared_client(settings: Settings) -> _native.Client:
    """For unpickled objects, so that a worker's tasks share its connections and caches."""
    return _native.connect(*settings)


def names(value: Names | None) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(() if value is None else value)


def pairs(mapping: Mapping[str, object] | None) -> tuple[str, ...]:
    """Names and values in turn."""
    return tuple(
        text
        for name, value in (mapping or {}).items()
        for text in (name, str(value).lower() if isinstance(value, bool) else str(value))
    )


def choice(option: str, value: str | None, choices: tuple[str | None, ...]) -> int:
    if value not in choices:
        raise InvalidError(f"{option} is {value!r}, not one of {', '.join(filter(None, choices))}")
    return choices.index(value)


def character(option: str, value: str | None) -> bytes:
    if value is not None and len(value.encode()) != 1:
        raise InvalidError(f"{option} is {value!r}, not one ASCII character")
    return (value or "\0").encode()
