#include "tests/support/catalog.h"

#include "common/types/order.h"
#include "common/wire/definition.h"

#include <inttypes.h>

/* Each thread has an arena. They are all kept reachable, so that none counts as a leak. */
static tarn_arena *arena(void)
{
    static tarn_arena arenas[256];
    static _Atomic size_t used;
    static _Thread_local tarn_arena *own;

    if (!own)
        own = &arenas[used++];
    REQUIRE(own < arenas + TARN_COUNT(arenas), "too many threads");
    return own;
}

/* Adds an item to a repeated field, given its address, and returns where the item goes. */
static void *push(void *field, size_t *count)
{
    uint64_t *items = NULL;

    _Static_assert(sizeof(void *) == sizeof *items, "items are pointers or 64-bit integers");
    memcpy(&items, field, sizeof items);
    if ((*count & (*count - 1)) == 0) {
        uint64_t *grown = TARN_ARENA_NEW(arena(), uint64_t, 2 * *count + 1);
        items = *count ? memcpy(grown, items, *count * sizeof *items) : grown;
        memcpy(field, &items, sizeof items);
    }
    return &items[(*count)++];
}

static void *push_new(void *field, size_t *count, const ProtobufCMessageDescriptor *type)
{
    return *(void **)push(field, count) = tarn_wire_new(arena(), type);
}

tarn_status test_call(tarn_rpc *rpc, const void *request, void *response, tarn_error *err)
{
    void *ignored = NULL;

    return tarn_rpc_call(rpc, arena(), request, response ? response : &ignored, err);
}

int64_t test_catalog_create(tarn_rpc *rpc, const char *name, bool keyed)
{
    Tarn__V1__CreateTableRequest request = TARN__V1__CREATE_TABLE_REQUEST__INIT;
    Tarn__V1__CreateTableResponse *response = NULL;
    char *key[] = {"p", "k"};
    tarn_schema schema;

    OK(tarn_schema_parse(arena(), "p int64, k int64, v int64, s string", &schema, &err));
    OK(tarn_wire_schema_encode(arena(), &schema, &request.fields, &request.n_fields, &err));
    request.name = (char *)name;
    request.key = request.partition_by = key;
    request.n_partition_by = 1;
    request.n_key = request.buckets = keyed ? 2 : 0;
    OK(test_call(rpc, &request, &response, &err));
    return response->table->id;
}

void test_catalog_drop(tarn_rpc *rpc, int64_t table_id)
{
    Tarn__V1__DropTableRequest request = TARN__V1__DROP_TABLE_REQUEST__INIT;

    request.table_id = table_id;
    OK(test_call(rpc, &request, NULL, &err));
}

Tarn__V1__Alteration *test_alteration_message(test_alteration step)
{
    Tarn__V1__Alteration *message = tarn_wire_new(arena(), &tarn__v1__alteration__descriptor);

    message->kind = step.kind;
    message->column = (char *)(step.column ? step.column : "");
    message->type = (char *)(step.type ? step.type : "");
    message->name = (char *)(step.name ? step.name : "");
    message->condition = (char *)(step.condition ? step.condition : "");
    message->scanned_version = step.scanned_version;
    return message;
}

tarn_status test_catalog_alter(tarn_rpc *rpc, int64_t table_id, test_alteration step,
                               tarn_error *err)
{
    Tarn__V1__AlterTableRequest request = TARN__V1__ALTER_TABLE_REQUEST__INIT;
    Tarn__V1__Alteration *message = test_alteration_message(step);

    request.commit_id = test_commit_new()->id;
    request.table_id = table_id;
    request.alterations = &message;
    request.n_alterations = 1;
    return test_call(rpc, &request, NULL, err);
}

tarn_status test_catalog_rollback(tarn_rpc *rpc, int64_t table_id, int64_t version, tarn_error *err)
{
    Tarn__V1__RollbackRequest request = TARN__V1__ROLLBACK_REQUEST__INIT;

    request.commit_id = test_commit_new()->id;
    request.table_id = table_id;
    request.version = version;
    return test_call(rpc, &request, NULL, err);
}

tarn_status test_catalog_tag(tarn_rpc *rpc, int64_t table_id, const char *name, int64_t version,
                             tarn_error *err)
{
    Tarn__V1__CreateTagRequest request = TARN__V1__CREATE_TAG_REQUEST__INIT;

    request.table_id = table_id;
    request.name = (char *)name;
    request.version = version;
    return test_call(rpc, &request, NULL, err);
}

