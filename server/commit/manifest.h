/* What can be checked of a commit's messages with no I/O. */
#ifndef TARN_COMMIT_MANIFEST_H
#define TARN_COMMIT_MANIFEST_H

#include "common/base/uuid.h"
#include "server/commit/rules.h"
#include "tarn/v1/catalog.pb-c.h"

#define TARN_COMMIT_MAX_TABLES 1000
#define TARN_CHANGE_MAX_FILES 1000000
/* Small enough that the sum over a version cannot overflow. */
#define TARN_FILE_MAX_ROWS INT64_C(500000000000)

/* A change with its parts joined. It borrows the messages. */
typedef struct {
    int64_t table_id;
    const Tarn__V1__Change *message;
    Tarn__V1__File **files; /* one for each of the intent's outputs */
    tarn_intent intent;
} tarn_change;

TARN_CHECKED tarn_status tarn_manifest_parse_id(const char *text, tarn_uuid *out, tarn_error *err);
TARN_CHECKED tarn_status tarn_manifest_check_part_id(const char *part_id, tarn_error *err);
/* Limits, and that each file is named for the commit and stays inside its location (G3). */
TARN_CHECKED tarn_status tarn_manifest_check(const Tarn__V1__Manifest *manifest,
                                             const tarn_uuid *commit_id, tarn_error *err);
/* Those that it holds itself, not those of the prepared parts that it names. */
size_t tarn_manifest_file_count(const Tarn__V1__Manifest *manifest);

/* The manifest has been checked, and each of its parts holds its files. One for each change. */
TARN_CHECKED tarn_status tarn_manifest_join_parts(tarn_arena *arena,
                                                  const Tarn__V1__Manifest *manifest,
                                                  tarn_change **out, tarn_error *err);
/* That each new file is in a partition and a bucket that the table can have. */
TARN_CHECKED tarn_status tarn_manifest_check_places(const tarn_change *change,
                                                    const tarn_definition *definition,
                                                    tarn_error *err);

#endif
