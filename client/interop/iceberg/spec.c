#include "client/interop/iceberg/spec.h"

#include "client/interop/iceberg/avro.h"
#include "client/interop/iceberg/schema.h"

/*
 * A reader takes an identity's values from the partition, where Tarn keeps -0.0 as 0.0. Java
 * orders UUIDs as signed numbers, and Trino fails on a partition of fixed binary.
 */
static bool is_safe(const tarn_partition_part *part, const tarn_type *source)
{
    return !tarn_type_is_float(source) && source->kind != TARN_TYPE_UUID &&
           source->kind != TARN_TYPE_FIXED_BINARY && part->width <= INT32_MAX;
}

static const tarn_type *result_type(tarn_transform transform, const tarn_type *source)
{
    if (transform == TARN_TRANSFORM_IDENTITY || transform == TARN_TRANSFORM_TRUNCATE)
        return source;
    return tarn_type_simple(transform == TARN_TRANSFORM_DAY ? TARN_TYPE_DATE : TARN_TYPE_INT32);
}

static bool is_taken(const tarn_iceberg_spec *spec, const char *name)
{
    for (size_t i = 0; i < spec->count; i++)
        if (strcmp(spec->fields[i].name, name) == 0)
            return true;
    return tarn_schema_find(&spec->definition->schema, name) != NULL;
}

/* Only an identity may have a column's name. NULL if out of memory. */
static const char *choose_name(tarn_arena *arena, const tarn_iceberg_spec *spec,
                               const tarn_partition_part *part)
{
    const char *name = spec->definition->schema.children[part->column].name;

    if (part->transform == TARN_TRANSFORM_IDENTITY)
        return name;
    name = tarn_arena_printf(arena, "%s_%s", name, tarn_transform_name(part->transform));
    while (name && is_taken(spec, name))
        name = tarn_arena_printf(arena, "%s_", name);
    return name;
}

tarn_status tarn_iceberg_spec_derive(tarn_arena *arena, const tarn_definition *definition,
                                     const tarn_schema *derived, tarn_iceberg_spec *out,
                                     tarn_error *err)
{
    *out = (tarn_iceberg_spec){.definition = definition};
    for (size_t i = 0; i < definition->part_count; i++) {
        const tarn_partition_part *part = &definition->parts[i];
        const tarn_type *source = &derived->children[part->column].type;
        if (!is_safe(part, source))
            continue;
        tarn_iceberg_spec_field field = {i, TARN_ICEBERG_FIRST_PARTITION_ID + (int32_t)out->count,
                                         choose_name(arena, out, part),
                                         result_type(part->transform, source)};
        if (!field.name)
            return tarn_fail_no_memory(err);
        out->fields[out->count++] = field;
    }
    return TARN_OK;
}

json_t *tarn_iceberg_spec_json(const tarn_iceberg_spec *spec)
{
    json_t *fields = json_array();

    for (size_t i = 0; i < spec->count; i++) {
        const tarn_partition_part *part = &spec->definition->parts[spec->fields[i].part];
        json_t *transform = part->transform == TARN_TRANSFORM_TRUNCATE
                                ? json_sprintf("truncate[%u]", part->width)
                                : json_string(tarn_transform_name(part->transform));
        json_t *field = json_pack(
            "{s:s,s:o,s:i,s:i}", "name", spec->fields[i].name, "transform", transform, "source-id",
            spec->definition->schema.children[part->column].id, "field-id", spec->fields[i].id);
        if (json_array_append_new(fields, field) != 0) {
            json_decref(fields);
            return NULL;
        }
    }
    return fields;
}

/* Tarn stops a truncated integer at the least int64, where Iceberg would go past it. */
static bool was_clamped(const tarn_partition_part *part, const tarn_type *type,
                        const tarn_value *value)
{
    return part->transform == TARN_TRANSFORM_TRUNCATE && !value->is_null &&
           tarn_type_is_integer(type) && value->integer % part->width != 0;
}

