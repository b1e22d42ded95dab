/*
 * Large blocks of memory for buffers, on huge pages. With malloc, a scan spends more time in page
 * faults than in decoding. One allocator serves the process; it is thread-safe and survives fork().
 */
#ifndef TARN_ARROW_BLOCK_H
#define TARN_ARROW_BLOCK_H

#include "common/base/arithmetic.h"

#include <stdbool.h>
#include <stdint.h>

/* Below this, malloc does better. */
#define TARN_BLOCK_MIN_BYTES (32 * TARN_KIB)
/* About this much freed memory is kept for reuse; the system may take back the rest. */
#define TARN_BLOCK_KEPT_BYTES (64 * TARN_MIB)

typedef struct {
    uint8_t *data; /* page-aligned */
    size_t size;   /* at least what was asked for */
    struct tarn_region *region;
} tarn_block;

/* Not zeroed. False if memory runs out. */
bool tarn_block_alloc(size_t size, tarn_block *out);
void tarn_block_free(tarn_block block);

#endif
