#include "client/table/write/referee.h"

#include "client/arrow/select.h"
#include "client/formats/cell.h"

#define DESCRIPTION_BYTES 400

/* Halving keeps the work on whole columns where bad rows are few. */
static tarn_status try_range(tarn_referee *referee, const tarn_trial *trial,
                             const tarn_column *rows, size_t start, size_t count, tarn_error *err)
{
    tarn_column *range = NULL;
    tarn_error failure;

    TARN_TRY(tarn_column_slice(rows, start, count, &range, err));
    tarn_status status = trial->run(trial->context, range, &failure);
    tarn_column_release(range);
    if (status != TARN_INVALID)
        return status == TARN_OK ? TARN_OK : tarn_error_copy(err, &failure);
    if (count == 1)
        return referee->refuse(referee, trial->places ? trial->places[start] : start,
                               failure.message, err);
    TARN_TRY(try_range(referee, trial, rows, start, count / 2, err));
    return try_range(referee, trial, rows, start + count / 2, count - count / 2, err);
}

tarn_status tarn_referee_try(tarn_referee *referee, const tarn_trial *trial,
                             const tarn_column *rows, tarn_error *err)
{
    return rows->length > 0 ? try_range(referee, trial, rows, 0, rows->length, err) : TARN_OK;
}

static tarn_short_text name_cell(const tarn_column *column, size_t row)
{
    tarn_builder json = {0};

    if (!tarn_type_is_nested(column->type)) {
        tarn_value value = tarn_column_value(column, row);
        return tarn_value_name(column->type, &value);
    }
    tarn_cell_json(column, row, &json);
    return tarn_short_text_take(&json);
}

void tarn_row_describe(const tarn_batch *batch, size_t row, const bool *shown, size_t column_count,
                       tarn_builder *out)
{
    size_t start = out->len;

    for (size_t column = 0; column < column_count; column++) {
        if (!batch->children[column] || (shown && !shown[column]))
            continue;
        if (out->len - start > DESCRIPTION_BYTES) {
            tarn_builder_text(out, ", ...");
            return;
        }
        tarn_builder_printf(out, "%s%s = %s", out->len > start ? ", " : "",
                            batch->type->children[column].name,
                            name_cell(batch->children[column], row).text);
    }
}
