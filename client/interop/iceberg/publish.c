#include "client/interop/iceberg/publish.h"

#include "client/interop/iceberg/metadata.h"
#include "client/interop/iceberg/snapshot.h"
#include "client/table/request.h"

typedef struct {
    tarn_client *client;
    int64_t table_id;
    tarn_arena arena;
    const Tarn__V1__BeginIcebergResponse *begun;
    tarn_iceberg_folder folder;
    const tarn_table_state *table;
    json_t *metadata;
    char *root_key; /* NULL while there is nothing to publish */
} publisher;

static tarn_status add_snapshot(publisher *self, const Tarn__V1__IcebergRoot *base, tarn_error *err)
{
    const tarn_iceberg_snapshot_options options = {
        .client = self->client,
        .folder = &self->folder,
        .table = self->table,
        .base_version = base ? self->begun->current->version : -1,
        .base = base,
        .metadata = self->metadata,
    };

    return tarn_iceberg_snapshot_store(&options, &self->arena, &self->root_key, err);
}

static tarn_status start_afresh(publisher *self, tarn_error *err)
{
    json_decref(self->metadata);
    self->metadata = tarn_iceberg_metadata_new(self->begun->table_uuid, self->begun->location);
    return self->metadata ? add_snapshot(self, NULL, err) : tarn_fail_no_memory(err);
}

/* With no new version, it publishes again only to stop listing snapshots that are to be swept. */
static tarn_status follow_current(publisher *self, tarn_error *err)
{
    const Tarn__V1__IcebergPublication *current = self->begun->current;
    Tarn__V1__IcebergRoot *root = NULL;

    TARN_TRY(tarn_iceberg_folder_load(&self->folder, &self->arena, current->root_key,
                                      &tarn__v1__iceberg_root__descriptor, &root, err));
    self->metadata = json_loads(self->begun->current_metadata, 0, NULL);
    if (!self->metadata)
        return tarn_fail_no_memory(err);
    if (current->version != self->table->message->version)
        TARN_TRY(add_snapshot(self, root, err));
    if (tarn_iceberg_metadata_trim(self->metadata, self->begun->oldest->generation) &&
        !self->root_key)
        self->root_key = current->root_key;
    return TARN_OK;
}

static tarn_status publish(publisher *self, tarn_error *err)
{
    Tarn__V1__PublishIcebergRequest request = TARN__V1__PUBLISH_ICEBERG_REQUEST__INIT;

    TARN_TRY(tarn_table_state_decode(&self->arena, self->begun->table, &self->table, err));
    tarn_status status = self->begun->current ? follow_current(self, err) : TARN_NOT_FOUND;
    /* All that a publisher stores can be made again, as it must after the catalog is restored. */
    if (status == TARN_NOT_FOUND || status == TARN_CORRUPT)
        status = start_afresh(self, err);
    if (status != TARN_OK || !self->root_key)
        return status;

    request.table_id = self->table_id;
    request.generation = self->folder.generation;
    request.root_key = self->root_key;
    TARN_TRY(tarn_iceberg_metadata_encode(self->metadata, &self->arena, request.generation,
                                          &request.metadata, err));
    TARN_TRY(tarn_iceberg_folder_put(&self->folder, &self->arena, "metadata.json",
                                     tarn_bytes_of(request.metadata), &request.metadata_key, err));
    return tarn_request_send(self->client, &request.base, err);
}

/*
 * A table that cannot be published is still swept, so that its failed attempts do not pile up. A
 * sweep that fails does not fail the job, whose back-off would hold up publishing.
 */
static tarn_status run(publisher *self, tarn_ownership_check require_ownership, tarn_error *err)
{
    Tarn__V1__FinishIcebergRequest request = TARN__V1__FINISH_ICEBERG_REQUEST__INIT;
    const Tarn__V1__BeginIcebergResponse *begun = self->begun;
    tarn_error failure = {0};
    tarn_error unswept;

    TARN_TRY(tarn_iceberg_folder_init(&self->folder, self->client, begun->location,
                                      begun->generation, err));
    if (begun->table)
        failure.status = publish(self, &failure);
    if (begun->sweep && tarn_iceberg_sweep(self->client, &self->folder, begun, require_ownership,
                                           &unswept) != TARN_OK)
        request.sweep_error = unswept.message;
    request.table_id = self->table_id;
    request.generation = begun->generation;
    request.unused = self->folder.named_count == 0;
    tarn_status status = tarn_request_send(self->client, &request.base, err);
    return failure.status != TARN_OK ? tarn_error_copy(err, &failure) : status;
}

tarn_status tarn_iceberg_publish(tarn_client *client, int64_t table_id, const char *lease_id,
                                 tarn_ownership_check require_ownership, tarn_error *err)
{
    Tarn__V1__BeginIcebergRequest request = TARN__V1__BEGIN_ICEBERG_REQUEST__INIT;
    publisher self = {.client = client, .table_id = table_id};

    request.table_id = table_id;
    request.lease_id = tarn_request_text(lease_id);
    tarn_status status = tarn_client_call(client, &self.arena, &request.base, &self.begun, err);
    if (status == TARN_OK && self.begun->generation != 0)
        status = run(&self, require_ownership, err);
    json_decref(self.metadata);
    tarn_arena_free(&self.arena);
    return status;
}
