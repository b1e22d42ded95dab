/*
 * What the functions of one DuckDB database share: a client, and the versions that each query
 * reads. Thread-safe.
 *
 * The stable API never says which query a call belongs to. But one thread binds all the calls of a
 * query before any of them runs, and that is how they are grouped here. The first of them to run
 * takes a snapshot for all. It lasts as long as that run, which DuckDB keeps until the query ends,
 * so a prepared statement gets a new one each time. Statements that one thread prepares with none
 * run in between look like one query, and share a snapshot if their runs overlap.
 */
#ifndef TARN_DUCKDB_SESSION_H
#define TARN_DUCKDB_SESSION_H

#include "tarn.h"

#include <pthread.h>

typedef struct duck_session duck_session;

/* A call that reads a table's latest version. Start from {0}. Private. */
typedef struct duck_member {
    struct duck_member *next;
    tarn_table *table;
    pthread_t binder;
    uint64_t query;
    bool has_query_run;
    const void *snapshot_run; /* which took `version`; NULL: there is none */
    int64_t version;
} duck_member;

/* NULL if memory runs out. */
duck_session *duck_session_new(void);
duck_session *duck_session_retain(duck_session *session);
void duck_session_release(duck_session *session);

/* Connects on first need, so that loading needs no daemon. The session keeps the client. */
TARN_CHECKED tarn_status duck_session_client(duck_session *session, tarn_client **out,
                                             tarn_error *err);

/* Adds a call to the query that this thread is binding. Borrows both until it leaves. */
void duck_session_join(duck_session *session, duck_member *member, tarn_table *table);
/* Accepts one that never joined. */
void duck_session_leave(duck_session *session, const duck_member *member);

/* Gives the version to read. Any address of its own stands for a run. */
TARN_CHECKED tarn_status duck_session_start_run(duck_session *session, duck_member *member,
                                                const void *run, int64_t *version, tarn_error *err);
void duck_session_end_run(duck_session *session, const void *run);

#endif
