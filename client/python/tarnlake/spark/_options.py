"""The options of `format("tarn")`, which Spark gives as text."""

from __future__ import annotations

import re
from collections.abc import Mapping

from .._errors import InvalidError

_EVERYWHERE = {"table", "path", "checkpointlocation", "queryname"}
_ITEM = re.compile(r'(?:"[^"]*"|\([^)]*\)|[^,])+')


class Options:
    def __init__(self, given: Mapping[str, str]) -> None:
        self._given = {name.lower(): value for name, value in given.items()}
        if "url" in self or "token" in self:
            raise InvalidError(
                "Spark shows its options in plans and logs, so give the URL and token with "
                "tarnlake.spark.register(spark, tarnlake.connect(url, token=...))"
            )

    def allow(self, what: str, *names: str) -> None:
        """Refuses any other: an option that was ignored could read or replace the wrong rows."""
        unknown = sorted(self._given.keys() - _EVERYWHERE - set(names))
        if unknown:
            raise InvalidError(
                f"{what} has no option {', '.join(map(repr, unknown))}; it has {', '.join(names)}"
            )

    def __contains__(self, name: str) -> bool:
        return name in self._given

    @property
    def table(self) -> str:
        if name := self.text("table") or self.text("path"):
            return name
        raise InvalidError('name a table, as in load("shop.orders") or option("table", ...)')

    def text(self, name: str) -> str | None:
        return self._given.get(name)

    def flag(self, name: str) -> bool:
        text = self._given.get(name, "false")
        if text.lower() not in ("true", "false"):
            raise InvalidError(f"the option {name} is {text!r}, not true or false")
        return text.lower() == "true"

    def number(self, name: str, least: int = 0) -> int | None:
        text = self.text(name)
        if text is not None and not (re.fullmatch(r"-?[0-9]{1,18}", text) and int(text) >= least):
            raise InvalidError(f"the option {name} is {text!r}, not a whole number from {least}")
        return None if text is None else int(text)

    def items(self, name: str) -> list[str] | None:
        """Divided at the commas that are outside parentheses and double quotes."""
        text = self.text(name)
        return None if text is None else [item.strip() for item in _ITEM.findall(text)]

    def columns(self, name: str) -> list[str] | None:
        items = self.items(name)
        return None if items is None else list(map(_unquoted, items))

    def pairs(self, name: str) -> dict[str, str]:
        """From "column=value, ..."."""
        parts = [item.rpartition("=") for item in self.items(name) or ()]
        if not all(column for column, _, _ in parts):
            raise InvalidError(f"the option {name} is {self.text(name)!r}, not COLUMN=VALUE, ...")
        return {_unquoted(column.strip()): value.strip() for column, _, value in parts}


def _unquoted(name: str) -> str:
    return name[1:-1].replace('""', '"') if re.fullmatch('".*"', name, re.DOTALL) else name
