"""Tarn tables in Spark 4.1, as `format("tarn")`. Start with `register`."""

from __future__ import annotations

from pyspark.sql import SparkSession

from .._lake import Lake, connect
from ._pushdown import install_pushdown
from ._source import Source

__all__ = ["register"]


def register(spark: SparkSession, lake: Lake | None = None) -> None:
    """Gives a session the format "tarn".

    A URL and token that were passed to `connect` travel to the executors with the tasks' code.
    Otherwise each process finds its own, as `connect` does.
    """
    # Spark shows options in its plans and logs, so the lake is part of the class instead.
    spark.dataSource.register(type("TarnSource", (Source,), {"lake": lake or connect()}))
    install_pushdown(spark)
