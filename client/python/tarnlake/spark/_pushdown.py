"""Puts the optimizer rule of Pushdown.java into a session."""

from __future__ import annotations

import warnings
from importlib import resources

from pyspark.sql import SparkSession
from pyspark.sql.types import StructType

_RULE = "tarnlake.Pushdown"


def install_pushdown(spark: SparkSession) -> None:
    """Without it, as under Spark Connect, results are the same but whole tables are read."""
    jvm = getattr(spark, "_jvm", None)
    if jvm is None:
        return
    from py4j.protocol import Py4JJavaError

    session = spark._jsparkSession
    rules = session.experimental().extraOptimizations()
    if any(rules.apply(i).ruleName() == _RULE for i in range(rules.size())):
        return
    # Spark ships this compiler for its own generated code, so the package needs no jar.
    compiler = jvm.org.codehaus.janino.SimpleCompiler()
    compiler.setParentClassLoader(session.getClass().getClassLoader())
    try:
        compiler.cook(resources.files(__package__).joinpath("Pushdown.java").read_text())
    except Py4JJavaError as error:
        warnings.warn(
            f"Tarn cannot push filters and columns down in Spark {spark.version}, so use the "
            f"options `where` and `columns`: {error.java_exception.getMessage()}",
            stacklevel=3,
        )
        return
    rule = compiler.getClassLoader().loadClass(_RULE).newInstance()
    getattr(session.experimental(), "extraOptimizations_$eq")(rules.appended(rule))


def takes_filters(schema: StructType) -> bool:
    """Whether the rule brings filters for this reader, which no other scan will be given."""
    return bool(schema.fields[0].metadata.get("tarn.takes_filters"))


def cluster_cores(schema: StructType) -> int | None:
    return schema.fields[0].metadata.get("tarn.cores")
