#include "server/commit/ledger.h"

#include "server/commit/cursors.h"

#include <inttypes.h>
#include <stdlib.h>

static const tarn_pg_statement RECORD_OUTCOMES = {
    "record_outcomes",
    "SELECT record_outcomes($1::uuid[], $2::bytea[], $3::int4[], $4::text[], $5::text[])"};
static const tarn_pg_statement MOVE_CHECKPOINT = {
    "move_checkpoint",
    "UPDATE writer SET sequence = $2::int8, offsets = $3::bytea WHERE name = $1::text"};

/* For anything that begins with an id. */
static int compare_ids(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;

    return (a > b) - (a < b);
}

static tarn_status list_tables(tarn_ledger *ledger, tarn_known_tables *known, tarn_error *err)
{
    tarn_turn *turn = ledger->turn;
    size_t count = 0;
    size_t distinct = 0;

    for (size_t i = 0; i < turn->count; i++)
        count += tarn_turn_proposal(turn, i)->change_count;
    int64_t *ids = TARN_ARENA_NEW(&turn->arena, int64_t, count);
    if (!ids)
        return tarn_fail_no_memory(err);
    for (size_t i = 0, next = 0; i < turn->count; i++)
        for (size_t j = 0; j < tarn_turn_proposal(turn, i)->change_count; j++)
            ids[next++] = tarn_turn_proposal(turn, i)->changes[j].table_id;
    qsort(ids, count, sizeof *ids, compare_ids);
    for (size_t i = 0; i < count; i++)
        if (distinct == 0 || ids[distinct - 1] != ids[i])
            ids[distinct++] = ids[i];

    ledger->tables = TARN_ARENA_NEW(&turn->arena, tarn_ledger_table, distinct);
    if (!ledger->tables)
        return tarn_fail_no_memory(err);
    ledger->table_count = distinct;
    for (size_t i = 0; i < distinct; i++) {
        tarn_ledger_table *table = &ledger->tables[i];
        table->id = ids[i];
        table->known = tarn_known_tables_find(known, ids[i]);
        if (table->known)
            tarn_publication_init(&table->publication, table->known);
    }
    return TARN_OK;
}

tarn_status tarn_ledger_open(tarn_turn *turn, tarn_known_tables *known, tarn_ledger **out,
                             tarn_error *err)
{
    tarn_ledger *ledger = TARN_ARENA_NEW(&turn->arena, tarn_ledger, 1);
    tarn_ledger_entry *entries = TARN_ARENA_NEW(&turn->arena, tarn_ledger_entry, turn->count);

    if (!ledger || !entries)
        return tarn_fail_no_memory(err);
    *ledger = (tarn_ledger){.turn = turn,
                            .entries = entries,
                            .commit_ids.type = TARN_PG_UUID,
                            .replies.type = TARN_PG_BYTEA,
                            .error_statuses.type = TARN_PG_INT4,
                            .error_messages.type = TARN_PG_TEXT,
                            .authors.type = TARN_PG_TEXT};
    for (size_t i = 0; i < turn->count; i++) {
        const tarn_proposal *proposal = entries[i].proposal = tarn_turn_proposal(turn, i);
        entries[i].cases = TARN_ARENA_NEW(&turn->arena, tarn_case, proposal->change_count);
        if (!entries[i].cases)
            return tarn_fail_no_memory(err);
        for (size_t j = 0; j < proposal->change_count; j++)
            entries[i].cases[j] =
                (tarn_case){.table_id = proposal->changes[j].table_id,
                            .rollback = proposal->rollback,
                            .redefines = tarn_change_redefines(proposal->changes[j].message),
                            .intent = proposal->changes[j].intent};
    }
    TARN_TRY(list_tables(ledger, known, err));
    *out = ledger;
    return TARN_OK;
}

void tarn_ledger_close(tarn_ledger *ledger)
{
    if (!ledger)
        return;
    for (size_t i = 0; i < ledger->table_count; i++) {
        tarn_publication_free(&ledger->tables[i].publication);
        tarn_known_table_release(ledger->tables[i].known);
    }
    tarn_pg_array_free(&ledger->commit_ids);
    tarn_pg_array_free(&ledger->replies);
    tarn_pg_array_free(&ledger->error_statuses);
    tarn_pg_array_free(&ledger->error_messages);
    tarn_pg_array_free(&ledger->authors);
}

tarn_ledger_table *tarn_ledger_table_of(const tarn_ledger *ledger, int64_t table_id)
{
    return bsearch(&table_id, ledger->tables, ledger->table_count, sizeof *ledger->tables,
                   compare_ids);
}

