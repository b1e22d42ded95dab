/* Finds some keys in one file of a keyed table, reading only the pages that may hold them. */
#ifndef TARN_INTEROP_ICEBERG_PROBE_H
#define TARN_INTEROP_ICEBERG_PROBE_H

#include "client/table/scan/reading.h"

typedef struct {
    size_t key;              /* among those that are sought */
    uint64_t row;            /* in the file */
    const tarn_batch *batch; /* stored, with the key, the sequence and any hidden columns */
    size_t batch_row;
    bool has_every_column; /* of the table: true of the file, whatever this row carries */
} tarn_key_hit;

typedef tarn_status (*tarn_key_visitor)(void *context, const tarn_key_hit *, tarn_error *);

/*
 * The keys are as tarn_keys_encode() gives them, ascending and distinct. Hits come in order. The
 * search begins at *next_row, and leaves there the row where one for higher keys can begin.
 */
TARN_CHECKED tarn_status tarn_iceberg_probe(const tarn_reading *reading,
                                            const tarn_planned_file *planned,
                                            const tarn_column *keys, uint64_t *next_row,
                                            tarn_key_visitor visit, void *context, tarn_error *err);

/* Adds rows to ascending ranges, which they may touch or overlap at the end. */
void tarn_row_ranges_add(tarn_builder *ranges, tarn_row_range rows);

#endif
