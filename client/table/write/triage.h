/* What becomes of an input's bad rows: the first fails the write, or all of them are set aside. */
#ifndef TARN_TABLE_WRITE_TRIAGE_H
#define TARN_TABLE_WRITE_TRIAGE_H

#include "client/table/write/referee.h"
#include "client/table/write/rejects.h"

typedef struct {
    tarn_referee referee; /* for the batch at hand; a row keeps its first reason */
    /* Private. */
    tarn_rejects *rejects;
    size_t source_column;
    tarn_type source_type;
    uint64_t rows_before;
    const tarn_batch *given;
    tarn_column *sources;
    tarn_arena arena;
    const char **reasons; /* for each row; NULL until one is bad */
} tarn_triage;

/* `rejects` may be NULL. `source_column` is the input's TARN_INPUT_SOURCE, or TARN_NO_COLUMN. */
TARN_CHECKED tarn_status tarn_triage_init(tarn_arena *arena, tarn_rejects *rejects,
                                          size_t source_column, tarn_triage *out, tarn_error *err);

/* Takes the next batch of the input in hand, and refuses the rows that could not be decoded. */
TARN_CHECKED tarn_status tarn_triage_begin(tarn_triage *triage, const tarn_batch *given,
                                           tarn_error *err);
/* One of its columns, with NULL in each row that has been refused. */
TARN_CHECKED tarn_status tarn_triage_blank(const tarn_triage *triage, const tarn_column *column,
                                           tarn_column **out, tarn_error *err);
/* Sets the refused rows aside, and gives the others of `rows`; NULL if there are none. */
TARN_CHECKED tarn_status tarn_triage_sift(tarn_triage *triage, const tarn_batch *rows,
                                          tarn_batch **out, tarn_error *err);
/* Follows each begin, even one that failed. */
void tarn_triage_end(tarn_triage *triage);

#endif
