/* Stored rows made into entries of a changelog, which are batches of its view. */
#ifndef TARN_TABLE_CHANGES_ENTRIES_H
#define TARN_TABLE_CHANGES_ENTRIES_H

#include "client/table/changes/changelog.h"

/* The values of `_change`. A raw changelog of a keyed table calls any new row an upsert. */
typedef enum {
    TARN_EFFECT_INSERT,
    TARN_EFFECT_UPDATE_BEFORE,
    TARN_EFFECT_UPDATE_AFTER,
    TARN_EFFECT_DELETE,
} tarn_effect;

/* Every row, with one effect and one version. It shares the columns that the rows have. */
TARN_CHECKED tarn_status tarn_entries_of(const tarn_changelog *log, const tarn_batch *rows,
                                         tarn_effect effect, int64_t version, tarn_batch **out,
                                         tarn_error *err);

/* What a keyed table's puts, deletes and replaces did, with what each put lacks. */
TARN_CHECKED tarn_status tarn_entries_of_writes(const tarn_changelog *log, const tarn_batch *rows,
                                                int64_t version, tarn_batch **out, tarn_error *err);

/* One key's row before and after a version. A delete counts as TARN_NULL_ROW does. */
typedef struct {
    uint32_t before;
    uint32_t after;
    int64_t version;
} tarn_row_pair;

/* How each pair differs, or NULL if none does. A batch that no pair names may be NULL. */
TARN_CHECKED tarn_status tarn_entries_of_pairs(const tarn_changelog *log, const tarn_batch *before,
                                               const tarn_batch *after, const tarn_row_pair *pairs,
                                               size_t count, tarn_batch **out, tarn_error *err);

#endif
