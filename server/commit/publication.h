/* The versions that one transaction adds to one table, gathered into one statement. */
#ifndef TARN_COMMIT_PUBLICATION_H
#define TARN_COMMIT_PUBLICATION_H

#include "server/commit/known_tables.h"
#include "server/commit/proposal.h"
#include "server/commit/redefinition.h"

#define TARN_PUBLICATION_ARRAYS 21

/* What becomes of one change. */
typedef struct {
    tarn_verdict verdict;
    const tarn_redefinition *redefinition; /* or NULL */
} tarn_decision;

typedef struct {
    tarn_known_table *table;
    int64_t version; /* the table's, with what has been added */

    /* Private. */
    int64_t found_version;
    const tarn_redefinition *redefinition; /* of the only version, as it took its turn alone */
    tarn_pg_array arrays[TARN_PUBLICATION_ARRAYS];
    tarn_builder partitions;
    tarn_builder scratch;
} tarn_publication;

/* Borrows the table, and starts from the version that it knows. */
void tarn_publication_init(tarn_publication *self, tarn_known_table *table);
/* Also accepts one that is zeroed. */
void tarn_publication_free(tarn_publication *self);

/*
 * Adds a change that takes a version, and fills in its result. A change that is not blind also
 * queues statements on the session. Running out of memory fails the round.
 */
void tarn_publication_add(tarn_publication *self, tarn_pg_session *session,
                          const tarn_proposal *proposal, const tarn_change *change,
                          const tarn_decision *decision, Tarn__V1__TableResult *result);

/*
 * Queues publish(), if a version was added. `replies` is NULL if the head is locked; otherwise it
 * holds each version's outcome, and the statement yields whether the head was as expected.
 */
TARN_CHECKED tarn_status tarn_publication_queue(tarn_publication *self, tarn_pg_session *session,
                                                tarn_pg_array *replies, tarn_error *err);

/* The transaction has committed: updates what is known. Returns whether a version was added. */
bool tarn_publication_landed(const tarn_publication *self);

#endif
