#include "client/compute/evaluate_kernels.h"

/* A pass for each range beats a search for each row up to about here. */
#define SCANNED_MAX_RANGES 16
#define SCANNED_MAX_STRINGS 4
#define CHUNK_ROWS 1024

/* One unsigned comparison tests both ends, for signed values too. */
#define MARK_RANGE(type)                \
    for (size_t i = 0; i < length; i++) \
    hits[i] |= (type)(((const type *)values)[i] - (type)first) <= (type)span

TARN_VECTORIZED static void mark_range(const void *restrict values, size_t width, size_t length,
                                       tarn_uint128 first, tarn_uint128 span,
                                       uint8_t *restrict hits)
{
    if (width == 1)
        MARK_RANGE(uint8_t);
    else if (width == 2)
        MARK_RANGE(uint16_t);
    else if (width == 4)
        MARK_RANGE(uint32_t);
    else if (width == 8)
        MARK_RANGE(uint64_t);
    else
        MARK_RANGE(tarn_uint128);
}

static void mark_ranges(const tarn_type *type, const void *values, size_t length,
                        const tarn_set *set, uint8_t *hits)
{
    for (size_t i = 0; i < tarn_set_range_count(set); i++) {
        tarn_int128 first, last;
        if (tarn_set_range_integers(type, tarn_set_range_at(set, i), &first, &last))
            mark_range(values, tarn_type_width(type), length, (tarn_uint128)first,
                       (tarn_uint128)last - (tarn_uint128)first, hits);
    }
}

TARN_VECTORIZED static void load_order_words(const tarn_column *column, size_t start, size_t count,
                                             uint64_t *restrict words)
{
    const double *wide = column->values;
    const float *narrow = column->values;

    if (column->type->kind == TARN_TYPE_FLOAT64)
        for (size_t i = 0; i < count; i++)
            words[i] = tarn_order_of_real(wide[start + i]);
    else
        for (size_t i = 0; i < count; i++)
            words[i] = tarn_order_of_real(narrow[start + i]);
}

/* A float's order bytes are those of a uint64. */
static void mark_floats(const tarn_column *column, const tarn_set *set, uint8_t *hits)
{
    uint64_t words[CHUNK_ROWS];

    for (size_t row = 0; row < column->length; row += CHUNK_ROWS) {
        size_t count = TARN_MIN(column->length - row, CHUNK_ROWS);
        load_order_words(column, row, count, words);
        mark_ranges(tarn_type_simple(TARN_TYPE_UINT64), words, count, set, hits + row);
    }
}

/* The length and first bytes, which are in the view, turn most rows away. */
TARN_VECTORIZED static void mark_string(const tarn_column *column, tarn_bytes text,
                                        uint8_t *restrict hits)
{
    const tarn_view wanted = tarn_view_of(text.data, (uint32_t)text.len, 0, 0);
    const tarn_view *views = column->views;
    size_t length = column->length;

    if (text.len <= TARN_VIEW_INLINE_BYTES) {
        for (size_t i = 0; i < length; i++)
            hits[i] |=
                (views[i].words[0] == wanted.words[0]) & (views[i].words[1] == wanted.words[1]);
        return;
    }
    for (size_t i = 0; i < length; i++)
        if (views[i].words[0] == wanted.words[0])
            hits[i] |= tarn_bytes_equal(tarn_column_bytes(column, i), text);
}

static inline uint32_t prefix_order(const tarn_view *view)
{
    return __builtin_bswap32((uint32_t)(view->words[0] >> 32));
}

/* Flips the rows that are at or above the cut. Only a tie in the first four bytes looks further. */
TARN_VECTORIZED static void cross_cut(const tarn_column *column, tarn_bytes cut,
                                      uint8_t *restrict hits)
{
    const tarn_view bound = tarn_view_of(cut.data, (uint32_t)cut.len, 0, 0);
    const uint32_t prefix = prefix_order(&bound);
    const tarn_view *views = column->views;
    size_t length = column->length;

    if (cut.len <= sizeof prefix) {
        for (size_t i = 0; i < length; i++)
            hits[i] ^= ((uint64_t)prefix_order(&views[i]) << 32 | views[i].len) >=
                       ((uint64_t)prefix << 32 | cut.len);
        return;
    }
    for (size_t i = 0; i < length; i++)
        hits[i] ^= prefix_order(&views[i]) != prefix
                       ? prefix_order(&views[i]) > prefix
                       : tarn_bytes_compare(tarn_column_bytes(column, i), cut) >= 0;
}

