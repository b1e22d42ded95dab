#include "common/types/order.h"

#include "common/base/utf8.h"
#include "common/types/bucket.h"

#define SIGN_BIT ((uint64_t)1 << 63)
#define ESCAPED_ZERO 0xff

size_t tarn_order_width(const tarn_type *type)
{
    if (type->kind == TARN_TYPE_NULL || tarn_type_is_bytes(type) || tarn_type_is_nested(type))
        return 0;
    if (type->kind == TARN_TYPE_DECIMAL || tarn_type_holds_bytes(type))
        return tarn_type_width(type);
    return sizeof(uint64_t);
}

tarn_bytes tarn_order_encode(const tarn_type *type, const tarn_value *value,
                             uint8_t room[TARN_ORDER_NUMBER_MAX_BYTES])
{
    if (tarn_type_holds_bytes(type))
        return value->bytes;
    if (type->kind == TARN_TYPE_DECIMAL) {
        tarn_order_store_word(tarn_order_of_int64((int64_t)(value->integer >> 64)), room);
        tarn_order_store_word((uint64_t)value->integer, room + sizeof(uint64_t));
        return (tarn_bytes){room, 2 * sizeof(uint64_t)};
    }
    if (tarn_type_is_float(type))
        tarn_order_store_word(tarn_order_of_real(value->real), room);
    else if (type->kind == TARN_TYPE_UINT64)
        tarn_order_store_word((uint64_t)value->integer, room);
    else
        tarn_order_store_word(tarn_order_of_int64((int64_t)value->integer), room);
    return (tarn_bytes){room, sizeof(uint64_t)};
}

static uint64_t load_word(const uint8_t *bytes)
{
    uint64_t word;

    memcpy(&word, bytes, sizeof word);
    return __builtin_bswap64(word);
}

tarn_value tarn_order_decode(const tarn_type *type, tarn_bytes bytes)
{
    if (tarn_type_holds_bytes(type))
        return (tarn_value){.bytes = bytes};

    uint64_t word = load_word(bytes.data);
    tarn_value value = {.integer = (int64_t)(word ^ SIGN_BIT)};
    if (type->kind == TARN_TYPE_DECIMAL) {
        value.integer =
            value.integer * ((tarn_int128)1 << 64) + load_word(bytes.data + sizeof word);
    } else if (type->kind == TARN_TYPE_UINT64) {
        value.integer = word;
    } else if (tarn_type_is_float(type)) {
        word = word & SIGN_BIT ? word ^ SIGN_BIT : ~word;
        memcpy(&value.real, &word, sizeof word);
    }
    return value;
}

void tarn_order_append(const tarn_type *type, const tarn_value *value, bool delimited,
                       tarn_builder *out)
{
    uint8_t room[TARN_ORDER_NUMBER_MAX_BYTES];
    tarn_bytes rest = tarn_order_encode(type, value, room);

    if (!delimited || !tarn_type_is_bytes(type)) {
        tarn_builder_append(out, rest.data, rest.len);
        return;
    }
    for (const uint8_t *zero; rest.len > 0 && (zero = memchr(rest.data, 0, rest.len));) {
        size_t len = (size_t)(zero - rest.data) + 1;
        tarn_builder_append(out, rest.data, len);
        tarn_builder_byte(out, ESCAPED_ZERO);
        rest = (tarn_bytes){zero + 1, rest.len - len};
    }
    tarn_builder_append(out, rest.data, rest.len);
    tarn_builder_append(out, (const uint8_t[]){0, 0}, 2);
}

tarn_bytes tarn_order_take_delimited(tarn_cursor *cursor)
{
    for (size_t i = 0; i + 1 < cursor->left; i++) {
        if (cursor->at[i] != 0)
            continue;
        if (cursor->at[i + 1] == 0)
            return (tarn_bytes){tarn_cursor_take(cursor, i + 2).data, i};
        if (cursor->at[i + 1] != ESCAPED_ZERO)
            break;
    }
    cursor->failed = true;
    return (tarn_bytes){cursor->at, 0};
}

