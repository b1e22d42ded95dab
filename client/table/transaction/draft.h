/* A table as a transaction sees it, once that has added or widened columns. */
#ifndef TARN_TABLE_TRANSACTION_DRAFT_H
#define TARN_TABLE_TRANSACTION_DRAFT_H

#include "client/table/table.h"

/*
 * Gives *table every field of a packed Definition too, each in the wider type. The result borrows
 * from the table as it was. An empty draft changes nothing.
 */
TARN_CHECKED tarn_status tarn_draft_overlay(tarn_arena *arena, tarn_bytes draft,
                                            const tarn_table_state **table, tarn_error *err);

#endif
