/* A caller's rows, checked and brought into the form that a table stores. */
#ifndef TARN_TABLE_WRITE_INPUT_H
#define TARN_TABLE_WRITE_INPUT_H

#include "client/arrow/stream.h"
#include "client/table/table.h"
#include "client/table/write/rejects.h"
#include "common/expr/expr.h"

typedef struct {
    const tarn_table_state *table;
    tarn_write_mode mode;
    const tarn_expr *must_pass; /* an overwrite's filter; may be NULL */
    tarn_rejects *rejects;      /* where bad rows go; NULL: the first is an error */
    tarn_pool *pool;
    const tarn_interrupt *interrupt;
} tarn_input_options;

typedef struct {
    tarn_stream stream; /* of stored batches; its errors name the row, counting from 1 */
    const bool *has;    /* for each of the table's columns: whether the batches carry it */
    uint64_t rows;      /* given out so far */
} tarn_input;

/* Borrows the source and what the options point at. */
TARN_CHECKED tarn_status tarn_input_open(const tarn_input_options *options, tarn_stream *source,
                                         tarn_input **out, tarn_error *err);
void tarn_input_close(tarn_input *input);

#endif