tarn_bytes tarn_order_unescape(tarn_bytes escaped, uint8_t *room)
{
    size_t len = 0;

    for (size_t i = 0; i < escaped.len; i += escaped.data[i] == 0 ? 2 : 1)
        room[len++] = escaped.data[i];
    return (tarn_bytes){room, len};
}

bool tarn_order_is_value(const tarn_type *type, tarn_bytes bytes)
{
    if (tarn_type_is_bytes(type))
        return !tarn_type_is_text(type) ||
               tarn_utf8_valid_prefix(bytes.data, bytes.len) == bytes.len;
    if (bytes.len == 0 || bytes.len != tarn_order_width(type))
        return false;

    tarn_value value = tarn_order_decode(type, bytes);
    if (tarn_type_is_float(type))
        return tarn_order_of_real(tarn_value_round(type, value.real)) == load_word(bytes.data);
    return tarn_type_holds_bytes(type) || tarn_value_fits(type, value.integer);
}

tarn_status tarn_order_read(tarn_arena *arena, const tarn_type *type, tarn_cursor *cursor,
                            bool delimited, tarn_value *out, tarn_error *err)
{
    tarn_bytes bytes;

    if (!tarn_type_is_bytes(type)) {
        bytes = tarn_cursor_take(cursor, tarn_order_width(type));
    } else if (!delimited) {
        bytes = tarn_cursor_take(cursor, cursor->left);
    } else {
        bytes = tarn_order_take_delimited(cursor);
        if (bytes.len > 0 && memchr(bytes.data, 0, bytes.len)) {
            uint8_t *room = tarn_arena_alloc(arena, bytes.len);
            if (!room)
                return tarn_fail_no_memory(err);
            bytes = tarn_order_unescape(bytes, room);
        }
    }
    if (cursor->failed || !tarn_order_is_value(type, bytes))
        return tarn_fail(err, TARN_INVALID, "the bytes are not a value of type %s",
                         tarn_type_name(type).text);
    *out = tarn_order_decode(type, bytes);
    return TARN_OK;
}

uint32_t tarn_order_bucket(tarn_bytes key, uint32_t bucket_count)
{
    return tarn_bucket_of(key, bucket_count);
}

static bool is_continuation(uint8_t byte)
{
    return (byte & 0xc0) == 0x80;
}

tarn_bytes tarn_order_shorten_lower(tarn_bytes lower, size_t max_len, bool is_text)
{
    if (lower.len <= max_len)
        return lower;
    while (is_text && max_len > 0 && is_continuation(lower.data[max_len]))
        max_len--;
    return (tarn_bytes){lower.data, max_len};
}

/* Raising only the last byte of a character keeps its length, but may leave UTF-8. */
static bool is_whole_character(const uint8_t *text, size_t len)
{
    size_t start = len - 1;
    uint32_t code = 0;

    while (start > 0 && is_continuation(text[start]))
        start--;
    return tarn_utf8_decode(text + start, len - start, &code) == len - start;
}

bool tarn_order_shorten_upper(tarn_bytes upper, size_t max_len, bool is_text, tarn_builder *out)
{
    tarn_bytes prefix = tarn_order_shorten_lower(upper, max_len, is_text);
    size_t start = out->len;

    tarn_builder_append(out, prefix.data, prefix.len);
    if (prefix.len == upper.len || out->failed)
        return true;

    uint8_t *bound = out->data + start;
    for (size_t len = prefix.len; len > 0; len--) {
        if (bound[len - 1] == UINT8_MAX)
            continue;
        bound[len - 1]++;
        if (!is_text || is_whole_character(bound, len)) {
            out->len = start + len;
            return true;
        }
    }
    out->len = start;
    return false;
}
