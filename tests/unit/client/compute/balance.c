#include "client/compute/balance.h"

#include "tests/support/columns.h"

#include <stdlib.h>

#define ROWS 60000

typedef struct {
    tarn_stream stream;
    const int64_t *values;
    size_t left;
    uint64_t *seed;
} numbers;

static tarn_status next_numbers(tarn_stream *stream, tarn_batch **out, tarn_error *err)
{
    numbers *self = (numbers *)stream;
    size_t most = 1 + test_below(self->seed, 20000);
    size_t count = TARN_MIN(self->left, most);

    *out = NULL;
    if (count == 0)
        return TARN_OK;
    TARN_TRY(tarn_column_new(stream->schema, count, out, err));
    TARN_TRY(tarn_column_new(&stream->schema->children[0].type, count, (*out)->children, err));
    memcpy((*out)->children[0]->values, self->values, count * sizeof(int64_t));
    self->values += count;
    self->left -= count;
    return TARN_OK;
}

static const struct {
    size_t distinct;
    size_t edit_every; /* about one row in this many starts a run that is dropped or replaced */
    size_t longest_edit;
    bool is_shuffled;
} CASES[] = {
    {ROWS, SIZE_MAX, 1, false}, {ROWS, 5000, 1, false}, {ROWS, 3, 2, false},
    {ROWS, 9000, 12000, false}, {ROWS, 100, 3, true},   {3, 100, 3, true},
    {1, 1000, 50, false},       {ROWS, 1, ROWS, false},
};

/* Returns how many rows it appended. */
static size_t edit(uint64_t *seed, int kind, const int64_t *before, int64_t *after)
{
    size_t count = 0;

    for (size_t row = 0; row < ROWS;) {
        if (test_below(seed, CASES[kind].edit_every) != 0) {
            after[count++] = before[row++];
            continue;
        }
        bool drops = test_below(seed, 2);
        for (size_t run = 1 + test_below(seed, CASES[kind].longest_edit); run-- && row < ROWS;
             row++) {
            if (!drops)
                after[count++] = (int64_t)test_below(seed, 2 * CASES[kind].distinct);
        }
    }
    for (size_t i = 1; CASES[kind].is_shuffled && i < count; i++) {
        size_t other = test_below(seed, i + 1);
        int64_t moved = after[other];
        after[other] = after[i];
        after[i] = moved;
    }
    return count;
}

TEST_EACH(the_surplus_is_just_what_one_side_has_more_of, 2 * TARN_COUNT(CASES))
{
    static int64_t values[2 * ROWS];
    static int64_t counts[2 * ROWS];
    uint64_t seed = test_seed(_i);
    tarn_arena arena = {0};
    const tarn_schema *schema = test_schema(&arena, "v int64");

    for (size_t row = 0; row < ROWS; row++)
        values[row] = (int64_t)test_below(&seed, CASES[_i / 2].distinct);
    size_t after_rows = edit(&seed, _i / 2, values, values + ROWS);
    for (size_t row = 0; row < ROWS + after_rows; row++)
        counts[values[row]] += row < ROWS ? -1 : 1;

    numbers before = {{schema, next_numbers, NULL}, values, ROWS, &seed};
    numbers after = {{schema, next_numbers, NULL}, values + ROWS, after_rows, &seed};
    tarn_balance_options options = {&before.stream, &after.stream, 1, ROWS,
                                    .memory_bytes = _i % 2 ? TARN_MIB : TARN_GIB};
    tarn_balance *balance = NULL;
    OK(tarn_balance_find(&options, &balance, &err));
    for (uint64_t least = 0;;) {
        tarn_surplus surplus;
        OK(tarn_balance_next(balance, &surplus, &err));
        if (surplus.count == 0)
            break;
        REQUIRE(surplus.row >= least, "row %zu is out of order", (size_t)surplus.row);
        int64_t *count = &counts[values[surplus.row]];
        REQUIRE(*count == (surplus.row < ROWS ? -1 : 1) * (int64_t)surplus.count, "a wrong count");
        *count = 0;
        least = surplus.row + 1;
    }
    for (size_t value = 0; value < TARN_COUNT(counts); value++)
        REQUIRE(counts[value] == 0, "%zu was missed", value);
    tarn_balance_free(balance);
    tarn_arena_free(&arena);
}
