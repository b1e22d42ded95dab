/* Reads what the rules must know of a locked table to judge more than an append or a merge. */
#ifndef TARN_COMMIT_FACTS_H
#define TARN_COMMIT_FACTS_H

#include "server/commit/rules.h"
#include "server/pg/pool.h"
#include "tarn/v1/catalog.pb-c.h"

/* One change before the rules. */
typedef struct {
    int64_t table_id;
    const Tarn__V1__RollbackRequest *rollback; /* or NULL. With it, the intent is read too. */
    tarn_intent intent;
    tarn_table_facts facts; /* its versions and `keyed` are set by the caller */
    bool redefines;
    const tarn_pg_rows *drafted; /* if it redefines the table */
    bool has_target;             /* if it is a rollback: the version is retained */
    size_t drafted_statement;
    size_t first_statement;
} tarn_case;

void tarn_facts_queue(tarn_case *self, tarn_pg_session *session);
/* After that round. What it reads points into the arena and the session's rows. */
TARN_CHECKED tarn_status tarn_facts_read(tarn_case *self, tarn_arena *arena,
                                         const tarn_pg_session *session, tarn_error *err);

#endif
