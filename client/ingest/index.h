/* Finds things by name. Each begins with a tarn_bytes, its name, and stays where it is. */
#ifndef TARN_INGEST_INDEX_H
#define TARN_INGEST_INDEX_H

#include "common/base/bytes.h"

/* Start from {0}. */
typedef struct {
    void *root;
    size_t count;
} ingest_index;

/* NULL if there is none. */
void *ingest_index_find(const ingest_index *index, tarn_bytes name);
/* Of two with one name, the first is kept. */
TARN_CHECKED tarn_status ingest_index_add(ingest_index *index, void *item, tarn_error *err);
/* Leaves it empty. `release` gets each item, and may be NULL. */
void ingest_index_free(ingest_index *index, void (*release)(void *item));

#endif
