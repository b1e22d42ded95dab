#include "server/catalog/new_table.h"

#include "tests/support/test.h"

#define COLUMNS "id int32, at timestamp, n int8, f float32, s string, tags list<struct<a int8>>"

typedef struct {
    char *key;
    char *partition_by;
    char *sequence;
    char *merged;
    char *merge;
    char *columns;
    const char *complaint;
} wish;

static tarn_arena arena;

static tarn_status define(wish wanted, tarn_definition *out, int32_t *last_id, tarn_error *err)
{
    Tarn__V1__CreateTableRequest request = TARN__V1__CREATE_TABLE_REQUEST__INIT;
    Tarn__V1__Pair merge = TARN__V1__PAIR__INIT;
    tarn_schema schema;

    TARN_TRY(tarn_schema_parse(&arena, wanted.columns ? wanted.columns : COLUMNS, &schema, err));
    TARN_TRY(tarn_wire_schema_encode(&arena, &schema, &request.fields, &request.n_fields, err));
    merge.name = wanted.merged;
    merge.value = wanted.merge;
    request.key = &wanted.key;
    request.n_key = wanted.key != NULL;
    request.partition_by = &wanted.partition_by;
    request.n_partition_by = wanted.partition_by != NULL;
    request.merge = (Tarn__V1__Pair *[]){&merge};
    request.n_merge = wanted.merged != NULL;
    request.sequence = wanted.sequence ? wanted.sequence : "";
    return tarn_new_table_define(&arena, &request, out, last_id, err);
}

TEST(a_definition_gets_ids_and_wide_sums_and_survives_the_wire)
{
    const wish wanted = {.key = "AT", .partition_by = "day(at)", .merged = "n", .merge = "sum"};
    tarn_definition made;
    tarn_definition read;
    Tarn__V1__Definition *message = NULL;
    int32_t last_id = 0;

    OK(define(wanted, &made, &last_id, &err));
    OK(tarn_wire_definition_encode(&arena, &made, &message, &err));
    OK(tarn_wire_definition_decode(&arena, message, &read, &err));

    const tarn_field *columns = read.schema.children;
    ck_assert(tarn_type_equal(&made.schema, &read.schema));
    ck_assert(last_id == 8 && columns[5].id == 6 && columns[5].type.children[0].id == 7);
    ck_assert(read.key[0] == 1 && !columns[1].nullable && read.bucket_count == 4);
    ck_assert(read.operators[2] == TARN_MERGE_SUM && columns[2].type.kind == TARN_TYPE_INT64);
    ck_assert(read.parts[0].transform == TARN_TRANSFORM_DAY && read.parts[0].column == 1);
}

static const wish REFUSED[] = {
    {.key = "nope", .complaint = "nope"},
    {.key = "f", .complaint = "exact, flat type"},
    {.key = "tags", .complaint = "exact, flat type"},
    {.key = "id", .partition_by = "s", .complaint = "must be part of the key"},
    {.key = "id", .sequence = "id", .complaint = "already in the key"},
    {.sequence = "at", .complaint = "only a table with a key"},
    {.merged = "n", .merge = "sum", .complaint = "only a table with a key"},
    {.key = "id", .merged = "s", .merge = "sum", .complaint = "does not apply to string"},
    {.key = "id", .merged = "id", .merge = "max", .complaint = "never merged"},
    {.key = "id", .sequence = "at", .merged = "n", .merge = "min", .complaint = "whole rows"},
    {.columns = "_Tarn_x int8", .complaint = "reserved"},
    {.columns = "_change string", .complaint = "reserved"},
};

TEST_EACH(a_definition_that_cannot_work_is_refused_with_the_reason, TARN_COUNT(REFUSED))
{
    tarn_definition made;

    FAILS(define(REFUSED[_i], &made, &(int32_t){0}, &err), TARN_INVALID, REFUSED[_i].complaint);
}
