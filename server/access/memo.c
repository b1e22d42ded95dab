#include "server/access/memo.h"

#include "common/base/arithmetic.h"

#include <search.h>

#define MAX_BYTES (16 * TARN_MIB)

typedef struct {
    tarn_bytes key;
    const void *value;
} entry;

static int compare_keys(const void *a, const void *b)
{
    return tarn_bytes_compare(((const entry *)a)->key, ((const entry *)b)->key);
}

const void *tarn_memo_find(const tarn_memo *memo, tarn_bytes key)
{
    const entry *const *found = tfind(&(entry){.key = key}, &memo->tree, compare_keys);

    return found ? (*found)->value : NULL;
}

void tarn_memo_keep(tarn_memo *memo, tarn_bytes key, const void *value, size_t size)
{
    if (tarn_memo_find(memo, key))
        return;
    if (memo->arena.held_bytes > MAX_BYTES)
        tarn_memo_clear(memo);

    const entry copy = {{tarn_arena_copy(&memo->arena, key.data, key.len), key.len},
                        tarn_arena_copy(&memo->arena, value, size)};
    const entry *kept = tarn_arena_copy(&memo->arena, &copy, sizeof copy);
    if (kept && copy.key.data && copy.value)
        tsearch(kept, &memo->tree, compare_keys);
}

static void leave_to_arena(void *kept)
{
    (void)kept;
}

void tarn_memo_clear(tarn_memo *memo)
{
    tdestroy(memo->tree, leave_to_arena);
    memo->tree = NULL;
    tarn_arena_free(&memo->arena);
}
