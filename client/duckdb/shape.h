/* How one of libtarn's Arrow fields is laid out, and which DuckDB type it becomes. */
#ifndef TARN_DUCKDB_SHAPE_H
#define TARN_DUCKDB_SHAPE_H

#include "client/duckdb/api.h"
#include "common/base/arena.h"
#include "tarn.h"

typedef enum {
    DUCK_NULLS,
    DUCK_BITS,
    DUCK_SAME, /* `width` bytes a row on both sides */
    DUCK_HALVES,
    DUCK_DECIMALS, /* which DuckDB keeps in `width` bytes */
    DUCK_DAYS,     /* as milliseconds */
    DUCK_TICKS,    /* of `width` bytes */
    DUCK_UUIDS,
    DUCK_VIEWS,
    DUCK_BYTES, /* with offsets of `width` bytes, or else `size` bytes a row */
    DUCK_LISTS, /* with offsets of `width` bytes, or else `size` items a row */
    DUCK_ARRAYS,
    DUCK_STRUCTS,
} duck_layout;

/* Lives in an arena. */
typedef struct duck_shape {
    const char *name;
    duck_layout layout;
    size_t width;
    size_t size;
    int64_t ticks_a_second; /* for a time, timestamp or duration */
    duckdb_type type;
    bool is_json;
    uint8_t precision;
    uint8_t scale;
    struct duck_shape *children;
    size_t child_count;
} duck_shape;

/* The schema's columns become the children of *out. */
TARN_CHECKED tarn_status duck_shape_read(tarn_arena *arena, const struct ArrowSchema *schema,
                                         duck_shape *out, tarn_error *err);

/* The caller destroys *out. */
TARN_CHECKED tarn_status duck_shape_type(const duck_shape *shape, duckdb_logical_type *out,
                                         tarn_error *err);
bool duck_shape_same_type(const duck_shape *a, const duck_shape *b);

#endif
