/* Stored rows set aside in a temporary file, in their memory layout, so that loading is a read. */
#ifndef TARN_COMPUTE_SPILL_H
#define TARN_COMPUTE_SPILL_H

#include "client/compute/run.h"

typedef struct tarn_spill tarn_spill;

typedef struct {
    uint64_t offset;
    uint64_t len;
} tarn_spill_block;

/* Nameless, under $TMPDIR or /var/tmp, and created by the first write. Thread-safe. */
TARN_CHECKED tarn_status tarn_spill_new(tarn_spill **out, tarn_error *err);
void tarn_spill_free(tarn_spill *spill);

/* Writes a stored batch, and appends to `blocks` a tarn_spill_block for each part of it. */
TARN_CHECKED tarn_status tarn_spill_write(tarn_spill *spill, const tarn_batch *batch,
                                          size_t block_bytes, tarn_builder *blocks,
                                          tarn_error *err);

/* A run of those blocks. It borrows every argument. */
TARN_CHECKED tarn_status tarn_spill_open_run(tarn_spill *spill, const tarn_schema *schema,
                                             const bool *has, tarn_bytes blocks, tarn_run **out,
                                             tarn_error *err);

#endif
