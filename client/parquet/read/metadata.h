/* Parquet's Thrift structs, decoded from untrusted bytes. Results point into those bytes. */
#ifndef TARN_PARQUET_READ_METADATA_H
#define TARN_PARQUET_READ_METADATA_H

#include "client/parquet/format.h"
#include "common/base/arena.h"
#include "common/base/cursor.h"

typedef struct {
    int64_t rows;
    size_t chunk_count;
    tarn_parquet_chunk *chunks;
} tarn_parquet_group;

/* FileMetaData. */
typedef struct {
    size_t element_count;
    tarn_parquet_element *elements;
    size_t group_count;
    tarn_parquet_group *groups;
    size_t order_count;
    bool *has_known_order; /* for each leaf: whether its bounds follow the order of its type */
    tarn_bytes created_by;
    tarn_bytes arrow_schema; /* in base64 */
} tarn_parquet_metadata;

TARN_CHECKED tarn_status tarn_parquet_decode_metadata(tarn_arena *arena, tarn_bytes bytes,
                                                      tarn_parquet_metadata *out, tarn_error *err);

/* These return false if the bytes are malformed or end too soon. */
bool tarn_parquet_decode_page_header(tarn_cursor *cursor, tarn_parquet_page_header *out);
/* *filter_bytes is 0 for a filter of a kind that Tarn does not know. */
bool tarn_parquet_decode_bloom_header(tarn_cursor *cursor, size_t *filter_bytes);

TARN_CHECKED tarn_status tarn_parquet_decode_offset_index(tarn_arena *arena, tarn_bytes bytes,
                                                          tarn_parquet_page_location **pages,
                                                          size_t *page_count, tarn_error *err);
/* Fills in zeroed entries, one for each page that the offset index lists. */
TARN_CHECKED tarn_status tarn_parquet_decode_column_index(tarn_bytes bytes,
                                                          tarn_parquet_page_bounds *pages,
                                                          size_t page_count, tarn_error *err);

#endif
