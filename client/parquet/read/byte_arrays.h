/* The three encodings of byte arrays, decoded to views. Only DELTA_BYTE_ARRAY copies text. */
#ifndef TARN_PARQUET_READ_BYTE_ARRAYS_H
#define TARN_PARQUET_READ_BYTE_ARRAYS_H

#include "client/arrow/column.h"
#include "client/parquet/format.h"
#include "client/parquet/read/delta.h"

typedef struct {
    tarn_parquet_encoding encoding;
    tarn_buffer *page;
    tarn_cursor text;
    bool checks_text; /* it was asked for, and the page is not all ASCII */
    tarn_delta lengths;
    /* Of DELTA_BYTE_ARRAY. */
    tarn_delta prefixes;
    tarn_buffer *previous_heap;
    tarn_bytes previous;
} tarn_byte_arrays;

/* `bytes` lie in `page`, which is borrowed. False if they are malformed. */
bool tarn_byte_arrays_open(tarn_byte_arrays *arrays, tarn_parquet_encoding encoding,
                           tarn_buffer *page, tarn_bytes bytes, bool check_text);
void tarn_byte_arrays_close(tarn_byte_arrays *arrays);

/* The views point at heaps that this adds to `owner`. */
TARN_CHECKED tarn_status tarn_byte_arrays_read(tarn_byte_arrays *arrays, size_t count,
                                               tarn_column *owner, tarn_view *out, tarn_error *err);
/* Not for DELTA_BYTE_ARRAY, where each value needs the one before. False if the page is damaged. */
bool tarn_byte_arrays_skip(tarn_byte_arrays *arrays, size_t count);

#endif
