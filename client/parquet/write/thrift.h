/* Writing Thrift's compact protocol. A struct's fields are written in the order of their ids. */
#ifndef TARN_PARQUET_WRITE_THRIFT_H
#define TARN_PARQUET_WRITE_THRIFT_H

#include "client/parquet/format.h"
#include "common/base/cursor.h"

/* One open struct. Start from {.out = ...}, at the top or as an item of a list. */
typedef struct {
    tarn_builder *out;
    int last_id;
} tarn_thrift_struct;

static inline void tarn_thrift_put_field(tarn_thrift_struct *parent, int id, tarn_thrift_type type)
{
    int step = id - parent->last_id;

    if (step <= 15) {
        tarn_builder_byte(parent->out, (uint8_t)(step << 4 | (int)type));
    } else {
        tarn_builder_byte(parent->out, (uint8_t)type);
        tarn_builder_zigzag(parent->out, id);
    }
    parent->last_id = id;
}

static inline void tarn_thrift_put_bool(tarn_thrift_struct *parent, int id, bool value)
{
    tarn_thrift_put_field(parent, id, value ? TARN_THRIFT_TRUE : TARN_THRIFT_FALSE);
}

static inline void tarn_thrift_put_i32(tarn_thrift_struct *parent, int id, int32_t value)
{
    tarn_thrift_put_field(parent, id, TARN_THRIFT_I32);
    tarn_builder_zigzag(parent->out, value);
}

static inline void tarn_thrift_put_i64(tarn_thrift_struct *parent, int id, int64_t value)
{
    tarn_thrift_put_field(parent, id, TARN_THRIFT_I64);
    tarn_builder_zigzag(parent->out, value);
}

static inline void tarn_thrift_put_binary_item(tarn_builder *out, tarn_bytes value)
{
    tarn_builder_varint(out, value.len);
    tarn_builder_append(out, value.data, value.len);
}

static inline void tarn_thrift_put_binary(tarn_thrift_struct *parent, int id, tarn_bytes value)
{
    tarn_thrift_put_field(parent, id, TARN_THRIFT_BINARY);
    tarn_thrift_put_binary_item(parent->out, value);
}

/* The items follow: an integer is a zigzag, and a bool one byte that holds its type. */
static inline void tarn_thrift_put_list(tarn_thrift_struct *parent, int id,
                                        tarn_thrift_type item_type, size_t count)
{
    tarn_thrift_put_field(parent, id, TARN_THRIFT_LIST);
    tarn_builder_byte(parent->out, (uint8_t)((count < 15 ? count : 15) << 4 | item_type));
    if (count >= 15)
        tarn_builder_varint(parent->out, count);
}

static inline tarn_thrift_struct tarn_thrift_put_struct(tarn_thrift_struct *parent, int id)
{
    tarn_thrift_put_field(parent, id, TARN_THRIFT_STRUCT);
    return (tarn_thrift_struct){.out = parent->out};
}

static inline void tarn_thrift_put_stop(tarn_thrift_struct *open)
{
    tarn_builder_byte(open->out, TARN_THRIFT_STOP);
}

/* A union whose chosen member is an empty struct. */
static inline void tarn_thrift_put_choice(tarn_thrift_struct *parent, int id, int member_id)
{
    tarn_thrift_struct choice = tarn_thrift_put_struct(parent, id);
    tarn_thrift_struct member = tarn_thrift_put_struct(&choice, member_id);

    tarn_thrift_put_stop(&member);
    tarn_thrift_put_stop(&choice);
}

#endif
