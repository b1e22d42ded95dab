/* The client's side of Prepare, Commit and Abort. Replies live in the arena. */
#ifndef TARN_TABLE_TRANSACTION_PROTOCOL_H
#define TARN_TABLE_TRANSACTION_PROTOCOL_H

#include "client/table/client.h"
#include "client/table/write/uploads.h"

/* Prepares files as one part or, if one request cannot hold them, several. Gives their ids. */
TARN_CHECKED tarn_status tarn_protocol_prepare_files(tarn_client *client, tarn_arena *arena,
                                                     const char *commit_id, int64_t table_id,
                                                     tarn_file_list files, char ***part_ids,
                                                     size_t *part_count, tarn_error *err);

/* If the manifest is too large to send, prepares its files and names their parts instead. */
TARN_CHECKED tarn_status tarn_protocol_slim(tarn_client *client, tarn_arena *arena,
                                            const char *commit_id, Tarn__V1__Manifest *manifest,
                                            tarn_error *err);

/* What has become of a commit, as far as this process knows. Start from {0} and an id. */
typedef struct {
    char id[TARN_ID_BYTES];
    bool is_in_doubt; /* some request to commit it went unanswered */
    bool is_aborted;  /* for certain, so that its files can go */
    const Tarn__V1__CommitResponse *committed;
} tarn_commit_state;

/* Checks a commit id that a caller gave, and writes it in its one spelling. */
TARN_CHECKED tarn_status tarn_protocol_parse_id(const char *text, char id[TARN_ID_BYTES],
                                                tarn_error *err);

/* Asks for a commit of the manifest, and leaves a failure unsettled. */
TARN_CHECKED tarn_status tarn_protocol_offer(tarn_client *client, tarn_arena *arena,
                                             Tarn__V1__Manifest *manifest, tarn_commit_state *state,
                                             tarn_error *err);

/*
 * Commits the manifest that was prepared. A failure aborts the commit, unless it can still land.
 * TARN_UNKNOWN_OUTCOME if that cannot be settled (C3).
 */
TARN_CHECKED tarn_status tarn_protocol_commit_prepared(tarn_client *client, tarn_arena *arena,
                                                       tarn_commit_state *state, tarn_error *err);

/*
 * Deletes the files that were prepared. TARN_CONFLICT if it had been committed. A `brief` one is
 * clean-up after a failure: it ignores interrupts and soon gives up on the daemon.
 */
TARN_CHECKED tarn_status tarn_protocol_abort(tarn_client *client, tarn_arena *arena, bool brief,
                                             tarn_commit_state *state, tarn_error *err);

/* Aborts a commit whose request gave `failure`. TARN_OK if it turns out to have landed. */
TARN_CHECKED tarn_status tarn_protocol_settle(tarn_client *client, tarn_arena *arena,
                                              tarn_status failure, tarn_commit_state *state,
                                              tarn_error *err);

tarn_result tarn_protocol_result(const Tarn__V1__TableResult *result);

#endif
