"""The data source. Spark makes it in one short-lived process, and pickles it to others."""

from __future__ import annotations

import contextlib
from functools import cached_property
from typing import ClassVar

from pyspark.sql.datasource import DataSource
from pyspark.sql.types import StructType

from .._errors import NotFoundError
from .._lake import Lake
from ._options import Options
from ._pushdown import takes_filters
from ._read import FilteringReader, Reader, Reading
from ._stream import StreamReader
from ._types import spark_schema
from ._write import BatchWriter, StreamWriter


class Source(DataSource):
    lake: ClassVar[Lake]

    def __init__(self, options: dict[str, str]) -> None:
        super().__init__(options)
        self._options = Options(options)
        # Given a schema, Spark pickles this with no other call. A write may find no table yet.
        with contextlib.suppress(NotFoundError):
            _ = self._reading

    @classmethod
    def name(cls) -> str:
        return "tarn"

    @cached_property
    def _reading(self) -> Reading:
        return Reading.pin(self.lake, self._options)

    def schema(self) -> StructType:
        return spark_schema(self._reading.schema(self._options.columns("columns")))

    def reader(self, schema: StructType) -> Reader:
        return (FilteringReader if takes_filters(schema) else Reader)(self._reading, schema)

    def streamReader(self, schema: StructType) -> StreamReader:
        return StreamReader(self._reading, schema)

    def writer(self, schema: StructType, overwrite: bool) -> BatchWriter:
        return BatchWriter(self.lake, self._options, schema, overwrite)

    def streamWriter(self, schema: StructType, overwrite: bool) -> StreamWriter:
        return StreamWriter(self.lake, self._options, schema, overwrite)
