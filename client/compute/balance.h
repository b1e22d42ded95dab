/*
 * The difference of two multisets of rows, within a budget (M4). Rows count as the same if a
 * 128-bit hash of all their values is.
 */
#ifndef TARN_COMPUTE_BALANCE_H
#define TARN_COMPUTE_BALANCE_H

#include "client/arrow/stream.h"

typedef struct tarn_balance tarn_balance;

typedef struct {
    tarn_stream *before;
    tarn_stream *after;
    size_t column_count;  /* the batches' first, which are those that count */
    uint64_t before_rows; /* rows are numbered through `before`, and on through `after` */
    size_t memory_bytes;
    tarn_pool *pool;
    const tarn_interrupt *interrupt;
} tarn_balance_options;

/* Reads both streams to the end. */
TARN_CHECKED tarn_status tarn_balance_find(const tarn_balance_options *options, tarn_balance **out,
                                           tarn_error *err);
void tarn_balance_free(tarn_balance *balance);

/* A row that its side has `count` more of than the other. */
typedef struct {
    uint64_t row;
    uint64_t count;
} tarn_surplus;

/* In the order of the rows. The count is 0 at the end. */
TARN_CHECKED tarn_status tarn_balance_next(tarn_balance *balance, tarn_surplus *out,
                                           tarn_error *err);

#endif
