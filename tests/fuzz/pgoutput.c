/* Any bytes as a replication frame, a line of COPY and a checkpoint, and their cells as values. */
#include "client/ingest/postgres/pgoutput.h"

#include "client/ingest/postgres/state.h"
#include "common/base/arithmetic.h"

#include <stdlib.h>

static void require(bool holds)
{
    if (!holds)
        abort();
}

/* Text, bytea, date, timestamptz and numeric, alone and in arrays. */
static void set_cells(pgoutput_tuple tuple)
{
    static const uint32_t bases[] = {25, 17, 1082, 1184, 1700};
    tarn_builder scratch = {0};

    for (size_t i = 0; i < TARN_MIN(tuple.count, 2 * TARN_COUNT(bases)); i++) {
        mirror_type type = mirror_type_of(bases[i / 2], (9 << 16 | 2) + 4, i % 2, false);
        mirror_type_name name = mirror_type_in_lake(&type);
        tarn_rows *rows = NULL;
        tarn_error err;
        require(tarn_rows_new((tarn_pairs){&(tarn_pair){"c", name.text}, 1}, &rows, &err) ==
                TARN_OK);
        if (tuple.cells[i].presence == PGOUTPUT_TEXT) {
            tarn_status status =
                mirror_type_set(&type, tuple.cells[i].text, &scratch, rows, 0, &err);
            require(status == TARN_OK || status == TARN_INVALID);
        }
        tarn_rows_free(rows);
    }
    tarn_builder_free(&scratch);
}

static void as_frame(pgoutput_decoder *decoder, tarn_bytes bytes)
{
    pgoutput_message message;

    if (pgoutput_decode(decoder, bytes, &message, NULL) != TARN_OK)
        return;
    set_cells(message.old_row);
    set_cells(message.new_row);
    for (size_t i = 0; i < message.count; i++)
        require(message.kind == PGOUTPUT_RELATION ? strlen(message.columns[i].name) < bytes.len
                                                  : message.truncated.len > 4 * i);
}

static void as_copy(pgoutput_decoder *decoder, tarn_bytes bytes)
{
    uint8_t *line = malloc(bytes.len);
    pgoutput_tuple row;

    require(line != NULL);
    if (pgoutput_decode_copy(decoder, memcpy(line, bytes.data, bytes.len), bytes.len, &row, NULL) ==
        TARN_OK)
        set_cells(row);
    free(line);
}

static void as_checkpoint(tarn_bytes bytes)
{
    tarn_arena arena = {0};
    tarn_builder again = {0};
    mirror_state state;

    if (mirror_state_decode(&arena, bytes, &state, NULL) == TARN_OK) {
        mirror_state_encode(&state, &again);
        require(mirror_state_position(tarn_builder_bytes(&again)) == state.position);
        require(mirror_state_decode(&arena, tarn_builder_bytes(&again), &state, NULL) == TARN_OK);
    }
    tarn_builder_free(&again);
    tarn_arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static pgoutput_decoder decoder;

    as_frame(&decoder, (tarn_bytes){data, size});
    as_copy(&decoder, (tarn_bytes){data, size});
    as_checkpoint((tarn_bytes){data, size});
    return 0;
}
