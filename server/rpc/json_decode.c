#include "common/base/arithmetic.h"
#include "common/connect/message.h"
#include "server/rpc/field.h"
#include "server/rpc/json.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <openssl/evp.h>
#include <stdlib.h>

/* Beyond it a double no longer holds every integer. */
#define LARGEST_EXACT_REAL 9007199254740992.0

typedef struct {
    tarn_arena *arena;
    const ProtobufCMessageDescriptor *root;
    int depth;
    tarn_error *err;
} json_decoder;

static tarn_status decode_message(json_decoder *decoder, const ProtobufCMessageDescriptor *type,
                                  json_t *json, ProtobufCMessage **out);

static tarn_status expected(const json_decoder *decoder, const char *what)
{
    return tarn_fail(decoder->err, TARN_INVALID, "expected %s", what);
}

static tarn_status out_of_memory(const json_decoder *decoder)
{
    return tarn_message_fail_memory(decoder->arena, decoder->root, decoder->err);
}

static bool read_integer(const json_t *json, tarn_int128 *out)
{
    if (json_is_integer(json)) {
        *out = json_integer_value(json);
        return true;
    }
    if (json_is_real(json)) {
        double real = json_real_value(json);
        *out = fabs(real) < LARGEST_EXACT_REAL ? (int64_t)real : 0;
        return (double)*out == real;
    }
    const char *text = json_string_value(json);
    if (!text)
        return false;
    bool negative = *text == '-';
    char *end = NULL;
    errno = 0;
    *out = strtoull(text + negative, &end, 10);
    if (negative)
        *out = -*out;
    return isdigit((unsigned char)text[negative]) && errno == 0 && !*end;
}

static tarn_status decode_integer(const json_decoder *decoder,
                                  const ProtobufCFieldDescriptor *field, const json_t *json,
                                  void *value)
{
    size_t bytes = tarn_field_value_bytes(field);
    bool is_unsigned = tarn_field_is_unsigned(field);
    tarn_int128 limit = (tarn_int128)1 << (8 * bytes - !is_unsigned);
    tarn_int128 number = 0;

    if (!read_integer(json, &number) || number >= limit || number < (is_unsigned ? 0 : -limit))
        return tarn_fail(decoder->err, TARN_INVALID, "expected %s integer of %zu bits",
                         is_unsigned ? "an unsigned" : "an", 8 * bytes);
    memcpy(value, &number, bytes); /* the low bytes come first */
    return TARN_OK;
}

static tarn_status decode_real(const json_decoder *decoder, const ProtobufCFieldDescriptor *field,
                               const json_t *json, void *value)
{
    const char *text = json_string_value(json);
    char *end = NULL;
    double real = text ? strtod(text, &end) : json_number_value(json);

    if (text ? end == text || *end : !json_is_number(json))
        return expected(decoder, "a number");
    if (field->type == PROTOBUF_C_TYPE_DOUBLE)
        *(double *)value = real;
    else if (isfinite(real) && isinf((float)real))
        return expected(decoder, "a number that fits in a float");
    else
        *(float *)value = (float)real;
    return TARN_OK;
}

static tarn_status decode_enum(const json_decoder *decoder, const ProtobufCFieldDescriptor *field,
                               const json_t *json, int *value)
{
    const ProtobufCEnumDescriptor *type = field->descriptor;
    const char *name = json_string_value(json);

    if (!name)
        return decode_integer(decoder, field, json, value);
    const ProtobufCEnumValue *known = protobuf_c_enum_descriptor_get_value_by_name(type, name);
    if (!known)
        return tarn_fail(decoder->err, TARN_INVALID, "%s has no value \"%.100s\"", type->short_name,
                         name);
    *value = known->value;
    return TARN_OK;
}

/* OpenSSL reads only the standard alphabet, padded, so the text is first put in that form. */
static tarn_status decode_bytes(const json_decoder *decoder, const json_t *json,
                                ProtobufCBinaryData *value)
{
    static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
                                 "0123456789+/-_";
    const char *text = json_string_value(json);
    size_t digits = text ? strspn(text, DIGITS) : 0;
    size_t padded = tarn_divide_up(digits, 4) * 4;

    if (!text || digits % 4 == 1 || json_string_length(json) > padded ||
        text[digits + strspn(text + digits, "=")])
        return expected(decoder, "base64 in a string");

    unsigned char *standard = tarn_arena_alloc(decoder->arena, padded + 1);
    value->data = tarn_arena_alloc(decoder->arena, padded / 4 * 3);
    if (!standard || !value->data)
        return out_of_memory(decoder);
    memset(standard, '=', padded);
    for (size_t i = 0; i < digits; i++)
        standard[i] = (unsigned char)(text[i] == '-' ? '+' : text[i] == '_' ? '/' : text[i]);
    if (EVP_DecodeBlock(value->data, standard, (int)padded) < 0)
        return expected(decoder, "base64 in a string");
    value->len = digits * 3 / 4;
    return TARN_OK;
}

