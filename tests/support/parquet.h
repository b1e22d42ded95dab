/* Parquet files in memory, for tests of reading them. */
#ifndef TARN_TESTS_PARQUET_H
#define TARN_TESTS_PARQUET_H

#include "client/parquet/reader.h"
#include "client/parquet/writer.h"
#include "tests/support/columns.h"
#include "tests/support/memory_object.h"

/* Start from {0}. */
typedef struct {
    tarn_builder bytes;
    test_memory_object memory;
    tarn_object *object;
    tarn_parquet_footer *footer;
} test_parquet;

/* Writes the batch, and opens the file. */
void test_parquet_write(test_parquet *file, const tarn_batch *batch,
                        tarn_parquet_write_options options);
/* Loads the footer afresh from `bytes`, and zeroes the object's counts. */
TARN_CHECKED tarn_status test_parquet_open(test_parquet *file, bool remote, tarn_error *err);
void test_parquet_close(test_parquet *file);

/* These rows of one column in a single read, with its text checked. */
TARN_CHECKED tarn_status test_parquet_read(test_parquet *file, size_t column, tarn_row_range rows,
                                           tarn_column **out, tarn_error *err);

#endif