static void note_head(tarn_case *item, const tarn_ledger_table *table)
{
    item->facts.keyed = table->known->row.definition.key_count > 0;
    item->facts.version = table->publication.version;
    item->facts.oldest_version = table->oldest_version;
}

static bool needs_facts(const tarn_ledger *ledger, const tarn_ledger_entry *entry,
                        const tarn_case *item)
{
    return entry->before.state == TARN_COMMIT_OPEN &&
           (item->intent.kind != TARN_CHANGE_BLIND || item->redefines) &&
           tarn_ledger_table_of(ledger, item->table_id)->known;
}

bool tarn_ledger_queue_facts(tarn_ledger *ledger, tarn_ledger_entry *entry)
{
    bool queued = false;

    for (size_t i = 0; i < entry->proposal->change_count; i++) {
        tarn_case *item = &entry->cases[i];
        if (needs_facts(ledger, entry, item)) {
            note_head(item, tarn_ledger_table_of(ledger, item->table_id));
            tarn_facts_queue(item, ledger->turn->session);
            queued = true;
        }
    }
    return queued;
}

tarn_status tarn_ledger_read_facts(tarn_ledger *ledger, tarn_ledger_entry *entry, tarn_error *err)
{
    tarn_turn *turn = ledger->turn;

    for (size_t i = 0; i < entry->proposal->change_count; i++)
        if (needs_facts(ledger, entry, &entry->cases[i]))
            TARN_TRY(tarn_facts_read(&entry->cases[i], &turn->arena, turn->session, err));
    return TARN_OK;
}

/* C4. *out stays NULL if the commit has no checkpoint. */
static tarn_status find_writer(const tarn_ledger *ledger, const Tarn__V1__Checkpoint *checkpoint,
                               tarn_ledger_writer **out, tarn_error *err)
{
    if (!checkpoint)
        return TARN_OK;
    for (size_t i = 0; i < ledger->writer_count && !*out; i++)
        if (strcmp(ledger->writers[i].name, checkpoint->writer) == 0)
            *out = &ledger->writers[i];
    if (!*out)
        return tarn_fail(err, TARN_NOT_FOUND, "the writer \"%s\" has never been opened",
                         checkpoint->writer);
    if ((*out)->epoch != checkpoint->epoch)
        return tarn_fail(err, TARN_CONFLICT,
                         "the writer \"%s\" was opened again elsewhere, which fenced this instance "
                         "(epoch %" PRId64 ", now %" PRId64 ")",
                         checkpoint->writer, checkpoint->epoch, (*out)->epoch);
    return TARN_OK;
}

static tarn_status check_rollback(const tarn_table_row *table, const tarn_case *item,
                                  tarn_error *err)
{
    int64_t target = item->rollback->version;

    if (!item->has_target)
        return tarn_fail_no_version(err, target, item->facts.version);
    if (target > item->intent.read_version)
        return tarn_fail(err, TARN_INVALID,
                         "a rollback's target cannot follow the version it read");
    return tarn_redefinition_check_rollback(table, target, &item->intent, err);
}

static tarn_status apply_rules(tarn_arena *arena, const tarn_table_row *table,
                               const tarn_change *change, const tarn_case *item, tarn_decision *out,
                               tarn_error *err)
{
    if (item->redefines)
        TARN_TRY(tarn_redefinition_decide(arena, table, item->drafted, change->message,
                                          item->facts.version + 1, &out->redefinition, err));

    const tarn_definition *definition =
        out->redefinition ? &out->redefinition->definition : &table->definition;
    TARN_TRY(item->rollback ? check_rollback(table, item, err)
                            : tarn_manifest_check_places(change, definition, err));
    TARN_TRY(tarn_rules_decide(arena, &item->intent, &item->facts, &out->verdict, err));
    out->verdict.takes_version |= out->redefinition != NULL;
    return TARN_OK;
}

static tarn_status decide_change(tarn_ledger *ledger, tarn_ledger_entry *entry, size_t index,
                                 bool is_replay, tarn_decision *out, tarn_error *err)
{
    const tarn_change *change = &entry->proposal->changes[index];
    const tarn_ledger_table *table = tarn_ledger_table_of(ledger, change->table_id);
    tarn_case *item = &entry->cases[index];

    if (!table->known)
        return tarn_fail_no_table(err, change->table_id);
    const tarn_table_row *row = &table->known->row;
    if (row->dropped)
        return tarn_fail_dropped_table(err, row);
    if (is_replay)
        return TARN_OK;

    note_head(item, table);
    tarn_status status = tarn_redefinition_check_writer(row, change->message, &item->intent, err);
    entry->stays_open = status != TARN_OK;
    if (status == TARN_OK)
        status = apply_rules(&ledger->turn->arena, row, change, item, out, err);
    if (status != TARN_OK)
        tarn_error_prefix(err, "%s", row->message.name);
    return status;
}

