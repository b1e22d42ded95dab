/* The rows of one piece. */
#ifndef TARN_TABLE_SCAN_PIECE_READER_H
#define TARN_TABLE_SCAN_PIECE_READER_H

#include "client/compute/sink.h"
#include "client/table/scan/pieces.h"
#include "client/table/scan/reading.h"

/* Merged and filtered, as stored batches. Borrows its arguments. */
TARN_CHECKED tarn_status tarn_piece_open(const tarn_reading *reading, const tarn_piece *piece,
                                         tarn_stream **out, tarn_error *err);
/* The same rows, all into a sink. */
TARN_CHECKED tarn_status tarn_piece_read(const tarn_reading *reading, const tarn_piece *piece,
                                         tarn_sink *sink, tarn_error *err);

#endif
