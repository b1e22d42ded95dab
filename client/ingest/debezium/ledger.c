#include "client/ingest/debezium/ledger.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

TARN_VECTORIZED uint64_t ingest_progress_add(ingest_progress *progress, tarn_bytes record)
{
    uint64_t both[] = {progress->digest, XXH3_64bits(record.data, record.len)};

    progress->digest = XXH3_64bits(both, sizeof both);
    if (progress->records++ == 0)
        progress->first = progress->digest;
    return both[1];
}

static tarn_status add_input(ingest_ledger *ledger, ingest_progress input, tarn_error *err)
{
    TARN_TRY(tarn_array_reserve(&ledger->inputs, ledger->count, &ledger->capacity,
                                sizeof *ledger->inputs, err));
    ledger->inputs[ledger->count++] = input;
    return TARN_OK;
}

tarn_status ingest_ledger_load(ingest_ledger *ledger, tarn_bytes saved, tarn_error *err)
{
    tarn_cursor cursor = tarn_cursor_over(saved);

    for (uint64_t left = saved.len > 0 ? tarn_cursor_varint(&cursor) : 0;
         left > 0 && !cursor.failed; left--) {
        ingest_progress input;
        input.first = tarn_cursor_uint(&cursor, sizeof input.first);
        input.digest = tarn_cursor_uint(&cursor, sizeof input.digest);
        input.records = tarn_cursor_uint(&cursor, sizeof input.records);
        TARN_TRY(add_input(ledger, input, err));
    }
    TARN_TRY(ingest_marks_load(&ledger->marks, &cursor, err));
    return cursor.failed ? tarn_fail(err, TARN_CORRUPT, "the job's checkpoint is damaged")
                         : TARN_OK;
}

void ingest_ledger_save(const ingest_ledger *ledger, tarn_builder *out)
{
    tarn_builder_varint(out, ledger->count);
    tarn_builder_append(out, ledger->inputs, ledger->count * sizeof *ledger->inputs);
    ingest_marks_save(&ledger->marks, out);
}

void ingest_ledger_free(ingest_ledger *ledger)
{
    ingest_marks_free(&ledger->marks);
    free(ledger->inputs);
}

tarn_status ingest_ledger_open(ingest_ledger *ledger, uint64_t first, ingest_progress **out,
                               tarn_error *err)
{
    size_t index = 0;

    while (index < ledger->count && ledger->inputs[index].first != first)
        index++;
    if (index == INGEST_LEDGER_MAX_INPUTS)
        return tarn_fail(err, TARN_TOO_LARGE,
                         "the job has read %d inputs, which is all that it can remember; go on "
                         "under another --name, with only the new ones",
                         INGEST_LEDGER_MAX_INPUTS);
    if (index == ledger->count)
        TARN_TRY(add_input(ledger, (ingest_progress){.first = first}, err));
    ledger->marks.input = (uint32_t)index + 1;
    *out = &ledger->inputs[index];
    return TARN_OK;
}
