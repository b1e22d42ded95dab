/* The ARROW:schema metadata, from which readers restore the types that Parquet lacks. */
#ifndef TARN_PARQUET_WRITE_ARROW_SCHEMA_H
#define TARN_PARQUET_WRITE_ARROW_SCHEMA_H

#include "common/types/type.h"

/* Appends an IPC message in base64, or nothing if Parquet's own types say everything. */
void tarn_arrow_schema_put(const tarn_schema *schema, tarn_builder *out);

#endif
