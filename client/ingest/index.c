#include "client/ingest/index.h"

#include <search.h>

static int by_name(const void *a, const void *b)
{
    const tarn_bytes *left = a;
    const tarn_bytes *right = b;

    if (left->len != right->len)
        return left->len < right->len ? -1 : 1;
    return tarn_bytes_compare(*left, *right);
}

void *ingest_index_find(const ingest_index *index, tarn_bytes name)
{
    void *const *found = tfind(&name, &index->root, by_name);

    return found ? *found : NULL;
}

tarn_status ingest_index_add(ingest_index *index, void *item, tarn_error *err)
{
    void *const *found = tsearch(item, &index->root, by_name);

    if (!found)
        return tarn_fail_no_memory(err);
    index->count += *found == item;
    return TARN_OK;
}

static void leave(void *item)
{
    (void)item;
}

void ingest_index_free(ingest_index *index, void (*release)(void *item))
{
    tdestroy(index->root, release ? release : leave);
    *index = (ingest_index){0};
}
