#include "server/commit/redefinition.h"

#include "common/base/utf8.h"
#include "common/wire/alteration.h"
#include "server/catalog/drafts.h"
#include "server/catalog/new_table.h"
#include "server/catalog/schema_row.h"

#include <inttypes.h>

#define STORY_MAX_BYTES (4 * TARN_KIB)

static const tarn_pg_statement REDEFINE = {
    "redefine_table",
    "SELECT redefine_table(" TARN_SCHEMA_ROW("$15::int8", "$16::int8") ", $17::int4[])"};

tarn_status tarn_redefinition_check_writer(const tarn_table_row *table,
                                           const Tarn__V1__Change *change,
                                           const tarn_intent *intent, tarn_error *err)
{
    bool is_update = intent->kind == TARN_CHANGE_UPDATE;
    int64_t known = change->checked_version;

    if (change->required_revision != 0 && change->required_revision != table->message.revision)
        return tarn_fail(err, TARN_CONFLICT,
                         "the table has changed since the writer last asked for it; nothing was "
                         "written");
    if (!is_update && (intent->kind == TARN_CHANGE_COMPACTION || intent->output_count == 0))
        return TARN_OK;
    /* An update goes beneath all that followed its read version, checked or not. */
    if (is_update)
        known = TARN_MIN(known, intent->read_version);

    const tarn_constraint *newer = tarn_definition_constraint_after(&table->definition, known);
    if (newer)
        return tarn_fail(err, TARN_CONFLICT,
                         "version %" PRId64 " added the constraint \"%s\" after this write began; "
                         "nothing was changed, so run it again",
                         newer->added_version, newer->name);
    return TARN_OK;
}

tarn_status tarn_redefinition_check_rollback(const tarn_table_row *table, int64_t target,
                                             const tarn_intent *intent, tarn_error *err)
{
    for (size_t i = 0; i < table->definition.constraint_count; i++) {
        const tarn_constraint *constraint = &table->definition.constraints[i];

        if (intent->output_count > 0 &&
            (constraint->is_pending || target < constraint->scanned_version))
            return tarn_fail(err, TARN_INVALID,
                             "the rows of version %" PRId64 " were never checked against the "
                             "constraint \"%s\"; drop it, roll back, and add it again",
                             target, constraint->name);
    }
    return TARN_OK;
}

static tarn_status sum_up(tarn_arena *arena, const tarn_evolution *evolution,
                          const tarn_redefinition **out, tarn_error *err)
{
    const tarn_builder *story = &evolution->story;
    size_t len = tarn_utf8_valid_prefix(story->data, TARN_MIN(story->len, STORY_MAX_BYTES));
    tarn_redefinition *self = TARN_ARENA_NEW(arena, tarn_redefinition, 1);

    if (!self)
        return tarn_fail_no_memory(err);
    *self = (tarn_redefinition){
        .definition = evolution->definition,
        .last_field_id = evolution->last_field_id,
        .story = tarn_arena_printf(arena, "%.*s%s", (int)len, (const char *)story->data,
                                   len < story->len ? "..." : ""),
        .taken_ids = TARN_ARENA_NEW(arena, int32_t, evolution->drafted_count),
    };
    if (!self->story || !self->taken_ids)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < evolution->drafted_count; i++)
        if (evolution->drafted[i].is_taken)
            self->taken_ids[self->taken_count++] = evolution->drafted[i].id;
    *out = self;
    return TARN_OK;
}

tarn_status tarn_redefinition_decide(tarn_arena *arena, const tarn_table_row *table,
                                     const tarn_pg_rows *drafted, const Tarn__V1__Change *change,
                                     int64_t version, const tarn_redefinition **out,
                                     tarn_error *err)
{
    tarn_evolution evolution = {0};
    tarn_status status;

    TARN_TRY_DONE(tarn_drafts_open(&evolution, arena, table, drafted, err));
    TARN_TRY_DONE(tarn_wire_alter(&evolution, &table->definition, change, version, err));
    TARN_TRY_DONE(tarn_table_check_properties(&evolution.definition, table->message.properties,
                                              table->message.n_properties, err));
    if (evolution.story.len > 0)
        status = sum_up(arena, &evolution, out, err);
    else
        *out = NULL;
done:
    tarn_evolution_close(&evolution);
    return status;
}

tarn_status tarn_redefinition_queue(const tarn_redefinition *self, tarn_pg_session *session,
                                    int64_t table_id, int64_t version, tarn_error *err)
{
    tarn_pg_array taken = {.type = TARN_PG_INT4};

    for (size_t i = 0; i < self->taken_count; i++)
        tarn_pg_array_add(&taken, tarn_pg_int4(self->taken_ids[i]));
    const tarn_pg_param more[] = {tarn_pg_int8(table_id), tarn_pg_int8(version),
                                  tarn_pg_array_param(&taken)};
    tarn_status status = tarn_schema_row_queue(session, &REDEFINE, &self->definition,
                                               self->last_field_id, more, TARN_COUNT(more), err);
    tarn_pg_array_free(&taken);
    return status;
}
