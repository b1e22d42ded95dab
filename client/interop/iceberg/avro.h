/* Writes Avro container files. The schema is stored as it is given, so its field ids stay. */
#ifndef TARN_INTEROP_ICEBERG_AVRO_H
#define TARN_INTEROP_ICEBERG_AVRO_H

#include "common/base/cursor.h"

/* Also an int, the branch of a union, and the count of a block of items. */
static inline void tarn_avro_long(tarn_builder *out, int64_t value)
{
    tarn_builder_zigzag(out, value);
}

static inline void tarn_avro_bytes(tarn_builder *out, tarn_bytes bytes)
{
    tarn_avro_long(out, (int64_t)bytes.len);
    tarn_builder_append(out, bytes.data, bytes.len);
}

static inline void tarn_avro_text(tarn_builder *out, const char *text)
{
    tarn_avro_bytes(out, tarn_bytes_of(text));
}

/* Begins a union of null and one other type. Returns whether a value must follow. */
static inline bool tarn_avro_optional(tarn_builder *out, bool is_present)
{
    tarn_avro_long(out, is_present);
    return is_present;
}

/* An array's items go between these two. */
static inline void tarn_avro_array_begin(tarn_builder *out, size_t count)
{
    if (count > 0)
        tarn_avro_long(out, (int64_t)count);
}

static inline void tarn_avro_array_end(tarn_builder *out)
{
    tarn_avro_long(out, 0);
}

typedef struct {
    const char *name;
    const char *value;
} tarn_avro_property;

typedef struct {
    const char *schema;
    const tarn_avro_property *properties;
    size_t property_count;
    tarn_builder records;
    size_t record_count;
} tarn_avro_file;

/* Appends the whole file, with its records deflated. */
TARN_CHECKED tarn_status tarn_avro_file_encode(const tarn_avro_file *file, tarn_builder *out,
                                               tarn_error *err);

#endif
