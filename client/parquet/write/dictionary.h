/* The distinct values of a column chunk, numbered in the order that they came. */
#ifndef TARN_PARQUET_WRITE_DICTIONARY_H
#define TARN_PARQUET_WRITE_DICTIONARY_H

#include "client/parquet/write/values.h"

/* A lookup decodes a whole dictionary, and a merge holds one for each column of each file. */
#define TARN_DICTIONARY_MAX_BYTES ((size_t)384 << 10)
#define TARN_DICTIONARY_MAX_ENTRIES UINT16_MAX

/* Start from {0}, and reset it before each use. */
typedef struct {
    tarn_page_values entries;
    /* Private. */
    tarn_builder slots; /* open addressing: a uint16 each, the id + 1 */
    unsigned slot_bits;
} tarn_dictionary;

void tarn_dictionary_reset(tarn_dictionary *dictionary, size_t width);
void tarn_dictionary_free(tarn_dictionary *dictionary);

/*
 * Sets ids[i] for each value from `start` to `end`. False once the dictionary is full or memory
 * runs out; the entries that it had are still good.
 */
bool tarn_dictionary_add(tarn_dictionary *dictionary, const tarn_page_values *values, size_t start,
                         size_t end, uint16_t *ids);

/* Drops the later entries, after which nothing more can be added. */
void tarn_dictionary_truncate(tarn_dictionary *dictionary, size_t count);

#endif
