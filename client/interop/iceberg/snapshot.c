#include "client/interop/iceberg/snapshot.h"

#include "client/interop/iceberg/leaves.h"
#include "client/interop/iceberg/manifest.h"
#include "client/interop/iceberg/metadata.h"
#include "client/interop/iceberg/schema.h"
#include "common/wire/definition.h"
#include "common/wire/message.h"

/* Past this, to list what has changed is more work than to list what is there. */
#define MAX_VERSIONS_BEHIND 200000

typedef struct {
    const tarn_iceberg_snapshot_options *options;
    tarn_arena arena;
    tarn_iceberg_draft draft;
    tarn_query query;
    Tarn__V1__IcebergRoot root;
    int64_t base_version;
    tarn_builder locations; /* pointers */
    tarn_builder changes;   /* items */
} snapshot;

static tarn_status bind_queries(snapshot *self, tarn_error *err)
{
    const tarn_table_state *table = self->draft.table;
    const tarn_definition *definition = &table->definition;
    const char *key[TARN_KEY_MAX_COLUMNS];

    for (size_t k = 0; k < definition->key_count; k++)
        key[k] = definition->schema.children[definition->key[k]].name;
    TARN_TRY(tarn_query_bind(
        &self->arena, table,
        &(tarn_scan_options){.columns = &(tarn_strings){key, definition->key_count}},
        &self->draft.keys_query, err));
    return tarn_query_bind(&self->arena, table, &(tarn_scan_options){0}, &self->query, err);
}

static tarn_status begin_draft(snapshot *self, tarn_error *err)
{
    tarn_client *client = self->options->client;
    tarn_iceberg_draft *draft = &self->draft;
    const tarn_definition *definition = &self->options->table->definition;
    size_t lanes = tarn_reading_lanes(client->threads, SIZE_MAX, client->memory_bytes / 2);

    draft->folder = self->options->folder;
    draft->table = draft->plan.table = self->options->table;
    draft->reading = (tarn_reading){.client = client,
                                    .plan = &draft->plan,
                                    .query = &self->query,
                                    .interrupt = &client->interrupt,
                                    .lanes = lanes,
                                    .lane_bytes = client->memory_bytes / 2 / lanes,
                                    .limit = UINT64_MAX};
    TARN_TRY(tarn_pool_new(client->threads, &draft->reading.pool, err));
    TARN_TRY(bind_queries(self, err));
    TARN_TRY(tarn_iceberg_schema_derive(&self->arena, definition, &draft->schema, err));
    TARN_TRY(tarn_iceberg_spec_derive(&self->arena, definition, &draft->schema, &draft->spec, err));
    return tarn_iceberg_metadata_define(self->options->metadata, &self->arena, draft, err);
}

/* Which files can be shared, and how bounds are spelled, depend on the columns' types. */
static tarn_status can_build_on(snapshot *self, const Tarn__V1__IcebergRoot *base, bool *out,
                                tarn_error *err)
{
    tarn_schema before;
    tarn_schema_index now;

    TARN_TRY(tarn_wire_schema_decode(&self->arena, base->fields, base->n_fields, &before, err));
    TARN_TRY(tarn_schema_index_build(&self->arena, &self->draft.schema, &now, err));
    *out = true;
    for (size_t i = 0; i < before.child_count; i++) {
        const tarn_field *after = tarn_schema_index_find_id(&now, before.children[i].id);
        *out &= !after || tarn_iceberg_field_is_unchanged(&before.children[i], after);
    }
    return TARN_OK;
}

static uint32_t index_location(snapshot *self, char *url)
{
    uint32_t count = (uint32_t)(self->locations.len / sizeof url);

    for (uint32_t i = 0; i < count; i++)
        if (strcmp(((char **)self->locations.data)[i], url) == 0)
            return i;
    tarn_builder_append(&self->locations, &url, sizeof url);
    return count;
}

static tarn_status choose_base(snapshot *self, tarn_error *err)
{
    const Tarn__V1__IcebergRoot *base = self->options->base;
    bool builds_on_it = false;

    if (base &&
        self->draft.table->message->version - self->options->base_version <= MAX_VERSIONS_BEHIND)
        TARN_TRY(can_build_on(self, base, &builds_on_it, err));
    index_location(self, self->draft.table->message->location);
    if (!builds_on_it) {
        self->base_version = -1;
        self->draft.overwrites = base != NULL;
        return TARN_OK;
    }
    self->base_version = self->options->base_version;
    self->root.leaves = base->leaves;
    self->root.n_leaves = base->n_leaves;
    for (size_t i = 0; i < base->n_locations; i++)
        index_location(self, base->locations[i]);
    return TARN_OK;
}

