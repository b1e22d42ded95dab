#include "server/rpc/field.h"
#include "server/rpc/json.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <openssl/evp.h>
#include <stdlib.h>

/* Each of these returns NULL on failure, which jansson's setters pass up. */
static json_t *encode_message(const ProtobufCMessage *message);

static json_t *encode_bytes(const ProtobufCBinaryData *bytes)
{
    unsigned char *text = malloc((bytes->len + 2) / 3 * 4 + 1);
    json_t *json = NULL;

    if (text) {
        int len = EVP_EncodeBlock(text, bytes->data, (int)bytes->len);
        json = json_stringn_nocheck((const char *)text, (size_t)len);
    }
    free(text);
    return json;
}

static json_t *encode_real(double value)
{
    if (isfinite(value))
        return json_real(value);
    if (isnan(value))
        return json_string("NaN");
    return json_string(value > 0 ? "Infinity" : "-Infinity");
}

static json_t *encode_enum(const ProtobufCEnumDescriptor *type, int number)
{
    const ProtobufCEnumValue *known = protobuf_c_enum_descriptor_get_value(type, number);
    return known ? json_string(known->name) : json_integer(number);
}

static json_t *encode_integer(const ProtobufCFieldDescriptor *field, const void *value)
{
    bool wide = tarn_field_value_bytes(field) == sizeof(uint64_t);

    if (tarn_field_is_unsigned(field))
        return wide ? json_sprintf("%" PRIu64, *(const uint64_t *)value)
                    : json_integer(*(const uint32_t *)value);
    return wide ? json_sprintf("%" PRId64, *(const int64_t *)value)
                : json_integer(*(const int32_t *)value);
}

static json_t *encode_value(const ProtobufCFieldDescriptor *field, const void *value)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_BOOL:
        return json_boolean(*(const protobuf_c_boolean *)value);
    case PROTOBUF_C_TYPE_FLOAT:
        return encode_real(*(const float *)value);
    case PROTOBUF_C_TYPE_DOUBLE:
        return encode_real(*(const double *)value);
    case PROTOBUF_C_TYPE_ENUM:
        return encode_enum(field->descriptor, *(const int *)value);
    case PROTOBUF_C_TYPE_STRING:
        return json_string(*(char *const *)value ? *(char *const *)value : "");
    case PROTOBUF_C_TYPE_BYTES:
        return encode_bytes(value);
    case PROTOBUF_C_TYPE_MESSAGE:
        return encode_message(*(ProtobufCMessage *const *)value);
    default:
        return encode_integer(field, value);
    }
}

static json_t *encode_field(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    const void *member = tarn_field_member(message, field);

    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return encode_value(field, member);

    const char *values = *(char *const *)member;
    size_t count = *(size_t *)tarn_field_quantifier(message, field);
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) {
        if (json_array_append_new(
                array, encode_value(field, values + i * tarn_field_value_bytes(field))) != 0) {
            json_decref(array);
            return NULL;
        }
    }
    return array;
}

static bool is_present(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    static const uint64_t ZERO;
    const void *member = tarn_field_member(message, field);

    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return *(size_t *)tarn_field_quantifier(message, field) > 0;
    if (tarn_field_in_oneof(field))
        return *(uint32_t *)tarn_field_quantifier(message, field) == field->id;
    if (field->type == PROTOBUF_C_TYPE_BYTES)
        return ((const ProtobufCBinaryData *)member)->len > 0;
    if (field->type == PROTOBUF_C_TYPE_STRING)
        return *(char *const *)member && **(char *const *)member;
    return memcmp(member, &ZERO, tarn_field_value_bytes(field)) != 0;
}

static json_t *encode_message(const ProtobufCMessage *message)
{
    json_t *object = json_object();

    for (unsigned i = 0; message && i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        char name[TARN_FIELD_NAME_BYTES];
        if (is_present(message, field) &&
            json_object_set_new_nocheck(object, tarn_field_json_name(field, name),
                                        encode_field(message, field)) != 0) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}

tarn_status tarn_json_encode(const ProtobufCMessage *message, tarn_builder *out, tarn_error *err)
{
    json_t *root = encode_message(message);
    char *text = root ? json_dumps(root, JSON_COMPACT) : NULL;

    json_decref(root);
    if (!text)
        return tarn_fail(err, TARN_INTERNAL, "cannot write the %s as JSON",
                         message->descriptor->short_name);
    tarn_builder_text(out, text);
    free(text);
    return tarn_builder_check(out, err);
}
