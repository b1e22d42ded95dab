/*
 * Calls to the Catalog service about files that need not exist. Everything returned lasts until
 * the process ends.
 */
#ifndef TARN_TESTS_CATALOG_H
#define TARN_TESTS_CATALOG_H

#include "common/base/uuid.h"
#include "common/wire/message.h"
#include "tests/support/daemon.h"

#include "tarn/v1/catalog.pb-c.h"

#define TEST_LATEST (-1)

/* Sends a request, and stores the response's address unless `response` is NULL. */
tarn_status test_call(tarn_rpc *rpc, const void *request, void *response, tarn_error *err);

/* Columns p, k and v (int64) and s (string), partitioned by p; if keyed, by (p, k) in 2 buckets. */
int64_t test_catalog_create(tarn_rpc *rpc, const char *name, bool keyed);
void test_catalog_drop(tarn_rpc *rpc, int64_t table_id);
/* An Alteration: TEST_ALTERATION(ADD, .column = "c", .type = "int8"). */
#define TEST_ALTERATION(what, ...) \
    ((test_alteration){.kind = TARN__V1__ALTERATION__KIND__KIND_##what, __VA_ARGS__})

typedef struct {
    Tarn__V1__Alteration__Kind kind;
    const char *column;
    const char *type;
    const char *name;
    const char *condition;
    int64_t scanned_version;
} test_alteration;

Tarn__V1__Alteration *test_alteration_message(test_alteration step);
tarn_status test_catalog_alter(tarn_rpc *rpc, int64_t table_id, test_alteration step,
                               tarn_error *err);
tarn_status test_catalog_rollback(tarn_rpc *rpc, int64_t table_id, int64_t version,
                                  tarn_error *err);
tarn_status test_catalog_tag(tarn_rpc *rpc, int64_t table_id, const char *name, int64_t version,
                             tarn_error *err);
/* Returns the clone's id. */
int64_t test_catalog_clone(tarn_rpc *rpc, int64_t table_id, int64_t version, const char *name);

ProtobufCBinaryData test_catalog_partition(int64_t p);
/* An int64 as order bytes. */
ProtobufCBinaryData test_catalog_integer(int64_t value);

/* Every page in one response. */
Tarn__V1__PlanResponse *test_catalog_plan(tarn_rpc *rpc, int64_t table_id, int64_t version,
                                          const char *where, uint32_t page_size);
/* Tests tell files apart by their sizes. These are the planned ones, as "1 2 3". */
const char *test_catalog_sizes(const Tarn__V1__PlanResponse *plan);
/* The same for the latest version. */
const char *test_catalog_files(tarn_rpc *rpc, int64_t table_id);
Tarn__V1__OpenWriterResponse *test_catalog_open_writer(tarn_rpc *rpc, const char *name);

typedef struct {
    char id[TARN_UUID_TEXT_BYTES];
    Tarn__V1__Manifest manifest;
    Tarn__V1__CommitResponse *response; /* once it has been sent with success */
    size_t file_count;
} test_commit;

test_commit *test_commit_new(void);
/* The table's change, which is added if need be. */
Tarn__V1__Change *test_commit_change(test_commit *commit, int64_t table_id);
Tarn__V1__File *test_commit_file(test_commit *commit, int64_t table_id, int64_t p, int64_t size);
/* A new commit of one file. */
test_commit *test_commit_of(int64_t table_id, int64_t p, int64_t size);
/* Makes the change an update whose scope is p from `first` to `last`. */
Tarn__V1__Update *test_commit_update(test_commit *commit, int64_t table_id, int64_t read_version,
                                     int64_t first, int64_t last);
void test_commit_remove(Tarn__V1__Update *update, const Tarn__V1__PlannedFile *file);
Tarn__V1__Compaction *test_commit_compact(test_commit *commit, int64_t table_id,
                                          Tarn__V1__PlannedFile *const *inputs, size_t count);
void test_commit_checkpoint(test_commit *commit, const char *writer, int64_t epoch,
                            int64_t sequence);

/* Both phases in one call. */
tarn_status test_commit_send(tarn_rpc *rpc, test_commit *commit, tarn_error *err);
/* Prepares the manifest, and commits it by its id alone. */
tarn_status test_commit_prepare(tarn_rpc *rpc, test_commit *commit, tarn_error *err);
tarn_status test_commit_send_id(tarn_rpc *rpc, test_commit *commit, tarn_error *err);
/* Prepares each change's files as a part, which the manifest then names instead. */
tarn_status test_commit_prepare_parts(tarn_rpc *rpc, test_commit *commit, tarn_error *err);
/* Sends it, which must succeed, and returns the first table's version. */
int64_t test_commit_land(tarn_rpc *rpc, test_commit *commit);
Tarn__V1__AbortResponse *test_commit_abort(tarn_rpc *rpc, const char *id);

#endif
