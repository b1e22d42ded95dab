/*
 * Puts encoded chunks in their places. A file is the magic; each row group's chunks and then their
 * bloom filters; every column index; every offset index; and the footer. One thread at a time.
 */
#ifndef TARN_PARQUET_WRITE_FILE_H
#define TARN_PARQUET_WRITE_FILE_H

#include "client/parquet/write/chunk.h"
#include "client/parquet/writer.h"

/* Set the first three members and zero the rest. */
typedef struct {
    const tarn_file_plan *plan;
    tarn_parquet_sink sink;
    /* For each column. pyarrow fails on a null in what ARROW:schema calls a fixed list. */
    bool *has_null_fixed_list;
    _Atomic uint64_t size; /* any thread may read it */
    /* Private. */
    tarn_builder records;    /* a tarn_chunk_record each */
    tarn_builder group_rows; /* a uint64 each */
    tarn_builder blooms;     /* of the current row group */
    tarn_builder column_indexes;
    tarn_builder offset_indexes;
} tarn_file_layout;

/* Chunks come in the order of their row groups, and within each in that of the leaves. */
TARN_CHECKED tarn_status tarn_file_layout_add(tarn_file_layout *file,
                                              const tarn_encoded_chunk *chunk, uint64_t rows,
                                              tarn_error *err);
/* The summary's bounds live in the arena. */
TARN_CHECKED tarn_status tarn_file_layout_finish(tarn_file_layout *file, tarn_arena *arena,
                                                 const tarn_parquet_write_options *options,
                                                 tarn_parquet_summary *out, tarn_error *err);
void tarn_file_layout_free(tarn_file_layout *file);

#endif
