#include "server/commit/cursors.h"

#include "server/catalog/names.h"

static const tarn_pg_statement CHECK = {
    "check_cursor",
    "SELECT status, reason FROM check_cursor($1::int8, $2::text, $3::uuid, $4::int8, $5::int8)"};
static const tarn_pg_statement MOVE = {
    "move_cursor",
    "SELECT move_cursor($1::int8, $2::text, $3::int8, $4::int8, $5::int8[], $6::int8[])"};
static const tarn_pg_statement DECLARE = {
    "declare_input", "SELECT declare_input($1::int8, $2::int8, $3::int8[], $4::int8[])"};

tarn_status tarn_consumer_identify(const char *name, const char *instance, tarn_uuid *out,
                                   tarn_error *err)
{
    TARN_TRY(tarn_name_check("consumer", name, err));
    if (!tarn_uuid_parse(tarn_bytes_of(instance), out))
        return tarn_fail(err, TARN_INVALID, "the instance of consumer \"%s\" is not a UUID", name);
    return TARN_OK;
}

static bool precedes(const Tarn__V1__Cursor *a, const Tarn__V1__Cursor *b)
{
    if (a->table_id != b->table_id)
        return a->table_id < b->table_id;
    return strcmp(a->consumer, b->consumer) < 0;
}

tarn_status tarn_cursors_check(Tarn__V1__Cursor *const *cursors, size_t count, tarn_error *err)
{
    tarn_uuid instance;

    if (count > TARN_COMMIT_MAX_CURSORS)
        return tarn_fail(err, TARN_TOO_LARGE, "a commit moves at most %d cursors",
                         TARN_COMMIT_MAX_CURSORS);
    for (size_t i = 0; i < count; i++) {
        TARN_TRY(
            tarn_consumer_identify(cursors[i]->consumer, cursors[i]->instance, &instance, err));
        if (i > 0 && !precedes(cursors[i - 1], cursors[i]))
            return tarn_fail(err, TARN_INVALID,
                             "the cursor of consumer \"%s\" is given twice, or out of order",
                             cursors[i]->consumer);
    }
    return TARN_OK;
}

static tarn_pg_param since_of(const Tarn__V1__Cursor *cursor)
{
    return cursor->start_case ? tarn_pg_int8(cursor->since) : tarn_pg_null();
}

size_t tarn_cursor_queue(tarn_pg_session *session, const tarn_pg_statement *statement,
                         const Tarn__V1__Cursor *cursor)
{
    tarn_uuid instance = {0};

    tarn_uuid_parse(tarn_bytes_of(cursor->instance), &instance);
    return TARN_PG_QUEUE(session, statement, tarn_pg_int8(cursor->table_id),
                         tarn_pg_text(cursor->consumer), tarn_pg_uuid(&instance), since_of(cursor),
                         tarn_pg_int8(cursor->until));
}

void tarn_cursors_lock(tarn_pg_session *session, const Tarn__V1__Manifest *manifest)
{
    for (size_t i = 0; i < manifest->n_cursors; i++)
        tarn_cursor_queue(session, &CHECK, manifest->cursors[i]);
}

tarn_status tarn_cursors_judge(const tarn_pg_session *session, size_t statement,
                               const Tarn__V1__Manifest *manifest, tarn_error *err)
{
    for (size_t i = 0; i < manifest->n_cursors; i++) {
        const tarn_pg_rows *rows = tarn_pg_result(session, statement + i);
        if (!tarn_pg_is_null(rows, 0, 0))
            return tarn_fail(err, (tarn_status)tarn_pg_get_int(rows, 0, 0), "%s",
                             tarn_pg_get_text(rows, 0, 1));
    }
    return TARN_OK;
}

void tarn_cursors_move(tarn_pg_session *session, const Tarn__V1__Manifest *manifest,
                       const Tarn__V1__CommitResponse *response)
{
    tarn_pg_array table_ids = {.type = TARN_PG_INT8};
    tarn_pg_array versions = {.type = TARN_PG_INT8};

    for (size_t i = 0; manifest->n_cursors + manifest->n_inputs > 0 && i < response->n_results;
         i++) {
        if (!response->results[i]->changed)
            continue;
        tarn_pg_array_add(&table_ids, tarn_pg_int8(response->results[i]->table_id));
        tarn_pg_array_add(&versions, tarn_pg_int8(response->results[i]->version));
    }
    for (size_t i = 0; i < manifest->n_cursors; i++) {
        const Tarn__V1__Cursor *cursor = manifest->cursors[i];
        TARN_PG_QUEUE(session, &MOVE, tarn_pg_int8(cursor->table_id),
                      tarn_pg_text(cursor->consumer), since_of(cursor), tarn_pg_int8(cursor->until),
                      tarn_pg_array_param(&table_ids), tarn_pg_array_param(&versions));
    }
    for (size_t i = 0; i < manifest->n_inputs; i++)
        TARN_PG_QUEUE(session, &DECLARE, tarn_pg_int8(manifest->inputs[i]->table_id),
                      tarn_pg_int8(manifest->inputs[i]->version), tarn_pg_array_param(&table_ids),
                      tarn_pg_array_param(&versions));
    tarn_pg_array_free(&table_ids);
    tarn_pg_array_free(&versions);
}
