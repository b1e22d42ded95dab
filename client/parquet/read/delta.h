/* The DELTA_BINARY_PACKED encoding. The input needs TARN_UNPACK_SLACK. */
#ifndef TARN_PARQUET_READ_DELTA_H
#define TARN_PARQUET_READ_DELTA_H

#include "common/base/cursor.h"

typedef struct {
    tarn_cursor rest;
    size_t miniblock_values;
    size_t block_miniblocks;
    size_t left;
    bool at_first; /* `last` is the header's value, and has not been read */
    uint64_t last;
    /* Of the current block. */
    uint64_t min_delta;
    tarn_cursor widths;
    /* Of the current miniblock. */
    const uint8_t *packed;
    unsigned width;
    size_t taken;
    size_t held;
} tarn_delta;

/* These return false if the bytes are malformed or end too soon. */
bool tarn_delta_open(tarn_delta *delta, tarn_bytes bytes);
/* Values of 4 or 8 bytes, which wrap around as they do in the writer. */
bool tarn_delta_read(tarn_delta *delta, size_t count, size_t value_bytes, void *out);
/* The bytes that follow the last value. */
bool tarn_delta_find_end(tarn_delta delta, tarn_bytes *after);

#endif
