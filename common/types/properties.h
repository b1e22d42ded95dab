/* The table properties that Tarn acts on. Any other name is kept for the user, and ignored. */
#ifndef TARN_TYPES_PROPERTIES_H
#define TARN_TYPES_PROPERTIES_H

#include "common/base/bytes.h"

#define TARN_PROPERTIES_MAX 1000
#define TARN_PROPERTY_NAME_MAX_BYTES 255
#define TARN_PROPERTY_VALUE_MAX_BYTES 65536

/* Start from {0}. NULL or 0 means that the property is not set. */
typedef struct {
    const char *compression; /* a static string: zstd, snappy, lz4, gzip, brotli or none */
    int compression_level;
    uint64_t target_file_bytes; /* target_file_size: a number of bytes, or such as 128MiB */
    uint64_t row_group_rows;
} tarn_properties;

/* Checks one property, and records it if it is known. */
TARN_CHECKED tarn_status tarn_properties_set(tarn_properties *properties, const char *name,
                                             const char *value, tarn_error *err);

#endif
