#include "client/parquet/write/arrow_schema.h"

#include "client/parquet/arrow_ipc.h"
#include "common/base/arithmetic.h"

#include <openssl/evp.h>
#include <stdio.h>

#define METADATA_V5 4
#define HEADER_SCHEMA 1
#define DATE_IN_DAYS 0

/*
 * The flatbuffer is built front to back: an object is appended after the word that refers to it,
 * its `link`. Every slot of a table takes one word, which suits any scalar up to that size.
 */
#define WORD sizeof(uint32_t)
#define ABSENT UINT32_MAX
#define LINK 0

static void put_word(tarn_builder *out, size_t value)
{
    tarn_builder_append(out, &(uint32_t){(uint32_t)value}, WORD);
}

static void pad(tarn_builder *out, size_t alignment)
{
    tarn_builder_append(out, &(uint64_t){0}, (0 - out->len) % alignment);
}

static void link_here(tarn_builder *out, size_t link)
{
    if (!out->failed)
        memcpy(out->data + link, &(uint32_t){(uint32_t)(out->len - link)}, WORD);
}

/* Returns where the first slot is. */
static size_t put_table(tarn_builder *out, size_t link, const uint32_t *slots, size_t count)
{
    uint16_t vtable[2 + ARROW_FIELD_SLOTS] = {(uint16_t)(4 + 2 * count),
                                              (uint16_t)(WORD * (1 + count))};
    size_t vtable_at = out->len;

    for (size_t i = 0; i < count; i++)
        vtable[2 + i] = slots[i] == ABSENT ? 0 : (uint16_t)(WORD * (1 + i));
    tarn_builder_append(out, vtable, vtable[0]);
    pad(out, WORD);
    link_here(out, link);
    put_word(out, out->len - vtable_at);
    tarn_builder_append(out, slots, count * WORD);
    return out->len - count * WORD;
}

#define PUT_TABLE(out, link, ...) \
    put_table(out, link, (uint32_t[]){__VA_ARGS__}, TARN_COUNT(((uint32_t[]){__VA_ARGS__})))

/* A vector of links. Returns where the first one is. */
static size_t put_vector(tarn_builder *out, size_t link, size_t count)
{
    link_here(out, link);
    put_word(out, count);
    for (size_t i = 0; i < count; i++)
        put_word(out, LINK);
    return out->len - count * WORD;
}

static void put_string(tarn_builder *out, size_t link, const char *text)
{
    link_here(out, link);
    put_word(out, strlen(text));
    tarn_builder_append(out, text, strlen(text) + 1);
    pad(out, WORD);
}

static uint32_t type_tag(const tarn_type *type)
{
    static const uint8_t tags[][TARN_LAYOUT_VIEW + 1] = {
        [TARN_TYPE_NULL] = {ARROW_NULL},
        [TARN_TYPE_BOOL] = {ARROW_BOOL},
        [TARN_TYPE_DECIMAL] = {ARROW_DECIMAL},
        [TARN_TYPE_DATE] = {ARROW_DATE},
        [TARN_TYPE_TIME] = {ARROW_TIME},
        [TARN_TYPE_TIMESTAMP] = {ARROW_TIMESTAMP},
        [TARN_TYPE_DURATION] = {ARROW_DURATION},
        [TARN_TYPE_STRING] = {ARROW_STRING, ARROW_LARGE_STRING, ARROW_STRING_VIEW},
        [TARN_TYPE_JSON] = {ARROW_STRING, ARROW_LARGE_STRING, ARROW_STRING_VIEW},
        [TARN_TYPE_BINARY] = {ARROW_BINARY, ARROW_LARGE_BINARY, ARROW_BINARY_VIEW},
        [TARN_TYPE_FIXED_BINARY] = {ARROW_FIXED_BINARY},
        [TARN_TYPE_UUID] = {ARROW_FIXED_BINARY},
        [TARN_TYPE_LIST] = {ARROW_LIST, ARROW_LARGE_LIST},
        [TARN_TYPE_FIXED_LIST] = {ARROW_FIXED_LIST},
        [TARN_TYPE_MAP] = {ARROW_MAP},
        [TARN_TYPE_STRUCT] = {ARROW_STRUCT},
    };

    if (tarn_type_is_integer(type))
        return ARROW_INT;
    if (tarn_type_is_float(type))
        return ARROW_FLOAT;
    return tags[type->kind][tags[type->kind][type->layout] ? type->layout : TARN_LAYOUT_PLAIN];
}

