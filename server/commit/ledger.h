/*
 * The tables and writers that a group of commits touches, in memory. Each commit is judged against
 * what the ones before it left, and the result is queued as a few statements.
 */
#ifndef TARN_COMMIT_LEDGER_H
#define TARN_COMMIT_LEDGER_H

#include "server/commit/facts.h"
#include "server/commit/known_tables.h"
#include "server/commit/outcome.h"
#include "server/commit/publication.h"

typedef struct {
    int64_t id;
    tarn_known_table *known; /* a reference, or NULL if there is no such table */
    int64_t oldest_version;
    tarn_publication publication;
} tarn_ledger_table;

typedef struct {
    const char *name;
    int64_t epoch;
    int64_t sequence;
    const Tarn__V1__Checkpoint *moved_to; /* or NULL */
} tarn_ledger_writer;

/* One commit of the group, and what its caller will be told once the transaction has committed. */
typedef struct {
    const tarn_proposal *proposal;
    tarn_outcome before; /* zeroed: open */
    tarn_case *cases;    /* one for each change */
    const Tarn__V1__CommitResponse *response;
    const tarn_error *error; /* instead of the response */
    bool stays_open;         /* the error is no outcome: the commit can be sent again (R9) */
} tarn_ledger_entry;

typedef struct {
    tarn_turn *turn;
    tarn_ledger_entry *entries; /* one for each of the turn's tickets */
    size_t table_count;
    tarn_ledger_table *tables; /* by id */
    size_t writer_count;
    tarn_ledger_writer *writers; /* those that exist; the caller fills them in */
    /* Why a cursor cannot move, or NULL. A commit with cursors has its turn alone. */
    const tarn_error *cursor_refusal;

    /* The outcomes to record. Private. */
    tarn_pg_array commit_ids;
    tarn_pg_array replies;
    tarn_pg_array error_statuses;
    tarn_pg_array error_messages;
    tarn_pg_array authors;
} tarn_ledger;

/* Lives in the turn's arena, but must be closed. Its tables are as the daemon remembers them. */
TARN_CHECKED tarn_status tarn_ledger_open(tarn_turn *turn, tarn_known_tables *known,
                                          tarn_ledger **out, tarn_error *err);
void tarn_ledger_close(tarn_ledger *ledger);

/* The table must be one that a commit of the turn names. */
tarn_ledger_table *tarn_ledger_table_of(const tarn_ledger *ledger, int64_t table_id);

/* Returns whether any of its cases needs facts, which it queues on the session. */
bool tarn_ledger_queue_facts(tarn_ledger *ledger, tarn_ledger_entry *entry);
TARN_CHECKED tarn_status tarn_ledger_read_facts(tarn_ledger *ledger, tarn_ledger_entry *entry,
                                                tarn_error *err);

/* Gives every entry its answer. A refusal is an answer; this fails only for the whole group. */
TARN_CHECKED tarn_status tarn_ledger_judge(tarn_ledger *ledger, tarn_error *err);

/* With the tables and writers locked: queues all that was decided. */
TARN_CHECKED tarn_status tarn_ledger_queue_locked(tarn_ledger *ledger, tarn_error *err);
/* With no lock, for one table to which every entry adds a version: one statement (P3). */
TARN_CHECKED tarn_status tarn_ledger_queue_guess(tarn_ledger *ledger, tarn_error *err);

#endif
