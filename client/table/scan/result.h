/* A piece's rows as the caller asked for them: the query's columns, in batches worth passing on. */
#ifndef TARN_TABLE_SCAN_RESULT_H
#define TARN_TABLE_SCAN_RESULT_H

#include "client/table/scan/piece_reader.h"

/* Borrows its arguments. */
TARN_CHECKED tarn_status tarn_result_open(const tarn_reading *reading, const tarn_piece *piece,
                                          tarn_stream **out, tarn_error *err);

#endif