static tarn_status decode_value(json_decoder *decoder, const ProtobufCFieldDescriptor *field,
                                json_t *json, void *value)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_BOOL:
        *(protobuf_c_boolean *)value = json_is_true(json);
        return json_is_boolean(json) ? TARN_OK : expected(decoder, "true or false");
    case PROTOBUF_C_TYPE_FLOAT:
    case PROTOBUF_C_TYPE_DOUBLE:
        return decode_real(decoder, field, json, value);
    case PROTOBUF_C_TYPE_ENUM:
        return decode_enum(decoder, field, json, value);
    case PROTOBUF_C_TYPE_STRING:
        if (!json_is_string(json))
            return expected(decoder, "a string");
        *(char **)value = tarn_arena_string(decoder->arena, json_string_value(json));
        return *(char **)value ? TARN_OK : out_of_memory(decoder);
    case PROTOBUF_C_TYPE_BYTES:
        return decode_bytes(decoder, json, value);
    case PROTOBUF_C_TYPE_MESSAGE:
        return decode_message(decoder, field->descriptor, json, value);
    default:
        return decode_integer(decoder, field, json, value);
    }
}

static tarn_status decode_repeated(json_decoder *decoder, ProtobufCMessage *message,
                                   const ProtobufCFieldDescriptor *field, json_t *json)
{
    size_t count = json_array_size(json);
    size_t size = tarn_field_value_bytes(field);
    char *values = tarn_arena_array(decoder->arena, count, size);

    if (!json_is_array(json))
        return expected(decoder, "an array");
    if (!values)
        return out_of_memory(decoder);
    for (size_t i = 0; i < count; i++) {
        tarn_status status =
            decode_value(decoder, field, json_array_get(json, i), values + i * size);
        if (status != TARN_OK) {
            tarn_error_prefix(decoder->err, "item %zu", i);
            return status;
        }
    }
    *(void **)tarn_field_member(message, field) = values;
    *(size_t *)tarn_field_quantifier(message, field) = count;
    return TARN_OK;
}

static tarn_status decode_field(json_decoder *decoder, ProtobufCMessage *message,
                                const ProtobufCFieldDescriptor *field, json_t *json)
{
    if (json_is_null(json))
        return TARN_OK;
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return decode_repeated(decoder, message, field, json);
    if (tarn_field_in_oneof(field)) {
        uint32_t *chosen = tarn_field_quantifier(message, field);
        if (*chosen != 0)
            return tarn_fail(
                decoder->err, TARN_INVALID, "cannot be set together with %s",
                protobuf_c_message_descriptor_get_field(message->descriptor, *chosen)->name);
        *chosen = field->id;
    }
    return decode_value(decoder, field, json, tarn_field_member(message, field));
}

static tarn_status find_field(const json_decoder *decoder, const ProtobufCMessageDescriptor *type,
                              const json_t *object, const char *key,
                              const ProtobufCFieldDescriptor **out)
{
    char name[TARN_FIELD_NAME_BYTES];

    *out = protobuf_c_message_descriptor_get_field_by_name(type, key);
    for (unsigned i = 0; !*out && i < type->n_fields; i++) {
        if (strcmp(tarn_field_json_name(&type->fields[i], name), key) != 0)
            continue;
        *out = &type->fields[i];
        if (json_object_get(object, (*out)->name))
            return tarn_fail(decoder->err, TARN_INVALID, "%s is also given as %s", key,
                             (*out)->name);
    }
    if (!*out)
        return tarn_fail(decoder->err, TARN_INVALID, "%s has no field \"%.100s\"", type->short_name,
                         key);
    return TARN_OK;
}

static tarn_status decode_message(json_decoder *decoder, const ProtobufCMessageDescriptor *type,
                                  json_t *json, ProtobufCMessage **out)
{
    if (!json_is_object(json))
        return expected(decoder, "an object");
    if (++decoder->depth > TARN_MESSAGE_MAX_DEPTH)
        return tarn_fail(decoder->err, TARN_TOO_LARGE, "messages nest over %d deep",
                         TARN_MESSAGE_MAX_DEPTH);
    ProtobufCMessage *message = tarn_arena_alloc(decoder->arena, type->sizeof_message);
    if (!message)
        return out_of_memory(decoder);
    protobuf_c_message_init(type, message);

    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
        const char *key = json_object_iter_key(at);
        const ProtobufCFieldDescriptor *field = NULL;
        TARN_TRY(find_field(decoder, type, json, key, &field));
        tarn_status status = decode_field(decoder, message, field, json_object_iter_value(at));
        if (status != TARN_OK) {
            tarn_error_prefix(decoder->err, "%s", key);
            return status;
        }
    }
    decoder->depth--;
    *out = message;
    return TARN_OK;
}

tarn_status tarn_json_decode(tarn_arena *arena, const ProtobufCMessageDescriptor *type,
                             tarn_bytes text, ProtobufCMessage **out, tarn_error *err)
{
    json_decoder decoder = {.arena = arena, .root = type, .err = err};
    json_error_t syntax;
    json_t *root = json_loadb(text.len ? (const char *)text.data : "", text.len,
                              JSON_REJECT_DUPLICATES, &syntax);

    if (!root && json_error_code(&syntax) == json_error_null_character)
        return tarn_fail(err, TARN_INVALID, "line %d, column %d: a string cannot hold \\u0000",
                         syntax.line, syntax.column);
    if (!root)
        return tarn_fail(err, TARN_INVALID, "the body is not valid JSON: line %d, column %d: %s",
                         syntax.line, syntax.column, syntax.text);
    tarn_status status = decode_message(&decoder, type, root, out);
    json_decref(root);
    return status;
}
