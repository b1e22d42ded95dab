#include "common/base/uuid.h"

#include "common/base/clock.h"

#include <errno.h>
#include <unistd.h>

#define TIME_BYTES 6

static bool follows_hyphen(size_t byte)
{
    return byte == 4 || byte == 6 || byte == 8 || byte == 10;
}

tarn_status tarn_uuid_new(tarn_uuid *out, tarn_error *err)
{
    uint64_t now_ms = (uint64_t)tarn_clock_wall_us() / 1000;

    if (getentropy(out->bytes + TIME_BYTES, sizeof out->bytes - TIME_BYTES) != 0)
        return tarn_fail_errno(err, TARN_IO, errno, "cannot get random bytes");
    for (size_t i = 0; i < TIME_BYTES; i++)
        out->bytes[i] = (uint8_t)(now_ms >> (8 * (TIME_BYTES - 1 - i)));
    out->bytes[6] = (uint8_t)(0x70 | (out->bytes[6] & 0x0f));
    out->bytes[8] = (uint8_t)(0x80 | (out->bytes[8] & 0x3f));
    return TARN_OK;
}

int64_t tarn_uuid_time_ms(const tarn_uuid *uuid)
{
    int64_t time_ms = 0;

    if (uuid->bytes[6] >> 4 != 7)
        return -1;
    for (size_t i = 0; i < TIME_BYTES; i++)
        time_ms = time_ms << 8 | uuid->bytes[i];
    return time_ms;
}

void tarn_uuid_format(const tarn_uuid *uuid, char text[TARN_UUID_TEXT_BYTES])
{
    static const char digits[] = "0123456789abcdef";

    for (size_t i = 0; i < sizeof uuid->bytes; i++) {
        if (follows_hyphen(i))
            *text++ = '-';
        *text++ = digits[uuid->bytes[i] >> 4];
        *text++ = digits[uuid->bytes[i] & 15];
    }
    *text = '\0';
}

bool tarn_uuid_parse(tarn_bytes text, tarn_uuid *out)
{
    bool hyphenated = text.len == TARN_UUID_TEXT_BYTES - 1;
    const uint8_t *at = text.data;
    tarn_uuid uuid;

    if (!hyphenated && text.len != 2 * sizeof uuid.bytes)
        return false;
    for (size_t i = 0; i < sizeof uuid.bytes; i++, at += 2) {
        if (hyphenated && follows_hyphen(i) && *at++ != '-')
            return false;
        int high = tarn_hex_digit(at[0]);
        int low = tarn_hex_digit(at[1]);
        if (high < 0 || low < 0)
            return false;
        uuid.bytes[i] = (uint8_t)(high << 4 | low);
    }
    *out = uuid;
    return true;
}