static tarn_status add_changes(snapshot *self, const tarn_plan *page, tarn_error *err)
{
    tarn_iceberg_entry **entries =
        tarn_wire_new_list(&self->arena, &tarn__v1__iceberg_entry__descriptor, page->file_count);

    if (!entries)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < page->file_count; i++) {
        tarn_planned_file *file = entries[i]->file = page->files[i];
        bool is_fresh = file->added_version > self->base_version;
        if (file->location >= page->location_count)
            return tarn_fail(err, TARN_INTERNAL, "the daemon gave %s no location", file->key);
        file->location = index_location(self, page->locations[file->location]);
        tarn_builder_append(&self->changes,
                            &(tarn_iceberg_item){entries[i], is_fresh, .is_gone = !is_fresh},
                            sizeof(tarn_iceberg_item));
    }
    TARN_TRY(tarn_builder_check(&self->locations, err));
    return tarn_builder_check(&self->changes, err);
}

static tarn_status fetch_all(snapshot *self, tarn_error *err)
{
    const Tarn__V1__Table *table = self->draft.table->message;
    tarn_plan plan;

    TARN_TRY(tarn_plan_fetch(self->options->client, &self->arena, table->id,
                             &(tarn_scan_options){.version = &table->version}, &plan, err));
    return add_changes(self, &plan, err);
}

static tarn_status fetch_changes(snapshot *self, tarn_error *err)
{
    Tarn__V1__ListIcebergChangesRequest request = TARN__V1__LIST_ICEBERG_CHANGES_REQUEST__INIT;

    request.table_id = self->draft.table->message->id;
    request.from_version = self->base_version;
    request.to_version = self->draft.table->message->version;
    for (;;) {
        Tarn__V1__ListIcebergChangesResponse *page = NULL;
        TARN_TRY(tarn_client_call(self->options->client, &self->arena, &request.base, &page, err));
        const tarn_plan files = {.files = page->files,
                                 .file_count = page->n_files,
                                 .locations = page->locations,
                                 .location_count = page->n_locations};
        TARN_TRY(add_changes(self, &files, err));
        if (!page->more || page->n_files == 0)
            return TARN_OK;
        request.after = page->files[page->n_files - 1]->membership_id;
    }
}

static tarn_status store(snapshot *self, tarn_arena *arena, char **root_key, tarn_error *err)
{
    tarn_iceberg_draft *draft = &self->draft;
    Tarn__V1__IcebergRoot *root = &self->root;

    TARN_TRY(begin_draft(self, err));
    TARN_TRY(choose_base(self, err));
    TARN_TRY(self->base_version < 0 ? fetch_all(self, err) : fetch_changes(self, err));
    root->locations = draft->plan.locations = (char **)self->locations.data;
    root->n_locations = draft->plan.location_count = self->locations.len / sizeof(char *);
    TARN_TRY(tarn_iceberg_leaves_update(draft, &self->arena,
                                        (const tarn_iceberg_item *)self->changes.data,
                                        self->changes.len / sizeof(tarn_iceberg_item), root, err));
    TARN_TRY(tarn_iceberg_list_write(draft, &self->arena, root, err));
    TARN_TRY(
        tarn_wire_schema_encode(&self->arena, &draft->schema, &root->fields, &root->n_fields, err));
    TARN_TRY(tarn_iceberg_folder_save(draft->folder, arena, &root->base, root_key, err));
    return tarn_iceberg_metadata_add(self->options->metadata, draft, root, err);
}

tarn_status tarn_iceberg_snapshot_store(const tarn_iceberg_snapshot_options *options,
                                        tarn_arena *arena, char **root_key, tarn_error *err)
{
    snapshot self = {.options = options, .root = TARN__V1__ICEBERG_ROOT__INIT};
    tarn_status status = store(&self, arena, root_key, err);

    tarn_pool_free(self.draft.reading.pool);
    tarn_builder_free(&self.locations);
    tarn_builder_free(&self.changes);
    tarn_arena_free(&self.arena);
    return status;
}
