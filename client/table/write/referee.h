/* Who decides what a bad row means, and how the bad rows are found among the good ones. */
#ifndef TARN_TABLE_WRITE_REFEREE_H
#define TARN_TABLE_WRITE_REFEREE_H

#include "client/arrow/column.h"

/* The first member of each implementation's own struct. */
typedef struct tarn_referee {
    /* Either fails with an error that names the row of the batch at hand, or lets work go on. */
    tarn_status (*refuse)(struct tarn_referee *, size_t row, const char *reason, tarn_error *);
} tarn_referee;

/* Work on many rows at once: TARN_INVALID if any is bad, with the reason if it has only one. */
typedef struct {
    tarn_status (*run)(const void *context, const tarn_column *rows, tarn_error *);
    const void *context;
    const uint32_t *places; /* where each row is in the batch at hand; NULL: in the same place */
} tarn_trial;

/* Refuses, in order, each row on which the trial fails. If none does, it is run only once. */
TARN_CHECKED tarn_status tarn_referee_try(tarn_referee *referee, const tarn_trial *trial,
                                          const tarn_column *rows, tarn_error *err);

/* `a = 1, b = 'x'`, for the marked columns or, if `shown` is NULL, those that the batch has. */
void tarn_row_describe(const tarn_batch *batch, size_t row, const bool *shown, size_t column_count,
                       tarn_builder *out);

#endif
