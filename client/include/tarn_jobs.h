/* Part of tarn.h: compaction, and the workers that do it unasked. */
#ifndef TARN_JOBS_H
#define TARN_JOBS_H

#include "tarn_base.h"

/* Merges each bucket's files, or packs small files. It never changes what a version reads as. */
TARN_CALL tarn_table_compact(tarn_table *table, tarn_result *result, tarn_error *err);
/* The transaction can do nothing else to that table. */
TARN_CALL tarn_transaction_compact(tarn_transaction *transaction, tarn_table *table,
                                   tarn_error *err);

#endif
