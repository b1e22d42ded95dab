/* A round of statements in libpq's pipeline mode: queued, written, then read back. */
#ifndef TARN_PG_ROUND_H
#define TARN_PG_ROUND_H

#include "server/pg/pool.h"

#include <libpq-fe.h>

#define TARN_PG_MAX_PARAMS 128
#define TARN_PG_MAX_STATEMENTS 512

/* The statements that one connection has prepared. Start from {0}. */
typedef struct {
    const tarn_pg_statement *statements[TARN_PG_MAX_STATEMENTS];
    size_t count;
} tarn_pg_prepared;

/* Start from {0}. It serves a session's rounds in turn, and keeps the results of all. */
typedef struct {
    struct tarn_pg_step *steps;
    size_t step_count;
    size_t step_capacity;
    size_t first;          /* the steps before it belong to earlier rounds */
    size_t answered;       /* the steps before it have had their result */
    size_t previous;       /* where the last finished round began */
    size_t prepared_count; /* how many of the connection's statements PostgreSQL has confirmed */
    tarn_builder params;   /* for each: its length as an int, then its bytes */
    bool failed;
    tarn_pg_failure failure;
} tarn_pg_round;

/* If memory runs out, it sets params.failed. */
size_t tarn_pg_round_add(tarn_pg_round *round, const tarn_pg_statement *statement,
                         const tarn_pg_param *params, size_t count);
/* False if libpq refused, after which the connection is of no use. */
bool tarn_pg_round_write(tarn_pg_round *round, PGconn *pg, tarn_pg_prepared *prepared);
/* Takes the results that have arrived. True once the round has been answered in full. */
bool tarn_pg_round_read(tarn_pg_round *round, PGconn *pg, tarn_pg_prepared *prepared);
/* For a failure that PostgreSQL did not report. */
void tarn_pg_round_fail(tarn_pg_round *round, const tarn_error *error, bool outcome_unknown);
/* Makes way for the next round. Returns the failure, if there was one. */
const tarn_pg_failure *tarn_pg_round_end(tarn_pg_round *round);
const tarn_pg_rows *tarn_pg_round_result(const tarn_pg_round *round, size_t statement);
void tarn_pg_round_free(tarn_pg_round *round);

#endif