tarn_status tarn_iceberg_spec_values(const tarn_iceberg_spec *spec, tarn_bytes partition,
                                     tarn_partition_values *out, bool *fits, tarn_error *err)
{
    TARN_TRY(tarn_partition_read(spec->definition, partition, out, err));
    *fits = true;
    for (size_t i = 0; i < spec->count; i++) {
        const tarn_iceberg_spec_field *field = &spec->fields[i];
        const tarn_type *type = tarn_partition_part_type(spec->definition, field->part);
        out->values[i] = out->values[field->part];
        *fits &= tarn_iceberg_value_convert(type, field->type, &out->values[i]) &&
                 !was_clamped(&spec->definition->parts[field->part], type, &out->values[i]);
    }
    return TARN_OK;
}

static size_t decimal_bytes(const tarn_type *type)
{
    uint8_t room[sizeof(tarn_int128)];

    return tarn_iceberg_value_bytes(type, &(tarn_value){.integer = tarn_value_max(type)}, room).len;
}

static void add_avro_type(const tarn_iceberg_spec_field *field, tarn_builder *out)
{
    static const char *const SIMPLE[TARN_TYPE_STRUCT + 1] = {
        [TARN_TYPE_BOOL] = "\"boolean\"",
        [TARN_TYPE_INT32] = "\"int\"",
        [TARN_TYPE_INT64] = "\"long\"",
        [TARN_TYPE_DATE] = "{\"type\":\"int\",\"logicalType\":\"date\"}",
        [TARN_TYPE_TIME] = "{\"type\":\"long\",\"logicalType\":\"time-micros\"}",
        [TARN_TYPE_STRING] = "\"string\"",
        [TARN_TYPE_BINARY] = "\"bytes\"",
    };
    const tarn_type *type = field->type;

    if (SIMPLE[type->kind])
        tarn_builder_text(out, SIMPLE[type->kind]);
    else if (type->kind == TARN_TYPE_TIMESTAMP)
        tarn_builder_printf(
            out, "{\"type\":\"long\",\"logicalType\":\"timestamp-micros\",\"adjust-to-utc\":%s}",
            type->zone ? "true" : "false");
    else
        tarn_builder_printf(out,
                            "{\"type\":\"fixed\",\"name\":\"f%d\",\"size\":%zu,"
                            "\"logicalType\":\"decimal\",\"precision\":%d,\"scale\":%d}",
                            field->id, decimal_bytes(type), type->precision, type->scale);
}

/* Readers go by the ids, and few of users' names are ones that Avro allows. */
void tarn_iceberg_spec_avro_fields(const tarn_iceberg_spec *spec, tarn_builder *out)
{
    for (size_t i = 0; i < spec->count; i++) {
        const tarn_iceberg_spec_field *field = &spec->fields[i];
        tarn_builder_printf(
            out, "%s{\"name\":\"p%d\",\"field-id\":%d,\"default\":null,\"type\":[\"null\",",
            i > 0 ? "," : "", field->id, field->id);
        add_avro_type(field, out);
        tarn_builder_text(out, "]}");
    }
}

static void add_avro_value(const tarn_type *type, const tarn_value *value, tarn_builder *out)
{
    if (type->kind == TARN_TYPE_BOOL) {
        tarn_builder_byte(out, value->integer != 0);
    } else if (type->kind == TARN_TYPE_DECIMAL) {
        for (size_t left = decimal_bytes(type); left-- > 0;)
            tarn_builder_byte(out, (uint8_t)(value->integer >> 8 * left));
    } else if (tarn_type_is_bytes(type)) {
        tarn_avro_bytes(out, value->bytes);
    } else {
        tarn_avro_long(out, (int64_t)value->integer);
    }
}

void tarn_iceberg_spec_avro_record(const tarn_iceberg_spec *spec,
                                   const tarn_partition_values *values, tarn_builder *out)
{
    for (size_t i = 0; i < spec->count; i++)
        if (tarn_avro_optional(out, !values->values[i].is_null))
            add_avro_value(spec->fields[i].type, &values->values[i], out);
}
