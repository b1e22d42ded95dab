#include "common/types/file_key.h"

#include "common/base/ascii.h"

bool tarn_file_key_parse(const char *key, tarn_uuid *commit_id)
{
    const size_t id_len = TARN_UUID_TEXT_BYTES - 1;
    const size_t suffix_len = strlen(TARN_FILE_KEY_SUFFIX);
    size_t len = strlen(key);
    char id[TARN_UUID_TEXT_BYTES];

    if (len > TARN_FILE_KEY_MAX_BYTES || len <= id_len + suffix_len || key[id_len] != '-' ||
        strcmp(key + len - suffix_len, TARN_FILE_KEY_SUFFIX) != 0 ||
        !tarn_uuid_parse((tarn_bytes){(const uint8_t *)key, id_len}, commit_id) ||
        tarn_uuid_time_ms(commit_id) < 0)
        return false;
    for (const char *c = key + id_len; *c; c++)
        if (!tarn_ascii_is_letter(*c) && !tarn_ascii_is_digit(*c) && !strchr("-_.", *c))
            return false;
    tarn_uuid_format(commit_id, id);
    return memcmp(key, id, id_len) == 0;
}
