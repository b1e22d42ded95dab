/* A Parquet file's parsed footer. Counted, thread-safe, and independent of the open object. */
#ifndef TARN_PARQUET_FOOTER_H
#define TARN_PARQUET_FOOTER_H

#include "client/store/store.h"
#include "common/types/type.h"

typedef struct tarn_parquet_footer tarn_parquet_footer;

TARN_CHECKED tarn_status tarn_parquet_footer_load(tarn_object *object, tarn_parquet_footer **out,
                                                  tarn_error *err);
tarn_parquet_footer *tarn_parquet_footer_retain(tarn_parquet_footer *footer);
void tarn_parquet_footer_release(tarn_parquet_footer *footer);

/* With the file's field ids, where it has them. */
const tarn_schema *tarn_parquet_footer_schema(const tarn_parquet_footer *footer);
uint64_t tarn_parquet_footer_rows(const tarn_parquet_footer *footer);
size_t tarn_parquet_footer_group_count(const tarn_parquet_footer *footer);
/* The first row of a row group; for the group count, the file's rows. */
uint64_t tarn_parquet_footer_group_start(const tarn_parquet_footer *footer, size_t group);
/* About how many bytes a row of one column takes once it is read. At least 1. */
size_t tarn_parquet_footer_row_bytes(const tarn_parquet_footer *footer, size_t column);
/* As they are in the file. */
tarn_bytes tarn_parquet_footer_bytes(const tarn_parquet_footer *footer);

/*
 * Makes a column's INT96 timestamps microseconds, as Spark means them, so that they reach the
 * years 1 to 9999. One with finer digits then fails to read. Only for a footer not yet shared.
 */
void tarn_parquet_footer_coarsen_int96(tarn_parquet_footer *footer, size_t column);

/* The most recently used footers of objects that never change, by name. Thread-safe. */
typedef struct tarn_footer_cache tarn_footer_cache;

TARN_CHECKED tarn_status tarn_footer_cache_new(size_t limit_bytes, tarn_footer_cache **out,
                                               tarn_error *err);
void tarn_footer_cache_free(tarn_footer_cache *cache);
/* As tarn_parquet_footer_load. */
TARN_CHECKED tarn_status tarn_footer_cache_load(tarn_footer_cache *cache, tarn_object *object,
                                                tarn_parquet_footer **out, tarn_error *err);

#endif