int64_t test_catalog_clone(tarn_rpc *rpc, int64_t table_id, int64_t version, const char *name)
{
    Tarn__V1__CloneTableRequest request = TARN__V1__CLONE_TABLE_REQUEST__INIT;
    Tarn__V1__CloneTableResponse *response = NULL;

    request.table_id = table_id;
    request.version = version;
    request.name = (char *)name;
    OK(test_call(rpc, &request, &response, &err));
    return response->table->id;
}

ProtobufCBinaryData test_catalog_partition(int64_t p)
{
    uint8_t *bytes = tarn_arena_alloc(arena(), 1 + sizeof p);

    bytes[0] = TARN_ORDER_PRESENT;
    tarn_order_store_word(tarn_order_of_int64(p), bytes + 1);
    return (ProtobufCBinaryData){1 + sizeof p, bytes};
}

ProtobufCBinaryData test_catalog_integer(int64_t value)
{
    return (ProtobufCBinaryData){sizeof value, test_catalog_partition(value).data + 1};
}

Tarn__V1__PlanResponse *test_catalog_plan(tarn_rpc *rpc, int64_t table_id, int64_t version,
                                          const char *where, uint32_t page_size)
{
    Tarn__V1__PlanRequest request = TARN__V1__PLAN_REQUEST__INIT;
    Tarn__V1__PlanResponse *all = tarn_wire_new(arena(), &tarn__v1__plan_response__descriptor);

    request.table_id = table_id;
    request.where = (char *)where;
    request.page_size = page_size;
    request.version = version;
    if (version != TEST_LATEST)
        request.at_case = TARN__V1__PLAN_REQUEST__AT_VERSION;
    do {
        Tarn__V1__PlanResponse *page = NULL;
        OK(test_call(rpc, &request, &page, &err));
        all->table = all->table ? all->table : page->table;
        for (size_t i = 0; i < page->n_files; i++)
            *(void **)push(&all->files, &all->n_files) = page->files[i];
        request.page_token = page->next_page_token;
    } while (request.page_token.len > 0);
    return all;
}

const char *test_catalog_sizes(const Tarn__V1__PlanResponse *plan)
{
    tarn_builder text = {0};

    for (size_t i = 0; i < plan->n_files; i++)
        tarn_builder_printf(&text, "%s%" PRId64, i > 0 ? " " : "", plan->files[i]->size);
    const char *copy = tarn_arena_string(arena(), tarn_builder_string(&text));
    tarn_builder_free(&text);
    return copy;
}

const char *test_catalog_files(tarn_rpc *rpc, int64_t table_id)
{
    return test_catalog_sizes(test_catalog_plan(rpc, table_id, TEST_LATEST, "", 0));
}

Tarn__V1__OpenWriterResponse *test_catalog_open_writer(tarn_rpc *rpc, const char *name)
{
    Tarn__V1__OpenWriterRequest request = TARN__V1__OPEN_WRITER_REQUEST__INIT;
    Tarn__V1__OpenWriterResponse *response = NULL;

    request.name = (char *)name;
    request.request_id = test_commit_new()->id;
    OK(test_call(rpc, &request, &response, &err));
    return response;
}

test_commit *test_commit_new(void)
{
    test_commit *commit = TARN_ARENA_NEW(arena(), test_commit, 1);
    tarn_uuid id;

    OK(tarn_uuid_new(&id, &err));
    tarn_uuid_format(&id, commit->id);
    tarn__v1__manifest__init(&commit->manifest);
    return commit;
}

Tarn__V1__Change *test_commit_change(test_commit *commit, int64_t table_id)
{
    Tarn__V1__Manifest *manifest = &commit->manifest;

    for (size_t i = 0; i < manifest->n_changes; i++)
        if (manifest->changes[i]->table_id == table_id)
            return manifest->changes[i];
    Tarn__V1__Change *change =
        push_new(&manifest->changes, &manifest->n_changes, &tarn__v1__change__descriptor);
    change->table_id = table_id;
    push_new(&change->parts, &change->n_parts, &tarn__v1__part__descriptor);
    return change;
}

Tarn__V1__File *test_commit_file(test_commit *commit, int64_t table_id, int64_t p, int64_t size)
{
    Tarn__V1__Part *part = test_commit_change(commit, table_id)->parts[0];
    Tarn__V1__File *file = push_new(&part->files, &part->n_files, &tarn__v1__file__descriptor);

    file->key = tarn_arena_printf(arena(), "%s-%zu.parquet", commit->id, commit->file_count++);
    file->partition = test_catalog_partition(p);
    file->rows = 1;
    file->size = size;
    return file;
}

