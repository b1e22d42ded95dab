/* How a producer lays out its Arrow arrays, and what can be learnt without converting them. */
#ifndef TARN_ARROW_SOURCE_H
#define TARN_ARROW_SOURCE_H

#include "client/arrow/column.h"
#include "client/arrow/format.h"

/* One node of an Arrow schema. It lives in an arena. */
typedef struct tarn_source {
    const tarn_type *type;
    tarn_arrow_encoding encoding;
    size_t width;       /* of a value, an offset, a dictionary's index or a run's end */
    bool is_unsigned;   /* a dictionary's index */
    size_t child_count; /* dictionaries and runs have one: their values */
    struct tarn_source *children;

    /* The last array that was converted whole, as batches often share a dictionary. */
    struct {
        tarn_buffer *owner;
        const struct ArrowArray *array;
        tarn_column *column;
    } kept;
} tarn_source;

/* Borrows the Arrow schema, which must be a struct, and checks the schema that it becomes. */
TARN_CHECKED tarn_status tarn_source_new(tarn_arena *arena, const struct ArrowSchema *arrow,
                                         tarn_source **out, tarn_error *err);
/* Releases what it and its children have kept. */
void tarn_source_forget(tarn_source *source);

/* Checks lengths, and that buffers and children are there. The functions below rely on it. */
TARN_CHECKED tarn_status tarn_source_check(const tarn_source *source,
                                           const struct ArrowArray *array, tarn_error *err);

/* The array that belongs to source->children[index]. */
const struct ArrowArray *tarn_source_child(const tarn_source *source,
                                           const struct ArrowArray *array, size_t index);

/* About what tarn_column_size() would give for these rows. */
double tarn_source_estimate(const tarn_source *source, const struct ArrowArray *array, size_t start,
                            size_t count);

/* Item `index` of a buffer of signed integers, which may lie at any address. */
static inline int64_t tarn_source_integer(const void *buffer, size_t width, size_t index)
{
    const uint8_t *at = (const uint8_t *)buffer + index * width;

    if (width == 4)
        return *(int32_t *)memcpy(&(int32_t){0}, at, 4);
    if (width == 8)
        return *(int64_t *)memcpy(&(int64_t){0}, at, 8);
    return width == 2 ? *(int16_t *)memcpy(&(int16_t){0}, at, 2) : (int8_t)*at;
}

#endif
