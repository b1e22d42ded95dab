/* The format's Thrift structs. Each function appends one to `out`. */
#ifndef TARN_PARQUET_WRITE_METADATA_H
#define TARN_PARQUET_WRITE_METADATA_H

#include "client/parquet/write/extremes.h"

/* The version follows. Java's reader distrusts the statistics of a writer named in another form. */
#define TARN_PARQUET_WRITER "tarn version "
#define TARN_ENCODING_COUNT (TARN_ENCODING_BYTE_STREAM_SPLIT + 1)

/* What the footer says of a column chunk. `extremes` stands in for the chunk's statistics. */
typedef struct {
    tarn_parquet_chunk chunk;
    tarn_extremes extremes;
    int32_t data_pages[TARN_ENCODING_COUNT];
} tarn_chunk_record;

typedef struct {
    const tarn_file_plan *plan;
    const size_t *sorted_by;
    size_t sorted_by_count;
    uint64_t rows;
    size_t group_count;
    const uint64_t *group_rows;
    const tarn_chunk_record *chunks; /* every leaf of the first group, then of the next */
    tarn_bytes arrow_schema;         /* empty: none */
    tarn_bytes exact_schema;         /* empty: the same */
} tarn_file_record;

void tarn_metadata_put_page_header(const tarn_parquet_page_header *header, tarn_builder *out);
void tarn_metadata_put_bloom_header(size_t filter_bytes, tarn_builder *out);
/* Appends nothing if a page has values but no bounds that every reader can be shown. */
void tarn_metadata_put_column_index(const tarn_plan_leaf *leaf, const tarn_extremes *pages,
                                    size_t count, tarn_builder *out);
/* The pages' offsets count from `base`. */
void tarn_metadata_put_offset_index(const tarn_parquet_page_location *pages, size_t count,
                                    int64_t base, tarn_builder *out);
void tarn_metadata_put_footer(const tarn_file_record *file, tarn_builder *out);

#endif