static bool is_unused(const tarn_verdict *verdict, size_t output)
{
    return !verdict->takes_version || verdict->positions[output] == TARN_NO_POSITION;
}

static tarn_status list_unused_files(const tarn_ledger *ledger, const tarn_proposal *proposal,
                                     const tarn_decision *decisions,
                                     Tarn__V1__CommitResponse *response, tarn_error *err)
{
    size_t count = 0;

    for (size_t i = 0; i < proposal->change_count; i++)
        for (size_t j = 0; j < proposal->changes[i].intent.output_count; j++)
            count += is_unused(&decisions[i].verdict, j);
    response->unused_files =
        tarn_wire_new_list(&ledger->turn->arena, &tarn__v1__stored_file__descriptor, count);
    if (!response->unused_files)
        return tarn_fail_no_memory(err);

    for (size_t i = 0; i < proposal->change_count && count > 0; i++) {
        const tarn_change *change = &proposal->changes[i];
        const tarn_ledger_table *table = tarn_ledger_table_of(ledger, change->table_id);
        for (size_t j = 0; j < change->intent.output_count; j++) {
            if (!is_unused(&decisions[i].verdict, j))
                continue;
            Tarn__V1__StoredFile *file = response->unused_files[response->n_unused_files++];
            file->location = table->known->row.message.location;
            file->key = change->files[j]->key;
        }
    }
    return TARN_OK;
}

static tarn_status apply_changes(tarn_ledger *ledger, const tarn_ledger_entry *entry,
                                 const tarn_decision *decisions, Tarn__V1__CommitResponse *response,
                                 tarn_error *err)
{
    const tarn_proposal *proposal = entry->proposal;

    response->n_results = proposal->change_count;
    response->results = tarn_wire_new_list(
        &ledger->turn->arena, &tarn__v1__table_result__descriptor, proposal->change_count);
    if (!response->results)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < proposal->change_count; i++) {
        tarn_change change = proposal->changes[i];
        tarn_ledger_table *table = tarn_ledger_table_of(ledger, change.table_id);
        Tarn__V1__TableResult *result = response->results[i];

        change.intent = entry->cases[i].intent;
        result->table_id = table->id;
        result->table_name = table->known->row.message.name;
        result->version = table->publication.version;
        result->revision = table->known->row.message.revision;
        if (decisions[i].verdict.takes_version)
            tarn_publication_add(&table->publication, ledger->turn->session, proposal, &change,
                                 &decisions[i], result);
    }
    return list_unused_files(ledger, proposal, decisions, response, err);
}

/* C2: nothing is applied until every change has its verdict. After that only memory can fail. */
static tarn_status try_commit(tarn_ledger *ledger, tarn_ledger_entry *entry, tarn_error *err)
{
    const tarn_proposal *proposal = entry->proposal;
    const Tarn__V1__Checkpoint *checkpoint = proposal->manifest->checkpoint;
    tarn_arena *arena = &ledger->turn->arena;
    tarn_decision *decisions = TARN_ARENA_NEW(arena, tarn_decision, proposal->change_count);
    Tarn__V1__CommitResponse *response =
        tarn_wire_new(arena, &tarn__v1__commit_response__descriptor);
    tarn_ledger_writer *writer = NULL;

    if (!decisions || !response)
        return tarn_fail_no_memory(err);
    if (entry->before.too_old && proposal->brings_files)
        return tarn_fail(err, TARN_CONFLICT,
                         "the commit began so long ago that cleanup may have taken the files that "
                         "it did not prepare; nothing was changed, so write them again");
    TARN_TRY(find_writer(ledger, checkpoint, &writer, err));
    response->replayed = writer && checkpoint->sequence <= writer->sequence;
    if (ledger->cursor_refusal && !response->replayed)
        return tarn_error_copy(err, ledger->cursor_refusal);
    for (size_t i = 0; i < proposal->change_count; i++)
        TARN_TRY(decide_change(ledger, entry, i, response->replayed, &decisions[i], err));

    TARN_TRY(apply_changes(ledger, entry, decisions, response, err));
    if (writer && !response->replayed) {
        writer->sequence = checkpoint->sequence;
        writer->moved_to = checkpoint;
    }
    entry->response = response;
    return TARN_OK;
}

