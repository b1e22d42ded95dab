/* Writes one Parquet file, encoding its columns on a pool while the caller prepares more rows. */
#ifndef TARN_PARQUET_WRITER_H
#define TARN_PARQUET_WRITER_H

#include "client/arrow/column.h"
#include "client/parquet/footer.h"
#include "common/base/pool.h"
#include "common/types/order.h"

typedef struct tarn_parquet_writer tarn_parquet_writer;

/* Receives the file's bytes in order, one call at a time, on any thread. */
typedef struct {
    tarn_status (*write)(void *context, const void *data, size_t len, tarn_error *);
    void *context;
} tarn_parquet_sink;

/* Zeros choose defaults. */
typedef struct {
    const char *compression; /* zstd (the default), snappy, lz4, gzip, brotli or none */
    int compression_level;
    size_t row_group_rows;
    size_t page_bytes;
    size_t memory_bytes;     /* for rows waiting and being encoded; it also caps a row group */
    const size_t *sorted_by; /* columns that the rows ascend by; each gets a bloom filter */
    size_t sorted_by_count;
    bool plain_pages; /* no delta encodings, which some readers lack */
} tarn_parquet_write_options;

typedef struct {
    uint64_t rows;
    uint64_t bytes;
    /* One for each column, valid until close. Text is shortened; `upper` accounts for NaN. */
    const tarn_bounds *bounds;
} tarn_parquet_summary;

/* The schema and the options' arrays are borrowed until close. Options may be NULL. */
TARN_CHECKED tarn_status tarn_parquet_writer_open(const tarn_schema *schema,
                                                  const tarn_parquet_write_options *options,
                                                  tarn_parquet_sink sink, tarn_pool *pool,
                                                  tarn_parquet_writer **out, tarn_error *err);
/*
 * Retains the batch, which may be of any size; its type must live until close. Fields that are not
 * nullable hold no nulls. A failure may be that of earlier rows, and every later call repeats it.
 */
TARN_CHECKED tarn_status tarn_parquet_writer_write(tarn_parquet_writer *writer,
                                                   const tarn_batch *batch, tarn_error *err);
/*
 * Adds a row group of another file as it is stored, with its own compression. That takes a file
 * which Tarn wrote with the same schema, and an unsorted one; otherwise *copied is false, and the
 * caller must write the rows.
 */
TARN_CHECKED tarn_status tarn_parquet_writer_copy(tarn_parquet_writer *writer, tarn_object *object,
                                                  tarn_parquet_footer *footer, size_t group,
                                                  bool *copied, tarn_error *err);
/* The bytes given to the sink so far. */
uint64_t tarn_parquet_writer_size(const tarn_parquet_writer *writer);
TARN_CHECKED tarn_status tarn_parquet_writer_finish(tarn_parquet_writer *writer,
                                                    tarn_parquet_summary *out, tarn_error *err);
void tarn_parquet_writer_close(tarn_parquet_writer *writer);

#endif
