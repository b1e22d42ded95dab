/* Answers that are remembered by key, and forgotten all at once. */
#ifndef TARN_ACCESS_MEMO_H
#define TARN_ACCESS_MEMO_H

#include "common/base/arena.h"

/* Start from {0}. */
typedef struct {
    void *tree;
    tarn_arena arena;
} tarn_memo;

/* The value, which lasts until the memo next changes, or NULL. */
const void *tarn_memo_find(const tarn_memo *memo, tarn_bytes key);
/* Copies both. A key keeps its first value. When memory is short, it may forget anything. */
void tarn_memo_keep(tarn_memo *memo, tarn_bytes key, const void *value, size_t size);
/* Leaves it empty and usable. */
void tarn_memo_clear(tarn_memo *memo);

#endif
