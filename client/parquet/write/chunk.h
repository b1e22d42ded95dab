/* One leaf of one row group, encoded in memory and ready for its place in a file. */
#ifndef TARN_PARQUET_WRITE_CHUNK_H
#define TARN_PARQUET_WRITE_CHUNK_H

#include "client/parquet/codec.h"
#include "client/parquet/write/metadata.h"
#include "client/parquet/write/shred.h"

typedef struct {
    tarn_compression compression;
    size_t page_bytes;
} tarn_chunk_options;

typedef struct {
    tarn_buffer *buffer;
    size_t len;
} tarn_chunk_piece;

typedef struct {
    tarn_chunk_record record;     /* with no offsets yet */
    tarn_builder dictionary_page; /* may be empty, as may the bloom filter and the column index */
    tarn_chunk_piece *pieces;     /* the data pages */
    size_t piece_count;
    size_t piece_capacity;
    tarn_builder locations; /* a tarn_parquet_page_location each, from the first data page */
    tarn_builder column_index;
    tarn_builder bloom;
} tarn_encoded_chunk;

/* `source` holds `rows` rows, at least one. *out starts as {0}; free it even after a failure. */
TARN_CHECKED tarn_status tarn_chunk_encode(const tarn_plan_leaf *leaf,
                                           const tarn_chunk_options *options,
                                           tarn_shred_source source, size_t rows,
                                           tarn_encoded_chunk *out, tarn_error *err);
/* Leaves it {0}. */
void tarn_encoded_chunk_free(tarn_encoded_chunk *chunk);

#endif
