/* Where a bucket is on the network, and which dialect its server speaks. No I/O. */
#ifndef TARN_STORE_S3_ENDPOINT_H
#define TARN_STORE_S3_ENDPOINT_H

#include "common/aws/settings.h"

#define TARN_S3_REGION_BYTES 64

typedef struct {
    const char *bucket;
    const char *prefix; /* empty, or ends with a slash */
    const char *scheme;
    const char *host;      /* with any port; NULL: AWS's own for the region */
    const char *base_path; /* encoded, with no slash at the end */
    const char *region;
    bool virtual_host;
    bool alibaba; /* OSS has its own header for "do not replace" */
    bool crc32;   /* uploads are checked by CRC-32, and otherwise by a signed SHA-256 */
} tarn_s3_endpoint;

/* `location` is s3://BUCKET/PREFIX. Strings go into the arena, or are the settings' own. */
TARN_CHECKED tarn_status tarn_s3_endpoint_resolve(const char *location,
                                                  const tarn_aws_settings *settings,
                                                  tarn_arena *arena, tarn_s3_endpoint *out,
                                                  tarn_error *err);

/* Whether it is safe in a host name and a header. */
bool tarn_s3_region_is_valid(const char *region);

void tarn_s3_endpoint_host(const tarn_s3_endpoint *endpoint, const char *region, tarn_builder *out);
/* The encoded path of a key below the prefix, or of the bucket if the key is NULL. */
void tarn_s3_endpoint_path(const tarn_s3_endpoint *endpoint, const char *key, tarn_builder *out);

#endif
