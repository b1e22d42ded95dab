/* What a transaction needs of a follower, to move its consumer's cursor in the same commit (C7). */
#ifndef TARN_TABLE_CHANGES_FOLLOWER_H
#define TARN_TABLE_CHANGES_FOLLOWER_H

#include "client/table/client.h"
#include "tarn/v1/catalog.pb-c.h"

/* The moves that one transaction makes. Start from {0}. */
typedef struct {
    struct tarn_acknowledgement *items;
    size_t count;
    size_t capacity;
} tarn_acknowledgements;

/* Keeps the follower alive until the list is freed. */
TARN_CHECKED tarn_status tarn_acknowledgements_add(tarn_acknowledgements *list,
                                                   tarn_follower *follower,
                                                   const tarn_scan *changes, tarn_error *err);
/* The manifest borrows from the list, to which nothing more can be added. */
TARN_CHECKED tarn_status tarn_acknowledgements_encode(tarn_acknowledgements *list,
                                                      tarn_arena *arena,
                                                      Tarn__V1__Manifest *manifest,
                                                      tarn_error *err);
/* After the commit has landed. */
void tarn_acknowledgements_apply(const tarn_acknowledgements *list);
void tarn_acknowledgements_free(tarn_acknowledgements *list);

#endif
