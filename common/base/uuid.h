#ifndef TARN_BASE_UUID_H
#define TARN_BASE_UUID_H

#include "common/base/bytes.h"

#define TARN_UUID_TEXT_BYTES 37 /* with the NUL */

typedef struct {
    uint8_t bytes[16];
} tarn_uuid;

/* Version 7: the time in milliseconds, then random bits from the kernel, so forks never repeat. */
TARN_CHECKED tarn_status tarn_uuid_new(tarn_uuid *out, tarn_error *err);
/* Milliseconds since 1970, or -1 if this is not a version 7 UUID. */
int64_t tarn_uuid_time_ms(const tarn_uuid *uuid);

/* Lower case, with hyphens. */
void tarn_uuid_format(const tarn_uuid *uuid, char text[TARN_UUID_TEXT_BYTES]);
/* Either case, with all four hyphens or none. */
bool tarn_uuid_parse(tarn_bytes text, tarn_uuid *out);

/* 0 to 15, or -1 for anything but a hexadecimal digit. */
static inline int tarn_hex_digit(uint8_t c)
{
    if (c >= '0' && c <= '9')
        return c - '0';
    c |= 0x20;
    return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

#endif
