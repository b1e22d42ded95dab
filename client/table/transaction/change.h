/* What a transaction has done to one table so far. */
#ifndef TARN_TABLE_TRANSACTION_CHANGE_H
#define TARN_TABLE_TRANSACTION_CHANGE_H

#include "client/table/scan/plan.h"
#include "client/table/write/uploads.h"
#include "common/types/partition.h"
#include "tarn/v1/handoff.pb-c.h"

/* What one operation did. All that it points at is in the transaction's arena. */
typedef struct {
    const char *operation;
    uint64_t rows;
    tarn_store *store; /* of the added files */
    tarn_file_list added;
    /* An update. */
    bool is_update;
    bool is_strict;
    int64_t read_version;
    tarn_scope scope;
    int64_t *removed; /* as tarn_change_view() numbers them */
    size_t removed_count;
    /* A compaction. */
    Tarn__V1__Compaction **compactions;
    size_t compaction_count;
} tarn_edit;

/* Start from {0} and a table id. Running out of memory is reported by tarn_change_encode(). */
typedef struct {
    int64_t table_id;
    uint64_t rows;
    /* Private. */
    const char *operation;
    tarn_store *store;
    tarn_builder files; /* its own, in merge order; NULL once removed */
    tarn_builder parts; /* each a receipt, and the number of own files before it */
    bool is_update;
    bool is_strict;
    int64_t read_version;
    tarn_builder scope;
    tarn_builder removed;
    Tarn__V1__Compaction **compactions;
    size_t compaction_count;
} tarn_change;

void tarn_change_free(tarn_change *change);

void tarn_change_apply(tarn_change *change, const tarn_edit *edit);
/* The receipt lives in the transaction's arena. A second copy of one is ignored. */
void tarn_change_add_part(tarn_change *change, const Tarn__V1__Receipt *receipt);

/*
 * The table as the transaction sees it: at its one read version, without what it removed and with
 * what it added, whose membership ids are negative. `where` may be NULL.
 */
TARN_CHECKED tarn_status tarn_change_view(const tarn_change *change, tarn_client *client,
                                          tarn_arena *arena, const char *where, tarn_plan *out,
                                          tarn_error *err);

/* Its own files go in the message; an update that is alone and changes nothing becomes blind. */
TARN_CHECKED tarn_status tarn_change_encode(const tarn_change *change, tarn_arena *arena,
                                            bool is_alone, Tarn__V1__Change *out, tarn_error *err);

/* For a transaction that will never commit. */
void tarn_change_delete_files(tarn_change *change);

#endif
