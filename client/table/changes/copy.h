/* Changes that are the rows of some files, with nothing to compare them with. */
#ifndef TARN_TABLE_CHANGES_COPY_H
#define TARN_TABLE_CHANGES_COPY_H

#include "client/table/changes/changelog.h"

/* For a piece of inserts, deletes or writes. Borrows its arguments. */
TARN_CHECKED tarn_status tarn_copy_open(const tarn_reading *reading, const tarn_piece *piece,
                                        tarn_stream **out, tarn_error *err);

/* Follows the stored rows of a piece through its files. Start from {piece}. */
typedef struct {
    const tarn_piece *piece;
    size_t file;
    uint64_t rows_read;
} tarn_dating;

/* The version that added the next batch. Files of several versions must give all their rows. */
int64_t tarn_dating_next(tarn_dating *dating, const tarn_batch *batch);

#endif
