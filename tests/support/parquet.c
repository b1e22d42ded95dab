#include "tests/support/parquet.h"

static tarn_status append(void *bytes, const void *data, size_t len, tarn_error *err)
{
    tarn_builder_append(bytes, data, len);
    return tarn_builder_check(bytes, err);
}

void test_parquet_write(test_parquet *file, const tarn_batch *batch,
                        tarn_parquet_write_options options)
{
    tarn_parquet_sink sink = {append, &file->bytes};
    tarn_parquet_writer *writer = NULL;
    tarn_parquet_summary summary;

    OK(tarn_parquet_writer_open(batch->type, &options, sink, NULL, &writer, &err));
    OK(tarn_parquet_writer_write(writer, batch, &err));
    OK(tarn_parquet_writer_finish(writer, &summary, &err));
    tarn_parquet_writer_close(writer);
    OK(test_parquet_open(file, false, &err));
}

tarn_status test_parquet_open(test_parquet *file, bool remote, tarn_error *err)
{
    tarn_bytes bytes = tarn_builder_bytes(&file->bytes);

    tarn_parquet_footer_release(file->footer);
    file->footer = NULL;
    file->object = test_memory_object_open(&file->memory, bytes, remote);
    TARN_TRY(tarn_parquet_footer_load(file->object, &file->footer, err));
    test_memory_object_open(&file->memory, bytes, remote);
    return TARN_OK;
}

void test_parquet_close(test_parquet *file)
{
    tarn_parquet_footer_release(file->footer);
    file->footer = NULL;
    tarn_builder_free(&file->bytes);
}

tarn_status test_parquet_read(test_parquet *file, size_t column, tarn_row_range rows,
                              tarn_column **out, tarn_error *err)
{
    tarn_parquet_read_options options = {.columns = &column,
                                         .column_count = 1,
                                         .ranges = &rows,
                                         .range_count = 1,
                                         .check_text = true};
    tarn_parquet_reader *reader = NULL;

    TARN_TRY(tarn_parquet_reader_open(file->object, file->footer, &options, &reader, err));
    tarn_status status = tarn_parquet_reader_read(reader, 0, rows.end - rows.start, out, err);
    tarn_parquet_reader_close(reader);
    return status;
}
