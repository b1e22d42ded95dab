/* The ARROW:schema metadata, from which readers restore the types that Parquet lacks. */
#ifndef TARN_PARQUET_WRITE_ARROW_SCHEMA_H
#define TARN_PARQUET_WRITE_ARROW_SCHEMA_H

#include "common/types/type.h"

/*
 * Appends an IPC message in base64, or nothing if Parquet's own types say everything. In each
 * column for which `loosened` is set (it may be NULL), fixed lists are declared as plain ones.
 */
void tarn_arrow_schema_put(const tarn_schema *schema, const bool *loosened, tarn_builder *out);

#endif
