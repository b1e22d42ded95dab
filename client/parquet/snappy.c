/* A stream is its length, then elements: literal bytes, or copies of earlier output. */
#include "client/parquet/snappy.h"

#include "common/base/arithmetic.h"
#include "common/base/cursor.h"

/* The low two bits of an element's first byte. */
enum {
    LITERAL,
    COPY_NEAR, /* an 11-bit distance */
    COPY_16,
    COPY_32,
};

#define LONGEST_SHORT_LITERAL 60
#define LONGEST_COPY 64
#define CHUNK_BYTES 16
/* With this much left on both sides, a short element can be moved in whole chunks. */
#define MARGIN_BYTES (LONGEST_COPY + CHUNK_BYTES)

/* What a first byte says. The distance is (the next two bytes & mask) + high. */
typedef struct {
    uint16_t len; /* LONG_ELEMENT where the quick loop does not apply */
    uint16_t mask;
    uint16_t high;
    uint16_t least_distance; /* at which a copy does not overlap itself */
} tag_meaning;

#define LONG_ELEMENT UINT16_MAX
#define TAG_GROUP(n)                                                                   \
    {(n) < LONGEST_SHORT_LITERAL ? (n) + 1 : LONG_ELEMENT, 0, 0,                       \
     (n) < LONGEST_SHORT_LITERAL ? 0 : 1},                                             \
        {(n) % 8 + 4, 0xff, (n) / 8 << 8, (n) % 8 + 4}, {(n) + 1, 0xffff, 0, (n) + 1}, \
    {                                                                                  \
        LONG_ELEMENT, 0, 0, 1                                                          \
    }
#define TAG_GROUPS_4(n) TAG_GROUP(n), TAG_GROUP((n) + 1), TAG_GROUP((n) + 2), TAG_GROUP((n) + 3)
#define TAG_GROUPS_16(n) \
    TAG_GROUPS_4(n), TAG_GROUPS_4((n) + 4), TAG_GROUPS_4((n) + 8), TAG_GROUPS_4((n) + 12)

static const tag_meaning meanings[256] = {TAG_GROUPS_16(0), TAG_GROUPS_16(16), TAG_GROUPS_16(32),
                                          TAG_GROUPS_16(48)};

typedef struct {
    tarn_cursor in;
    uint8_t *out;
    size_t filled;
    size_t out_len;
} decoder;

static inline void move_chunk(uint8_t *to, const uint8_t *from)
{
    uint8_t chunk[CHUNK_BYTES];
    memcpy(chunk, from, sizeof chunk);
    memcpy(to, chunk, sizeof chunk);
}

/*
 * Decodes while elements are short and do not overlap themselves. Whether the next is a literal or
 * a copy cannot be predicted, so both take the same path.
 */
TARN_VECTORIZED static void decode_quickly(decoder *state)
{
    if (state->in.left < MARGIN_BYTES || state->out_len - state->filled < MARGIN_BYTES)
        return;
    const uint8_t *in = state->in.at;
    const uint8_t *in_stop = in + state->in.left - MARGIN_BYTES;
    uint8_t *out = state->out;
    size_t filled = state->filled;
    size_t out_stop = state->out_len - MARGIN_BYTES;

    for (size_t tag = in[0]; in < in_stop && filled < out_stop;) {
        const tag_meaning *meaning = &meanings[tag];
        size_t distance = ((in[1] | (size_t)in[2] << 8) & meaning->mask) + meaning->high;
        if (distance < meaning->least_distance || distance > filled)
            break;
        size_t kind = tag & 3;
        size_t is_literal = 0 - (size_t)(kind == LITERAL);
        uintptr_t earlier = (uintptr_t)(out + filled - distance);
        /* NOLINTNEXTLINE(*-no-int-to-ptr) */
        const uint8_t *from =
            (const uint8_t *)(earlier ^ ((earlier ^ (uintptr_t)(in + 1)) & is_literal));
        move_chunk(out + filled, from);
        if (__builtin_expect(meaning->len > CHUNK_BYTES, 0))
            for (size_t i = CHUNK_BYTES; i < LONGEST_COPY; i += CHUNK_BYTES)
                move_chunk(out + filled + i, from + i);
        filled += meaning->len;

        /* Loading the next tag from both places it may be shortens the chain of waits. */
        size_t literal_len = (tag >> 2) + 1;
        size_t after_literal = in[1 + literal_len];
        size_t after_copy = in[1 + kind];
        in += 1 + ((literal_len & is_literal) | kind);
        tag = (after_literal & is_literal) | (after_copy & ~is_literal);
    }
    tarn_cursor_take(&state->in, (size_t)(in - state->in.at));
    state->filled = filled;
}

/* A copy that overlaps itself repeats a pattern, which each chunk doubles until it fills one. */
static void repeat(uint8_t *to, size_t distance, size_t len, bool has_margin)
{
    const uint8_t *from = to - distance;
    const uint8_t *end = to + len;

    while (!has_margin && to < end)
        *to++ = *from++;
    for (; to < end && to - from < CHUNK_BYTES; to += to - from)
        move_chunk(to, from);
    for (; to < end; to += CHUNK_BYTES, from += CHUNK_BYTES)
        move_chunk(to, from);
}

static bool decode_element(decoder *state)
{
    size_t room = state->out_len - state->filled;
    size_t tag = tarn_cursor_uint(&state->in, 1);
    size_t kind = tag & 3;
    size_t len = kind == COPY_NEAR ? meanings[tag].len : (tag >> 2) + 1;
    uint8_t *to = state->out + state->filled;

    if (kind == LITERAL) {
        if (len > LONGEST_SHORT_LITERAL)
            len = tarn_cursor_uint(&state->in, len - LONGEST_SHORT_LITERAL) + 1;
        tarn_bytes literal = tarn_cursor_take(&state->in, len);
        if (state->in.failed || len > room)
            return false;
        memcpy(to, literal.data, len);
    } else {
        size_t distance = kind == COPY_NEAR ? tarn_cursor_uint(&state->in, 1) + meanings[tag].high
                          : kind == COPY_16 ? tarn_cursor_uint(&state->in, 2)
                                            : tarn_cursor_uint(&state->in, 4);
        if (state->in.failed || len > room || distance == 0 || distance > state->filled)
            return false;
        repeat(to, distance, len, room >= MARGIN_BYTES);
    }
    state->filled += len;
    return true;
}

bool tarn_snappy_decode(tarn_bytes in, uint8_t *out, size_t out_len)
{
    decoder state = {.in = tarn_cursor_over(in), .out_len = out_len};

    state.out = out;
    if (tarn_cursor_varint(&state.in) != out_len || state.in.failed)
        return false;
    while (state.in.left > 0) {
        decode_quickly(&state);
        if (!decode_element(&state))
            return false;
    }
    return state.filled == out_len;
}