static tarn_status record_outcome(tarn_ledger *ledger, const tarn_ledger_entry *entry,
                                  tarn_error *err)
{
    const tarn_error *refusal = entry->error;
    tarn_bytes reply = {0};

    if (!refusal)
        TARN_TRY(tarn_wire_pack(&ledger->turn->arena, &entry->response->base, &reply, err));
    tarn_pg_array_add(&ledger->commit_ids, tarn_pg_uuid(&entry->proposal->ticket.commit_id));
    tarn_pg_array_add(&ledger->replies,
                      refusal ? tarn_pg_null() : tarn_pg_bytes(reply.data, reply.len));
    tarn_pg_array_add(&ledger->error_statuses,
                      refusal ? tarn_pg_int4((int32_t)refusal->status) : tarn_pg_null());
    tarn_pg_array_add(&ledger->error_messages, tarn_pg_text(refusal ? refusal->message : NULL));
    tarn_pg_array_add(&ledger->authors, tarn_pg_text(entry->proposal->ticket.request->principal));
    return TARN_OK;
}

/* C3: the answer for a commit that has its outcome already, or that cannot be given one. */
static tarn_status answer_unchanged(tarn_ledger_entry *entry, tarn_error *err)
{
    const tarn_outcome *before = &entry->before;
    const char *part = entry->proposal->missing_part;
    char id[TARN_UUID_TEXT_BYTES];

    tarn_uuid_format(&entry->proposal->ticket.commit_id, id);
    switch (before->state) {
    case TARN_COMMIT_COMMITTED:
        entry->response = before->reply;
        return TARN_OK;
    case TARN_COMMIT_ABORTED:
        if (before->refusal_status != TARN_OK)
            return tarn_fail(err, before->refusal_status, "%s", before->refusal);
        return tarn_fail(err, TARN_CONFLICT, "commit %s was aborted", id);
    case TARN_COMMIT_FORGOTTEN:
        return tarn_fail(err, TARN_UNKNOWN_OUTCOME,
                         "commit %s is older than the catalog remembers: it cannot land now, but "
                         "it may have landed before, so keep its files",
                         id);
    default:
        if (*part)
            return tarn_fail(err, TARN_NOT_FOUND, "commit %s has no prepared part \"%s\"", id,
                             part);
        return tarn_fail(err, TARN_NOT_FOUND, "there is no prepared commit %s", id);
    }
}

static tarn_status judge_entry(tarn_ledger *ledger, tarn_ledger_entry *entry, tarn_error *err)
{
    bool is_new = entry->before.state == TARN_COMMIT_OPEN && !entry->proposal->missing_part;
    tarn_error refusal;
    tarn_status status =
        is_new ? try_commit(ledger, entry, &refusal) : answer_unchanged(entry, &refusal);

    if (status == TARN_NO_MEMORY)
        return tarn_fail_no_memory(err);
    if (status != TARN_OK) {
        entry->error = tarn_arena_copy(&ledger->turn->arena, &refusal, sizeof refusal);
        if (!entry->error)
            return tarn_fail_no_memory(err);
    }
    return is_new && !entry->stays_open ? record_outcome(ledger, entry, err) : TARN_OK;
}

tarn_status tarn_ledger_judge(tarn_ledger *ledger, tarn_error *err)
{
    for (size_t i = 0; i < ledger->turn->count; i++)
        TARN_TRY(judge_entry(ledger, &ledger->entries[i], err));
    return TARN_OK;
}

tarn_status tarn_ledger_queue_locked(tarn_ledger *ledger, tarn_error *err)
{
    tarn_pg_session *session = ledger->turn->session;

    if (ledger->commit_ids.count > 0)
        TARN_PG_QUEUE(
            session, &RECORD_OUTCOMES, tarn_pg_array_param(&ledger->commit_ids),
            tarn_pg_array_param(&ledger->replies), tarn_pg_array_param(&ledger->error_statuses),
            tarn_pg_array_param(&ledger->error_messages), tarn_pg_array_param(&ledger->authors));
    for (size_t i = 0; i < ledger->table_count; i++)
        TARN_TRY(tarn_publication_queue(&ledger->tables[i].publication, session, NULL, err));
    for (size_t i = 0; i < ledger->writer_count; i++) {
        const Tarn__V1__Checkpoint *checkpoint = ledger->writers[i].moved_to;
        if (checkpoint)
            TARN_PG_QUEUE(session, &MOVE_CHECKPOINT, tarn_pg_text(checkpoint->writer),
                          tarn_pg_int8(checkpoint->sequence),
                          tarn_pg_bytes(checkpoint->offsets.data, checkpoint->offsets.len));
    }

    const tarn_ledger_entry *first = ledger->entries;
    if (first->before.state == TARN_COMMIT_OPEN && first->response && !first->response->replayed)
        tarn_cursors_move(session, first->proposal->manifest, first->response);
    return TARN_OK;
}

tarn_status tarn_ledger_queue_guess(tarn_ledger *ledger, tarn_error *err)
{
    return tarn_publication_queue(&ledger->tables[0].publication, ledger->turn->session,
                                  &ledger->replies, err);
}
