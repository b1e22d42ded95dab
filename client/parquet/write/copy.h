/* Chunks of a file that Tarn wrote, made ready for a place in another without being decoded. */
#ifndef TARN_PARQUET_WRITE_COPY_H
#define TARN_PARQUET_WRITE_COPY_H

#include "client/parquet/footer.h"
#include "client/parquet/write/chunk.h"

/* Whether its chunks are laid out as the plan says, and its footer tells all about them. */
bool tarn_chunks_can_copy(const tarn_file_plan *plan, const tarn_parquet_footer *footer,
                          size_t group);
/* From the first of them to the end of the last. */
tarn_extent tarn_chunks_extent(const tarn_parquet_footer *footer, size_t group);

/* *out starts as {0}; free it even after a failure. */
TARN_CHECKED tarn_status tarn_chunk_copy(tarn_object *object, tarn_parquet_footer *footer,
                                         size_t group, size_t leaf, tarn_encoded_chunk *out,
                                         tarn_error *err);

#endif
