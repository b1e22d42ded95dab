#include "client/duckdb/session.h"

#include "common/base/error.h"

#include <stdatomic.h>
#include <stdlib.h>

struct duck_session {
    atomic_size_t references;
    pthread_mutex_t lock;
    tarn_client *client;
    duck_member *members;
    uint64_t query_count;
};

duck_session *duck_session_new(void)
{
    duck_session *session = malloc(sizeof *session);

    if (session)
        *session = (duck_session){.references = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
    return session;
}

duck_session *duck_session_retain(duck_session *session)
{
    atomic_fetch_add(&session->references, 1);
    return session;
}

void duck_session_release(duck_session *session)
{
    if (!session || atomic_fetch_sub(&session->references, 1) > 1)
        return;
    tarn_client_close(session->client);
    pthread_mutex_destroy(&session->lock);
    free(session);
}

tarn_status duck_session_client(duck_session *session, tarn_client **out, tarn_error *err)
{
    pthread_mutex_lock(&session->lock);
    tarn_status status = session->client ? TARN_OK : tarn_connect(NULL, &session->client, err);
    if (status == TARN_OK)
        *out = session->client;
    pthread_mutex_unlock(&session->lock);
    return status;
}

void duck_session_join(duck_session *session, duck_member *member, tarn_table *table)
{
    pthread_mutex_lock(&session->lock);
    const duck_member *peer = session->members;
    while (peer && (peer->has_query_run || !pthread_equal(peer->binder, pthread_self())))
        peer = peer->next;
    *member = (duck_member){.next = session->members,
                            .table = table,
                            .binder = pthread_self(),
                            .query = peer ? peer->query : ++session->query_count};
    session->members = member;
    pthread_mutex_unlock(&session->lock);
}

void duck_session_leave(duck_session *session, const duck_member *member)
{
    pthread_mutex_lock(&session->lock);
    duck_member **link = &session->members;
    while (*link && *link != member)
        link = &(*link)->next;
    if (*link)
        *link = member->next;
    pthread_mutex_unlock(&session->lock);
}

static tarn_status take_snapshot(duck_session *session, uint64_t query, const void *run,
                                 tarn_error *err)
{
    size_t count = 0;

    for (duck_member *at = session->members; at; at = at->next) {
        at->has_query_run |= at->query == query;
        count += at->query == query;
    }
    tarn_table **tables = calloc(count + 1, sizeof *tables);
    int64_t *versions = calloc(count + 1, sizeof *versions);
    tarn_status status = TARN_OK;

    TARN_TRY_DONE(tables && versions ? TARN_OK : tarn_fail_no_memory(err));
    count = 0;
    for (const duck_member *at = session->members; at; at = at->next) {
        if (at->query == query)
            tables[count++] = at->table;
    }
    TARN_TRY_DONE(tarn_snapshot(session->client, tables, count, versions, err));
    count = 0;
    for (duck_member *at = session->members; at; at = at->next) {
        if (at->query == query) {
            at->version = versions[count++];
            at->snapshot_run = run;
        }
    }
done:
    free(versions);
    free(tables);
    return status;
}

tarn_status duck_session_start_run(duck_session *session, duck_member *member, const void *run,
                                   int64_t *version, tarn_error *err)
{
    pthread_mutex_lock(&session->lock);
    tarn_status status =
        member->snapshot_run ? TARN_OK : take_snapshot(session, member->query, run, err);
    if (status == TARN_OK)
        *version = member->version;
    pthread_mutex_unlock(&session->lock);
    /* The table that is gone may be that of a statement which was prepared and never run. */
    return status == TARN_NOT_FOUND ? tarn_table_version(member->table, version, err) : status;
}

void duck_session_end_run(duck_session *session, const void *run)
{
    pthread_mutex_lock(&session->lock);
    for (duck_member *at = session->members; at; at = at->next) {
        if (at->snapshot_run == run)
            at->snapshot_run = NULL;
    }
    pthread_mutex_unlock(&session->lock);
}
