/* Encodes and compresses the pages of one column chunk, choosing how from the values. */
#ifndef TARN_PARQUET_WRITE_PAGE_H
#define TARN_PARQUET_WRITE_PAGE_H

#include "client/parquet/codec.h"
#include "client/parquet/write/dictionary.h"
#include "client/parquet/write/shred.h"

typedef enum {
    TARN_DICTIONARY_UNDECIDED,
    TARN_DICTIONARY_IN_USE,
    TARN_DICTIONARY_CLOSED, /* never used, or full */
} tarn_dictionary_state;

/* Set the first three members and zero the rest. */
typedef struct {
    const tarn_plan_leaf *leaf;
    tarn_compression compression;
    size_t chunk_rows;

    tarn_dictionary dictionary; /* empty if no page uses it */
    /* The latest page. */
    tarn_parquet_page_header header;
    tarn_builder compressed;

    /* Private. */
    tarn_dictionary_state dictionary_state;
    tarn_effort effort;
    size_t pages_until_trial;
    bool deltas_are_wide;
    tarn_builder ids; /* a uint16 each */
    tarn_page_values distinct;
    tarn_builder head; /* levels and lengths */
    tarn_builder body;
} tarn_page_encoder;

TARN_CHECKED tarn_status tarn_page_encode(tarn_page_encoder *encoder,
                                          const tarn_shredded_page *page, tarn_error *err);
/* The latest page's values: without their repeats, where that is quick, and otherwise as given. */
const tarn_page_values *tarn_page_distinct(tarn_page_encoder *encoder,
                                           const tarn_page_values *values);
/* After the last data page. */
TARN_CHECKED tarn_status tarn_page_encode_dictionary(tarn_page_encoder *encoder, tarn_error *err);
void tarn_page_encoder_free(tarn_page_encoder *encoder);

#endif
