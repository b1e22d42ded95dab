/* Any bytes as the body of an S3 reply, and as its headers. */
#include "common/aws/reply.h"

#include <stdlib.h>

static size_t length(const char *text)
{
    return text ? strlen(text) : 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tarn_s3_reply reply = {0};
    uint64_t first = 0;
    uint64_t count = 0;

    if (tarn_s3_reply_parse((tarn_bytes){data, size}, &reply, NULL) == TARN_OK) {
        size_t kept = length(reply.next_key) + length(reply.code);
        for (size_t i = 0; i < reply.entry_count; i++) {
            kept += length(reply.entries[i].key) + length(reply.entries[i].upload_id);
            tarn_s3_parse_count(reply.entries[i].size, &count);
        }
        /* UTF-16 grows by half as UTF-8. Nothing else may expand. */
        if (!reply.root || kept > 2 * size)
            abort();
    }
    const char *header = tarn_arena_copy(&reply.arena, data, size);
    if (header && tarn_s3_parse_range(header, &first, &count) && first >= count)
        abort();
    tarn_s3_reply_free(&reply);
    return 0;
}
