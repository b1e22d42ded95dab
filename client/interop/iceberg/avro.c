#include "client/interop/iceberg/avro.h"

#include "common/base/uuid.h"

#include <libdeflate.h>

#define DEFLATE_LEVEL 1

static void deflate_into(tarn_bytes plain, tarn_builder *out)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(DEFLATE_LEVEL);
    size_t capacity = libdeflate_deflate_compress_bound(NULL, plain.len);
    uint8_t *room = tarn_builder_reserve(out, capacity);

    if (compressor && room)
        out->len += libdeflate_deflate_compress(compressor, plain.data, plain.len, room, capacity);
    else
        out->failed = true;
    libdeflate_free_compressor(compressor);
}

static void add_property(tarn_builder *out, tarn_avro_property property)
{
    tarn_avro_text(out, property.name);
    tarn_avro_text(out, property.value);
}

tarn_status tarn_avro_file_encode(const tarn_avro_file *file, tarn_builder *out, tarn_error *err)
{
    tarn_builder block = {0};
    tarn_uuid marker;

    TARN_TRY(tarn_builder_check(&file->records, err));
    TARN_TRY(tarn_uuid_new(&marker, err));
    tarn_builder_text(out, "Obj\1");
    tarn_avro_array_begin(out, 2 + file->property_count);
    add_property(out, (tarn_avro_property){"avro.schema", file->schema});
    add_property(out, (tarn_avro_property){"avro.codec", "deflate"});
    for (size_t i = 0; i < file->property_count; i++)
        add_property(out, file->properties[i]);
    tarn_avro_array_end(out);
    tarn_builder_append(out, marker.bytes, sizeof marker.bytes);

    if (file->record_count > 0) {
        deflate_into(tarn_builder_bytes(&file->records), &block);
        tarn_avro_long(out, (int64_t)file->record_count);
        tarn_avro_bytes(out, tarn_builder_bytes(&block));
        tarn_builder_append(out, marker.bytes, sizeof marker.bytes);
    }
    out->failed |= block.failed;
    tarn_builder_free(&block);
    return tarn_builder_check(out, err);
}
