/* Reads chosen rows of chosen columns of a Parquet file. Each column moves at its own pace. */
#ifndef TARN_PARQUET_READER_H
#define TARN_PARQUET_READER_H

#include "client/arrow/column.h"
#include "client/parquet/footer.h"

/* Rows [start, end), counted from the top of the file. */
typedef struct {
    uint64_t start;
    uint64_t end;
} tarn_row_range;

typedef struct tarn_parquet_reader tarn_parquet_reader;

typedef struct {
    const size_t *columns; /* indexes in the file's schema */
    size_t column_count;
    const tarn_row_range *ranges; /* ascending and disjoint: the reader sees only these rows */
    size_t range_count;
    size_t prefetch_bytes; /* how far to fetch ahead on a remote store; 0: the default */
    bool check_text;       /* for others' files: refuse invalid UTF-8 and overlong decimals */
} tarn_parquet_read_options;

/* Borrows the object and the footer until close, and copies the options. Starts to prefetch. */
TARN_CHECKED tarn_status tarn_parquet_reader_open(tarn_object *object, tarn_parquet_footer *footer,
                                                  const tarn_parquet_read_options *options,
                                                  tarn_parquet_reader **out, tarn_error *err);
void tarn_parquet_reader_close(tarn_parquet_reader *reader);

/*
 * Exactly the next `rows` rows of options->columns[slot], across pages, row groups and ranges.
 * Text points into the decompressed pages and dictionaries, and the type into the footer.
 * Different slots can be used from different threads at once. After a failure, only close.
 */
TARN_CHECKED tarn_status tarn_parquet_reader_read(tarn_parquet_reader *reader, size_t slot,
                                                  size_t rows, tarn_column **out, tarn_error *err);
/* Does no work now, and pages that no read touches are never decompressed. */
void tarn_parquet_reader_skip(tarn_parquet_reader *reader, size_t slot, uint64_t rows);

#endif
