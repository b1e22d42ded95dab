/* The values of one page, in any encoding, as the leaf's type holds them in memory. */
#ifndef TARN_PARQUET_READ_VALUES_H
#define TARN_PARQUET_READ_VALUES_H

#include "client/parquet/read/byte_arrays.h"
#include "client/parquet/read/hybrid.h"
#include "client/parquet/read/schema.h"

typedef enum {
    TARN_VALUES_NONE, /* the page has no bytes for values, or the type has no values */
    TARN_VALUES_PLAIN,
    TARN_VALUES_STREAMS,
    TARN_VALUES_BOOLS,
    TARN_VALUES_IDS,
    TARN_VALUES_DELTAS,
    TARN_VALUES_ARRAYS,
} tarn_values_form;

/* The caller sets the first three fields and zeroes the rest. */
typedef struct {
    const tarn_parquet_node *leaf;
    bool check_text;
    tarn_column *dictionary; /* owned by the caller */
    tarn_values_form form;
    union {
        struct {
            const uint8_t *next;
            size_t left;
            size_t stride;
        } fixed;
        tarn_hybrid runs;
        tarn_delta deltas;
        tarn_byte_arrays arrays;
    };
} tarn_values;

static inline bool tarn_encoding_uses_dictionary(tarn_parquet_encoding encoding)
{
    return encoding == TARN_ENCODING_RLE_DICTIONARY || encoding == TARN_ENCODING_PLAIN_DICTIONARY;
}

/* `bytes` lie in `page`, which is borrowed until close. */
TARN_CHECKED tarn_status tarn_values_open(tarn_values *values, tarn_parquet_encoding encoding,
                                          tarn_buffer *page, tarn_bytes bytes, tarn_error *err);
void tarn_values_close(tarn_values *values);

/* `out` lies in the values of `owner`, which is given the heaps that they point at. */
TARN_CHECKED tarn_status tarn_values_read(tarn_values *values, size_t count, tarn_column *owner,
                                          void *out, tarn_error *err);
TARN_CHECKED tarn_status tarn_values_skip(tarn_values *values, size_t count, tarn_error *err);

/* Decodes a dictionary page. The decoder is closed, before and after. */
TARN_CHECKED tarn_status tarn_values_read_dictionary(tarn_values *values, size_t count,
                                                     tarn_buffer *page, tarn_bytes bytes,
                                                     tarn_column **out, tarn_error *err);

#endif
