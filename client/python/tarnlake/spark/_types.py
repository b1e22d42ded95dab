"""Tarn's types as Spark's, and Spark's as Arrow's."""

from __future__ import annotations

import pyarrow as pa
from pyspark.errors import PySparkTypeError
from pyspark.sql import types as spark
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_type

from .._errors import UnsupportedError

# Those that Spark lacks, as the narrowest that holds every value.
_WIDER: dict[pa.DataType, spark.DataType] = {
    pa.uint8(): spark.ShortType(),
    pa.uint16(): spark.IntegerType(),
    pa.uint32(): spark.LongType(),
    pa.uint64(): spark.DecimalType(20, 0),
    pa.float16(): spark.FloatType(),
    pa.date64(): spark.DateType(),
    pa.string_view(): spark.StringType(),
    pa.binary_view(): spark.BinaryType(),
}

# Arrow would carry these as structs, which Spark would not know again.
_DISGUISED = (spark.VariantType, spark.GeometryType, spark.GeographyType)


def spark_schema(fields: pa.Schema | pa.StructType) -> spark.StructType:
    """Every field is nullable, as a constraint may be dropped while a stream runs."""
    return spark.StructType([spark.StructField(f.name, spark_type(f.type)) for f in fields])


def spark_type(kind: pa.DataType) -> spark.DataType:
    if isinstance(kind, pa.BaseExtensionType):  # JSON or UUID
        return spark.StringType()
    if pa.types.is_struct(kind):
        return spark_schema(kind)
    if pa.types.is_map(kind):
        return spark.MapType(spark_type(kind.key_type), spark_type(kind.item_type))
    if pa.types.is_nested(kind):
        return spark.ArrayType(spark_type(kind.value_type))
    if pa.types.is_time(kind):
        return spark.TimeType()
    return _WIDER.get(kind) or from_arrow_type(kind, prefer_timestamp_ntz=True)


def arrow_schema(schema: spark.StructType) -> pa.Schema:
    return pa.schema(map(_arrow_field, schema))


def _arrow_field(field: spark.StructField) -> pa.Field:
    try:
        if not spark._has_type(field.dataType, _DISGUISED):
            return pa.field(field.name, to_arrow_type(field.dataType), field.nullable)
    except PySparkTypeError:
        pass
    raise UnsupportedError(
        f"column {field.name!r} is {field.dataType.simpleString()}, which Tarn has no type for; "
        "cast it, or leave it out"
    )
