/* Keeps a remote store fetching the pages that each leaf will read next, within a budget. */
#ifndef TARN_PARQUET_READ_PREFETCH_H
#define TARN_PARQUET_READ_PREFETCH_H

#include "client/parquet/read/footer_parts.h"
#include "client/parquet/reader.h"

/* One leaf's pieces of the file, in the order that it reads them. {0} fetches nothing. */
typedef struct {
    tarn_chunk_address at; /* the group is unused */
    tarn_builder extents;  /* of tarn_extent */
    tarn_builder groups;   /* of size_t: each extent's row group */
    size_t forgotten;
    size_t requested;
    uint64_t held_bytes;
    uint64_t window_bytes;
} tarn_prefetch;

/* Plans for leaves of one file, whose `at` is set, and makes the first requests of all at once. */
TARN_CHECKED tarn_status tarn_prefetch_start(tarn_prefetch *plans, size_t count,
                                             const tarn_parquet_read_options *options,
                                             tarn_error *err);
/* The leaf needs nothing before this offset of this row group any more. */
void tarn_prefetch_advance(tarn_prefetch *plan, size_t group, uint64_t offset);
void tarn_prefetch_stop(tarn_prefetch *plan);

/* For an array of tarn_extent in any order. The second frees it. */
void tarn_prefetch_extents(tarn_object *object, tarn_builder *extents);
void tarn_prefetch_forget_extents(tarn_object *object, tarn_builder *extents);

#endif
