/* Reading Thrift's compact protocol. Anything malformed sets the cursor's `failed`. */
#ifndef TARN_PARQUET_READ_THRIFT_H
#define TARN_PARQUET_READ_THRIFT_H

#include "client/parquet/format.h"
#include "common/base/cursor.h"

#define TARN_THRIFT_MAX_DEPTH 32

/* A field of a struct or the items of a list: what the cursor stands before. */
typedef struct {
    tarn_cursor *cursor;
    tarn_thrift_type type;
    int32_t id;
} tarn_thrift_value;

/* A whole message. */
static inline tarn_thrift_value tarn_thrift_root(tarn_cursor *cursor)
{
    return (tarn_thrift_value){.cursor = cursor, .type = TARN_THRIFT_STRUCT};
}

/*
 * Loops over a struct's fields. The body reads or skips each one, and must not leave the loop
 * unless decoding ends there.
 */
#define TARN_THRIFT_FIELDS(field, parent) \
    for (tarn_thrift_value field = tarn_thrift_enter(parent); tarn_thrift_next(&(field));)

tarn_thrift_value tarn_thrift_enter(tarn_thrift_value parent);
bool tarn_thrift_next(tarn_thrift_value *field);

/* The number of items. Each takes at least min_item_bytes, which bounds a damaged count. */
size_t tarn_thrift_list(tarn_thrift_value value, size_t min_item_bytes, tarn_thrift_value *item);

bool tarn_thrift_read_bool(tarn_thrift_value value);
int32_t tarn_thrift_read_i32(tarn_thrift_value value);
int64_t tarn_thrift_read_i64(tarn_thrift_value value);
tarn_bytes tarn_thrift_read_binary(tarn_thrift_value value);
/* Which field of a union is set; its contents are skipped. */
int32_t tarn_thrift_read_choice(tarn_thrift_value value);
void tarn_thrift_skip(tarn_thrift_value value);

#endif