static void put_type(tarn_builder *out, size_t link, const tarn_type *type)
{
    uint32_t width = (uint32_t)tarn_type_width(type);

    switch (type_tag(type)) {
    case ARROW_INT:
        PUT_TABLE(out, link, 8 * width, !tarn_type_is_unsigned(type));
        break;
    case ARROW_FLOAT:
        PUT_TABLE(out, link, type->kind - TARN_TYPE_FLOAT16);
        break;
    case ARROW_DECIMAL:
        PUT_TABLE(out, link, (uint32_t)type->precision, (uint32_t)type->scale, 8 * width);
        break;
    case ARROW_DATE:
        PUT_TABLE(out, link, DATE_IN_DAYS);
        break;
    case ARROW_TIME:
        PUT_TABLE(out, link, type->unit, 8 * width);
        break;
    case ARROW_TIMESTAMP:
        if (type->zone)
            put_string(out, PUT_TABLE(out, link, type->unit, LINK) + WORD, type->zone);
        else
            PUT_TABLE(out, link, type->unit);
        break;
    case ARROW_DURATION:
        PUT_TABLE(out, link, type->unit);
        break;
    case ARROW_FIXED_BINARY:
        PUT_TABLE(out, link, width);
        break;
    case ARROW_FIXED_LIST:
        PUT_TABLE(out, link, (uint32_t)type->size);
        break;
    default:
        PUT_TABLE(out, link, ABSENT);
    }
}

static void put_pair(tarn_builder *out, size_t link, const char *key, const char *value)
{
    size_t slots = PUT_TABLE(out, link, LINK, LINK);

    put_string(out, slots, key);
    put_string(out, slots + WORD, value);
}

/* Where a file has this schema, Polars looks for its field ids nowhere else. */
static void put_metadata(tarn_builder *out, size_t link, int32_t field_id, const char *extension)
{
    size_t pairs = put_vector(out, link, (extension ? 2U : 0U) + (field_id > 0));
    char id[sizeof "-2147483648"];

    if (extension) {
        put_pair(out, pairs, "ARROW:extension:name", extension);
        put_pair(out, pairs + WORD, "ARROW:extension:metadata", "");
        pairs += 2 * WORD;
    }
    snprintf(id, sizeof id, "%d", field_id);
    if (field_id > 0)
        put_pair(out, pairs, "PARQUET:field_id", id);
}

static void put_field(tarn_builder *out, size_t link, const tarn_field *field, bool loosen)
{
    bool is_loosened = loosen && field->type.kind == TARN_TYPE_FIXED_LIST;
    const tarn_type *type = is_loosened ? &(tarn_type){.kind = TARN_TYPE_LIST} : &field->type;
    const char *extension = type->kind == TARN_TYPE_UUID   ? "arrow.uuid"
                            : type->kind == TARN_TYPE_JSON ? "arrow.json"
                                                           : NULL;
    size_t slots = PUT_TABLE(out, link, LINK, field->nullable || type->kind == TARN_TYPE_NULL,
                             type_tag(type), LINK, ABSENT, LINK, LINK);

    put_string(out, slots + ARROW_FIELD_NAME * WORD, field->name);
    put_type(out, slots + ARROW_FIELD_TYPE * WORD, type);
    size_t children = put_vector(out, slots + ARROW_FIELD_CHILDREN * WORD, field->type.child_count);
    for (size_t i = 0; i < field->type.child_count; i++)
        put_field(out, children + i * WORD, &field->type.children[i], loosen);
    put_metadata(out, slots + ARROW_FIELD_METADATA * WORD, field->id, extension);
}

/* Polars knows several of Parquet's newer logical types only from here. */
static bool needs_restoring(const tarn_type *type)
{
    switch (type->kind) {
    case TARN_TYPE_NULL:
    case TARN_TYPE_FLOAT16:
    case TARN_TYPE_DURATION:
    case TARN_TYPE_JSON:
    case TARN_TYPE_UUID:
    case TARN_TYPE_FIXED_LIST:
        return true;
    case TARN_TYPE_TIME:
    case TARN_TYPE_TIMESTAMP:
        return type->unit == TARN_UNIT_SECOND || (type->zone && strcmp(type->zone, "UTC") != 0);
    default:
        for (size_t i = 0; i < type->child_count; i++)
            if (needs_restoring(&type->children[i].type))
                return true;
        return type->layout != TARN_LAYOUT_PLAIN;
    }
}

static void put_message(tarn_builder *out, const tarn_schema *schema, const bool *loosened)
{
    put_word(out, ARROW_CONTINUATION_MARK);
    put_word(out, 0); /* the length of what follows */
    put_word(out, LINK);
    size_t message = PUT_TABLE(out, 2 * WORD, METADATA_V5, HEADER_SCHEMA, LINK);
    size_t header = PUT_TABLE(out, message + 2 * WORD, ABSENT, LINK);
    size_t fields = put_vector(out, header + WORD, schema->child_count);
    for (size_t i = 0; i < schema->child_count; i++)
        put_field(out, fields + i * WORD, &schema->children[i], loosened && loosened[i]);
    pad(out, 2 * WORD);
    if (!out->failed)
        memcpy(out->data + WORD, &(uint32_t){(uint32_t)(out->len - 2 * WORD)}, WORD);
}

void tarn_arrow_schema_put(const tarn_schema *schema, const bool *loosened, tarn_builder *out)
{
    tarn_builder message = {0};

    if (!needs_restoring(schema))
        return;
    put_message(&message, schema, loosened);
    out->failed |= message.failed;
    uint8_t *room = tarn_builder_reserve(out, 4 * tarn_divide_up(message.len, 3) + 1);
    if (room)
        out->len += (size_t)EVP_EncodeBlock(room, message.data, (int)message.len);
    tarn_builder_free(&message);
}