test_commit *test_commit_of(int64_t table_id, int64_t p, int64_t size)
{
    test_commit *commit = test_commit_new();

    test_commit_file(commit, table_id, p, size);
    return commit;
}

Tarn__V1__Update *test_commit_update(test_commit *commit, int64_t table_id, int64_t read_version,
                                     int64_t first, int64_t last)
{
    Tarn__V1__Update *update = tarn_wire_new(arena(), &tarn__v1__update__descriptor);
    Tarn__V1__PartitionRange *range =
        push_new(&update->scope, &update->n_scope, &tarn__v1__partition_range__descriptor);

    range->lower = test_catalog_partition(first);
    range->upper = test_catalog_partition(last + 1);
    update->read_version = read_version;
    return test_commit_change(commit, table_id)->update = update;
}

void test_commit_remove(Tarn__V1__Update *update, const Tarn__V1__PlannedFile *file)
{
    *(int64_t *)push(&update->removed_membership_ids, &update->n_removed_membership_ids) =
        file->membership_id;
}

Tarn__V1__Compaction *test_commit_compact(test_commit *commit, int64_t table_id,
                                          Tarn__V1__PlannedFile *const *inputs, size_t count)
{
    Tarn__V1__Change *change = test_commit_change(commit, table_id);
    Tarn__V1__Compaction *compaction =
        push_new(&change->compactions, &change->n_compactions, &tarn__v1__compaction__descriptor);

    compaction->partition = inputs[0]->partition;
    compaction->bucket = inputs[0]->bucket;
    for (size_t i = 0; i < count; i++)
        *(int64_t *)push(&compaction->input_membership_ids, &compaction->n_input_membership_ids) =
            inputs[i]->membership_id;
    return compaction;
}

void test_commit_checkpoint(test_commit *commit, const char *writer, int64_t epoch,
                            int64_t sequence)
{
    Tarn__V1__Checkpoint *checkpoint = tarn_wire_new(arena(), &tarn__v1__checkpoint__descriptor);

    checkpoint->writer = (char *)writer;
    checkpoint->epoch = epoch;
    checkpoint->sequence = sequence;
    checkpoint->offsets = test_catalog_integer(sequence);
    commit->manifest.checkpoint = checkpoint;
}

static tarn_status send_commit(tarn_rpc *rpc, test_commit *commit, Tarn__V1__Manifest *manifest,
                               tarn_error *err)
{
    Tarn__V1__CommitRequest request = TARN__V1__COMMIT_REQUEST__INIT;

    request.commit_id = commit->id;
    request.manifest = manifest;
    return test_call(rpc, &request, &commit->response, err);
}

tarn_status test_commit_send(tarn_rpc *rpc, test_commit *commit, tarn_error *err)
{
    return send_commit(rpc, commit, &commit->manifest, err);
}

tarn_status test_commit_send_id(tarn_rpc *rpc, test_commit *commit, tarn_error *err)
{
    return send_commit(rpc, commit, NULL, err);
}

tarn_status test_commit_prepare(tarn_rpc *rpc, test_commit *commit, tarn_error *err)
{
    Tarn__V1__PrepareRequest request = TARN__V1__PREPARE_REQUEST__INIT;

    request.commit_id = commit->id;
    request.manifest = &commit->manifest;
    return test_call(rpc, &request, NULL, err);
}

tarn_status test_commit_prepare_parts(tarn_rpc *rpc, test_commit *commit, tarn_error *err)
{
    for (size_t i = 0; i < commit->manifest.n_changes; i++) {
        Tarn__V1__PrepareRequest request = TARN__V1__PREPARE_REQUEST__INIT;
        Tarn__V1__Part *part = commit->manifest.changes[i]->parts[0];

        request.commit_id = commit->id;
        request.part_id = tarn_arena_printf(arena(), "part %zu", i);
        request.table_id = commit->manifest.changes[i]->table_id;
        request.files = part->files;
        request.n_files = part->n_files;
        TARN_TRY(test_call(rpc, &request, NULL, err));
        part->prepared_id = request.part_id;
        part->n_files = 0;
    }
    return TARN_OK;
}

int64_t test_commit_land(tarn_rpc *rpc, test_commit *commit)
{
    OK(test_commit_send(rpc, commit, &err));
    return commit->response->results[0]->version;
}

Tarn__V1__AbortResponse *test_commit_abort(tarn_rpc *rpc, const char *id)
{
    Tarn__V1__AbortRequest request = TARN__V1__ABORT_REQUEST__INIT;
    Tarn__V1__AbortResponse *response = NULL;

    request.commit_id = (char *)id;
    OK(test_call(rpc, &request, &response, &err));
    return response;
}
