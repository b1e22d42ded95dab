"""Puts the optimizer rule of Pushdown.java into a session."""

from __future__ import annotations

import warnings
from importlib import resources

from pyspark.sql import SparkSession
from pyspark.sql.types import StructType

_RULE = "tarnlake.Pushdown"
_OWN_SCAN = "tarn.own_scan"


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
    session.experimental().__getattr__("extraOptimizations_$eq")(rules.appended(rule))


def is_own_scan(schema: StructType) -> bool:
    """Whether the rule asks for this reader, which no other scan will then be given."""
    return _OWN_SCAN in schema.fields[0].metadata
