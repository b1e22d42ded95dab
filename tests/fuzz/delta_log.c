/* A Delta commit or checkpoint, from its bytes to columns and files. None may lie outside. */
#include "client/interop/delta/actions.h"
#include "common/base/path.h"
#include "tests/support/memory_object.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_census(tarn_census *census)
{
    if (tarn_schema_check(&census->stored, NULL) != TARN_OK)
        abort();
    for (size_t i = 0; i < census->file_count; i++) {
        const tarn_found_file *file = &census->files[i];
        if (!tarn_path_is_below(file->key) || (i > 0 && strcmp(file[-1].key, file->key) >= 0))
            abort();
        for (size_t part = 0; part < census->part_count; part++) {
            const tarn_type *type = &census->schema.children[census->parts[part]].type;
            tarn_value value;
            tarn_error err;
            if (!tarn_type_is_nested(type) &&
                tarn_hive_parse(&census->arena, type, file->pairs[part].value, &value, &err) ==
                    TARN_INTERNAL)
                abort();
        }
    }
}

static void read_notice(void *total, const char *message)
{
    *(size_t *)total += strlen(message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static test_memory_object memory;
    tarn_adopt_options options = {.notice = read_notice, .context = &(size_t){0}};
    tarn_census census = {.options = &options, .location = size % 2 ? "/t" : "s3://b/t"};
    tarn_delta_replay replay = {.census = &census};
    tarn_object *object = test_memory_object_open(&memory, (tarn_bytes){data, size}, false);
    tarn_error err;

    tarn_status status = size > 0 && data[0] == 'P'
                             ? tarn_delta_read_parquet(&replay, object, NULL, &err)
                             : tarn_delta_read_json(&replay, object, NULL, &err);
    if (status == TARN_OK && tarn_delta_replay_finish(&replay, &err) == TARN_OK)
        check_census(&census);
    tarn_delta_replay_free(&replay);
    tarn_census_free(&census);
    return 0;
}