static void mark_rows(const tarn_column *column, const tarn_set *set, const uint8_t *active,
                      uint8_t *hits)
{
    uint8_t room[TARN_ORDER_NUMBER_MAX_BYTES];
    bool has_views = tarn_type_is_bytes(column->type);

    for (size_t i = 0; i < column->length; i++) {
        if (!active[i] || !tarn_column_is_valid(column, i))
            continue;
        if (has_views) {
            hits[i] = tarn_set_contains(set, tarn_column_bytes(column, i));
        } else {
            tarn_value value = tarn_column_value(column, i);
            hits[i] = tarn_set_contains(set, tarn_order_encode(column->type, &value, room));
        }
    }
}

/* `hits` may be `truths`. */
TARN_VECTORIZED static void to_truths(const uint8_t *hits, uint8_t flip, const uint8_t *valid,
                                      size_t length, uint8_t *truths)
{
    for (size_t i = 0; i < length; i++)
        truths[i] = hits[i] != flip ? TARN_TRUE : TARN_FALSE;
    for (size_t i = 0; valid && i < length; i++)
        truths[i] = valid[i] ? truths[i] : TARN_UNKNOWN;
}

void tarn_kernel_in_set(const tarn_column *column, const tarn_set *set, const uint8_t *active,
                        uint8_t *truths)
{
    const tarn_type *type = column->type;
    tarn_set plain = set->starts_inside ? tarn_set_complement(*set) : *set;
    size_t ranges = tarn_set_range_count(&plain);

    memset(truths, 0, column->length);
    if (tarn_type_is_bytes(type) && tarn_set_is_list(&plain) && ranges <= SCANNED_MAX_STRINGS) {
        for (size_t i = 0; i < ranges; i++)
            mark_string(column, plain.cuts[2 * i], truths);
    } else if (tarn_type_is_bytes(type) && plain.cut_count <= SCANNED_MAX_STRINGS) {
        for (size_t i = 0; i < plain.cut_count; i++)
            cross_cut(column, plain.cuts[i], truths);
    } else if (tarn_type_holds_bytes(type) || type->kind == TARN_TYPE_FLOAT16 ||
               ranges > SCANNED_MAX_RANGES) {
        mark_rows(column, &plain, active, truths);
    } else if (tarn_type_is_float(type)) {
        mark_floats(column, &plain, truths);
    } else {
        mark_ranges(type, column->values, column->length, &plain, truths);
    }
    to_truths(truths, set->starts_inside, column->valid, column->length, truths);
}

void tarn_kernel_is_null(const tarn_column *column, uint8_t *truths)
{
    if (column->valid)
        to_truths(column->valid, 1, NULL, column->length, truths);
    else
        memset(truths, TARN_FALSE, column->length);
}

void tarn_kernel_load_truths(const tarn_column *column, uint8_t *truths)
{
    to_truths(column->values, 0, column->valid, column->length, truths);
}

TARN_VECTORIZED void tarn_kernel_store_truths(const uint8_t *truths, tarn_column *column)
{
    uint8_t *restrict values = column->values;
    uint8_t *restrict valid = column->valid;
    size_t length = column->length;

    for (size_t i = 0; i < length; i++) {
        values[i] = truths[i] == TARN_TRUE;
        valid[i] = truths[i] != TARN_UNKNOWN;
    }
}

TARN_VECTORIZED void tarn_kernel_not(uint8_t *truths, size_t length)
{
    for (size_t i = 0; i < length; i++)
        truths[i] = (uint8_t)(TARN_TRUE - truths[i]);
}

TARN_VECTORIZED bool tarn_kernel_join(tarn_truth settled, bool unknown_settles,
                                      const uint8_t *restrict next, uint8_t *restrict truths,
                                      uint8_t *restrict active, size_t length)
{
    uint8_t end = (uint8_t)settled;
    uint8_t other_end = unknown_settles ? TARN_UNKNOWN : end;
    uint8_t any = 0;

    for (size_t i = 0; i < length; i++) {
        uint8_t old = truths[i];
        uint8_t joined = end == TARN_FALSE ? TARN_MIN(old, next[i]) : TARN_MAX(old, next[i]);
        truths[i] = active[i] ? joined : old;
        active[i] &= (joined != end) & (joined != other_end);
        any |= active[i];
    }
    return any;
}

