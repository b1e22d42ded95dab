/* The names of the files that Tarn writes. A commit can name no other, nor cleanup take one (G3).
 */
#ifndef TARN_TYPES_FILE_KEY_H
#define TARN_TYPES_FILE_KEY_H

#include "common/base/uuid.h"

#define TARN_FILE_KEY_MAX_BYTES 200
#define TARN_FILE_KEY_SUFFIX ".parquet"

/* Whether it is a commit id in lower case, a hyphen, letters, digits, - _ or ., and the suffix. */
bool tarn_file_key_parse(const char *key, tarn_uuid *commit_id);

#endif
