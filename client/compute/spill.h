/* Stored rows set aside in temporary files, nearly as they are in memory. */
#ifndef TARN_COMPUTE_SPILL_H
#define TARN_COMPUTE_SPILL_H

#include "client/compute/run.h"
#include "client/compute/sink.h"

/* Small enough that the blocks of a wide merge stay in the processor's cache. */
#define TARN_SPILL_BLOCK_BYTES (256 * TARN_KIB)

typedef struct tarn_spill tarn_spill;

/* Small, since a write to many partitions keeps one for each of them and each load. */
typedef struct {
    uint64_t offset;
    uint64_t len : 56;
    uint8_t file;
} tarn_spill_block;

/* Nameless, under $TMPDIR or /var/tmp, and created by the first write. Thread-safe. */
TARN_CHECKED tarn_status tarn_spill_new(tarn_spill **out, tarn_error *err);
void tarn_spill_free(tarn_spill *spill);

/* A sink that needs no finishing or closing. `blocks` gets a list of tarn_spill_block. */
typedef struct {
    tarn_sink sink;
    tarn_spill *spill;
    size_t block_bytes;
    tarn_builder *blocks;
    uint64_t rows; /* written so far */
} tarn_spill_sink;

tarn_spill_sink tarn_spill_sink_to(tarn_spill *spill, size_t block_bytes, tarn_builder *blocks);

/* A run of those blocks. It borrows every argument. */
TARN_CHECKED tarn_status tarn_spill_open_run(tarn_spill *spill, const tarn_schema *schema,
                                             const bool *has, tarn_bytes blocks, tarn_run **out,
                                             tarn_error *err);

#endif
