/* DuckDB's stable C API, whose functions arrive in a table when the extension is loaded. */
#ifndef TARN_DUCKDB_API_H
#define TARN_DUCKDB_API_H

#define DUCKDB_EXTENSION_NAME tarn
#include <duckdb_extension.h>

DUCKDB_EXTENSION_EXTERN

#endif