size_t tarn_kernel_select(const uint8_t *truths, size_t length, uint32_t *rows)
{
    const uint64_t all_true = 0x0101010101010101U * TARN_TRUE;
    size_t count = 0;

    for (size_t row = 0; row < length;) {
        uint64_t word = all_true;
        size_t end = TARN_MIN(row + sizeof word, length);
        if (end - row == sizeof word)
            memcpy(&word, truths + row, sizeof word);
        for (row = word & all_true ? row : end; row < end; row++) {
            rows[count] = (uint32_t)row;
            count += truths[row] == TARN_TRUE;
        }
    }
    return count;
}

static bool is_int64(const tarn_type *type)
{
    return type->kind == TARN_TYPE_INT64 || type->kind == TARN_TYPE_TIMESTAMP ||
           type->kind == TARN_TYPE_DURATION;
}

bool tarn_kernel_has_binary(const tarn_expr *call)
{
    tarn_function_id id = call->function->id;

    if (id < TARN_FUNCTION_EQUAL || id > TARN_FUNCTION_REMAINDER)
        return false;
    const tarn_type *left = call->args[0]->type;
    const tarn_type *right = call->args[1]->type;
    if (left->kind == TARN_TYPE_FLOAT64)
        return id <= TARN_FUNCTION_DIVIDE;
    return is_int64(left) && is_int64(right) &&
           (id > TARN_FUNCTION_LESS || tarn_type_equal(left, right));
}

#define EACH_ROW for (size_t i = 0; i < length; i++)

TARN_VECTORIZED static bool apply_integers(tarn_function_id id, const int64_t *a, const int64_t *b,
                                           size_t length, void *restrict values)
{
    uint8_t *flags = values;
    int64_t *out = values;
    int64_t failed = 0; /* in its sign bit */

    if (id == TARN_FUNCTION_EQUAL) {
        EACH_ROW flags[i] = a[i] == b[i];
    } else if (id == TARN_FUNCTION_LESS) {
        EACH_ROW flags[i] = a[i] < b[i];
    } else if (id == TARN_FUNCTION_ADD) {
        EACH_ROW out[i] = (int64_t)((uint64_t)a[i] + (uint64_t)b[i]);
        EACH_ROW failed |= (a[i] ^ out[i]) & (b[i] ^ out[i]);
    } else if (id == TARN_FUNCTION_SUBTRACT) {
        EACH_ROW out[i] = (int64_t)((uint64_t)a[i] - (uint64_t)b[i]);
        EACH_ROW failed |= (a[i] ^ b[i]) & (a[i] ^ out[i]);
    } else if (id == TARN_FUNCTION_MULTIPLY) {
        EACH_ROW failed |= -(int64_t)__builtin_mul_overflow(a[i], b[i], &out[i]);
    } else {
        EACH_ROW failed |= -(int64_t)((b[i] == 0) | (b[i] == -1));
        for (size_t i = 0; !failed && i < length; i++)
            out[i] = id == TARN_FUNCTION_QUOTIENT ? a[i] / b[i] : a[i] % b[i];
    }
    return failed >= 0;
}

TARN_VECTORIZED static bool apply_reals(tarn_function_id id, const double *a, const double *b,
                                        size_t length, void *restrict values)
{
    uint8_t *flags = values;
    double *out = values;
    int failed = 0;

    if (id == TARN_FUNCTION_EQUAL) {
        EACH_ROW flags[i] = tarn_real_compare(a[i], b[i]) == 0;
    } else if (id == TARN_FUNCTION_LESS) {
        EACH_ROW flags[i] = tarn_real_compare(a[i], b[i]) < 0;
    } else if (id == TARN_FUNCTION_ADD) {
        EACH_ROW out[i] = a[i] + b[i];
    } else if (id == TARN_FUNCTION_SUBTRACT) {
        EACH_ROW out[i] = a[i] - b[i];
    } else if (id == TARN_FUNCTION_MULTIPLY) {
        EACH_ROW out[i] = a[i] * b[i];
    } else {
        EACH_ROW out[i] = a[i] / b[i];
        EACH_ROW failed |= b[i] == 0;
    }
    return !failed;
}

TARN_VECTORIZED static void mask_validity(uint8_t *restrict valid, const uint8_t *other,
                                          size_t length)
{
    EACH_ROW valid[i] &= other[i];
}

bool tarn_kernel_binary(tarn_function_id id, const tarn_column *left, const tarn_column *right,
                        tarn_column *result)
{
    if (left->valid)
        mask_validity(result->valid, left->valid, result->length);
    if (right->valid)
        mask_validity(result->valid, right->valid, result->length);
    if (left->type->kind == TARN_TYPE_FLOAT64)
        return apply_reals(id, left->values, right->values, result->length, result->values);
    return apply_integers(id, left->values, right->values, result->length, result->values);
}
