"""A real Spark on loopback, for the tests and the benchmark in the environment `spark`."""

import contextlib
import os
import sys
import tempfile
from pathlib import Path
from unittest import mock

import pyspark
from pyspark.sql import SparkSession


@contextlib.contextmanager
def spark_session(master, directory=None, **settings):
    """One for each process. Its files, the executors' logs among them, are all in `directory`."""
    with contextlib.ExitStack() as stack:
        home = directory or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for name in "bin", "jars", "python":
            (home / name).symlink_to(Path(pyspark.__file__).with_name(name))
        (home / "RELEASE").touch()
        environment = {
            "JAVA_HOME": str(Path(sys.prefix, "lib/jvm")),
            "PYSPARK_PYTHON": sys.executable,
            "PYTHONWARNINGS": "ignore::DeprecationWarning",
            "SPARK_HOME": str(home),
            "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_SCALA_VERSION": "2.13",
        }
        stack.enter_context(mock.patch.dict(os.environ, environment))
        everywhere = {
            "spark.local.dir": str(home),
            "spark.sql.warehouse.dir": str(home / "warehouse"),
            "spark.ui.enabled": False,
            "spark.ui.showConsoleProgress": False,
        }
        spark = SparkSession.builder.master(master).config(map=everywhere | settings).getOrCreate()
        jvm = spark.sparkContext._gateway.proc
        try:
            yield spark
        finally:
            spark.stop()
            jvm.stdin.close()
            jvm.wait()
