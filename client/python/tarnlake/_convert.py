from __future__ import annotations

from . import _native
from ._arrow import ArrowSchema, Rows


class Converted(Rows):
    """Rows as an engine's types, by the rules of a write: a value that would change is an error."""

    def __init__(self, rows: Rows, schema: ArrowSchema) -> None:
        self._rows = rows
        self._schema = schema

    def _open(self, string_views: bool, collect: bool) -> object:
        return _native.stream_convert(self._rows._open(False, collect), self.__arrow_c_schema__())

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()
