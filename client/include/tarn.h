/*
 * libtarn: tables in a Tarn lakehouse, with rows in and out as Arrow streams.
 *
 * Whatever can fail returns a tarn_status and fills `err`, which may be NULL. Outputs are written
 * only on success. Pointers are borrowed unless a comment says "takes"; a stream that is taken is
 * released even on failure. A zeroed options struct, or NULL, means the defaults. Destructors
 * accept NULL, and handles can be closed in any order.
 *
 * Clients, tables, scans and writers are thread-safe and work after fork(). A transaction or a
 * stream belongs to one thread at a time, and a stream to the process that opened it.
 */
#ifndef TARN_H
#define TARN_H

#include "tarn_arrow.h"
#include "tarn_status.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TARN_VERSION "0.1.0"
#define TARN_API __attribute__((visibility("default")))
#define TARN_CALL TARN_API TARN_CHECKED tarn_status
#define TARN_ID_BYTES 37 /* a UUID as text, with its NUL */

typedef struct tarn_client tarn_client;
typedef struct tarn_table tarn_table;
typedef struct tarn_scan tarn_scan;
typedef struct tarn_transaction tarn_transaction;
typedef struct tarn_writer tarn_writer;

typedef struct {
    const char *const *items;
    size_t count;
} tarn_strings;

typedef struct {
    const char *name;
    const char *value;
} tarn_pair;

typedef struct {
    const tarn_pair *items;
    size_t count;
} tarn_pairs;

/* Bytes that can travel to another process. Free `data` with free(). */
typedef struct {
    void *data;
    size_t len;
} tarn_blob;

/* ---- Clients ---- */

typedef struct {
    /* One URL, or several with commas. NULL: $TARN_URL, or else the local daemon's client.env. */
    const char *url;
    const char *token;
    size_t threads;      /* for each operation; 0: $TARN_THREADS, or every processor */
    size_t memory_bytes; /* for each write, scan or compaction; 0: $TARN_MEMORY, or the default */
    int64_t retry_ms;    /* how long to ride out a daemon that has gone away; 0: 30 seconds */
    /* Polled during long work, from any thread. Returning true fails it with TARN_CANCELLED. */
    bool (*interrupted)(void *context);
    void *context;
} tarn_client_options;

/* The daemon is first contacted by the first call that needs it. */
TARN_CALL tarn_connect(const tarn_client_options *options, tarn_client **out, tarn_error *err);
TARN_API void tarn_client_close(tarn_client *client);

/* The URL of the catalog's database, for psql, from where the daemon's URL came. Free with free().
 */
TARN_CALL tarn_client_postgres_url(tarn_client *client, char **out, tarn_error *err);

/* ---- Streams and schemas ---- */

/* get_next, with a failure's own status. At the end, out->release is NULL. */
TARN_CALL tarn_arrow_next(struct ArrowArrayStream *stream, struct ArrowArray *out, tarn_error *err);

/* From text such as "id int64, name string, price decimal(9,2)". */
TARN_CALL tarn_arrow_schema_parse(const char *text, struct ArrowSchema *out, tarn_error *err);

/* ---- Namespaces and tables ---- */

TARN_CALL tarn_namespace_create(tarn_client *client, const char *name, tarn_error *err);
/* Only an empty one. */
TARN_CALL tarn_namespace_drop(tarn_client *client, const char *name, tarn_error *err);
/* Rows of: name, tables, created. */
TARN_CALL tarn_namespace_list(tarn_client *client, struct ArrowArrayStream *out, tarn_error *err);

typedef struct {
    tarn_strings key;          /* none: an append table */
    tarn_strings partition_by; /* each a column, or such as "day(ts)" or "truncate(4, zip)" */
    uint32_t buckets;          /* 0: 4 */
    tarn_pairs merge;          /* column, and last, last_non_null, sum, min, max or concat */
    const char *sequence;
    tarn_pairs properties;
} tarn_table_options;

/* `name` is "table" or "namespace.table". A namespace that does not exist is created. */
TARN_CALL tarn_table_create(tarn_client *client, const char *name, const struct ArrowSchema *schema,
                            const tarn_table_options *options, tarn_table **out, tarn_error *err);
/* The handle stays with this table, whatever takes its name, and acts on its latest version. */
TARN_CALL tarn_table_open(tarn_client *client, const char *name, tarn_table **out, tarn_error *err);
/* By the id that tarn_table_id() gives, which no other table ever has. */
TARN_CALL tarn_table_open_id(tarn_client *client, int64_t id, tarn_table **out, tarn_error *err);
TARN_API int64_t tarn_table_id(const tarn_table *table);
TARN_API void tarn_table_close(tarn_table *table);
TARN_CALL tarn_table_drop(tarn_client *client, const char *name, tarn_error *err);
/* Rows of: name, version, key, partition_by, updated. A NULL namespace lists all. */
TARN_CALL tarn_table_list(tarn_client *client, const char *namespace_name,
                          struct ArrowArrayStream *out, tarn_error *err);

/* "namespace.table", as it was when the handle was opened. */
TARN_API const char *tarn_table_name(const tarn_table *table);
TARN_CALL tarn_table_version(tarn_table *table, int64_t *out, tarn_error *err);
TARN_CALL tarn_table_schema(tarn_table *table, struct ArrowSchema *out, tarn_error *err);
/*
 * One row of: name, id, version, location, columns (a list of name, type, nullable, id, merge),
 * key, partition_by, buckets, sequence, properties (a map), files, stored_rows, bytes.
 */
TARN_CALL tarn_table_describe(tarn_table *table, struct ArrowArrayStream *out, tarn_error *err);

/*
 * Newest first, at most `limit` (0: all) rows of: version, time, operation, author, message,
 * commit_id, files_added, files_removed, rows_added, rows_removed.
 */
TARN_CALL tarn_table_history(tarn_table *table, size_t limit, struct ArrowArrayStream *out,
                             tarn_error *err);
/* The same rows for versions above `after`, oldest first, waiting up to wait_ms for the first. */
TARN_CALL tarn_table_pull(tarn_table *table, int64_t after, int64_t wait_ms,
                          struct ArrowArrayStream *out, tarn_error *err);

/* The versions of several tables at one instant. */
TARN_CALL tarn_snapshot(tarn_client *client, tarn_table *const *tables, size_t count,
                        int64_t *versions, tarn_error *err);

/* ---- Reading ---- */

typedef struct {
    const tarn_strings *columns; /* NULL: all */
    const char *where;           /* a SQL condition */
    const int64_t *version;      /* NULL: the latest */
    const uint64_t *limit;       /* NULL: none */
    bool no_pruning; /* read everything and then filter, to check that pruning is sound */
} tarn_scan_options;

typedef struct {
    bool string_views; /* text and binary leave as Arrow views, which saves copying them */
    /* For a caller that keeps every row: read it all before returning, with no memory budget. */
    bool collect;
} tarn_read_options;

/* Fixes the version and finds its files. */
TARN_CALL tarn_scan_open(tarn_table *table, const tarn_scan_options *options, tarn_scan **out,
                         tarn_error *err);
TARN_API void tarn_scan_close(tarn_scan *scan);
TARN_API int64_t tarn_scan_version(const tarn_scan *scan);
TARN_CALL tarn_scan_schema(tarn_scan *scan, struct ArrowSchema *out, tarn_error *err);
/* The rows, in an order that is the same for every read of this version. Can be called again. */
TARN_CALL tarn_scan_read(tarn_scan *scan, const tarn_read_options *options,
                         struct ArrowArrayStream *out, tarn_error *err);
/* The files that it reads, in merge order: path, partition, bucket, rows, bytes, version. */
TARN_CALL tarn_scan_files(tarn_scan *scan, struct ArrowArrayStream *out, tarn_error *err);

/* Splits divide a scan's rows, in order, so that other processes can read them. */
TARN_API size_t tarn_scan_split_count(const tarn_scan *scan);
TARN_CALL tarn_scan_split(tarn_scan *scan, size_t index, tarn_blob *out, tarn_error *err);
/* A scan of one split. It needs storage, but never calls the daemon. */
TARN_CALL tarn_scan_open_split(tarn_client *client, const tarn_blob *split, tarn_scan **out,
                               tarn_error *err);

/* ---- Writing ---- */

typedef enum {
    /*
     * Appends, or upserts if the table has a key. Columns match by name. In a keyed table, a
     * column that the input lacks keeps its value, and two more input columns are understood:
     * `_change` ("delete" deletes the key) and `_absent` (a list of the names of the columns
     * that this row does not carry).
     */
    TARN_WRITE_ROWS,
    TARN_WRITE_DELETE_KEYS,
    TARN_WRITE_OVERWRITE, /* replaces the rows that pass `where`, or all; others are refused */
} tarn_write_mode;

typedef struct {
    tarn_write_mode mode;
    const char *where;
    bool strict;         /* an overwrite also fails if rows were written in its scope meanwhile */
    const char *message; /* for the history */
} tarn_write_options;

typedef struct {
    int64_t version; /* the commit's, or the table's latest if nothing changed */
    bool changed;    /* false: no rows, a replayed checkpoint or a superseded compaction */
    uint64_t rows;   /* taken from the input */
    uint64_t files_added;
    uint64_t files_removed;
    uint64_t kept_commits; /* concurrent writes that stay on top of an update */
} tarn_result;

/* One commit. Takes the stream. In all of these, `result` may be NULL. */
TARN_CALL tarn_table_write(tarn_table *table, struct ArrowArrayStream *rows,
                           const tarn_write_options *options, tarn_result *result, tarn_error *err);
/* Merges each bucket's files, or packs small files. It never changes what a version reads as. */
TARN_CALL tarn_table_compact(tarn_table *table, tarn_result *result, tarn_error *err);
/* A new version with the rows of an earlier one. */
TARN_CALL tarn_table_rollback(tarn_table *table, int64_t version, bool strict, tarn_result *result,
                              tarn_error *err);

/* ---- Transactions ---- */

typedef struct {
    const char *message;
    tarn_writer *writer; /* with it, the checkpoint moves in the same commit as the data */
    int64_t checkpoint;  /* if it is not above the writer's, the commit changes nothing */
    const void *offsets;
    size_t offsets_len;
} tarn_transaction_options;

TARN_CALL tarn_transaction_begin(tarn_client *client, const tarn_transaction_options *options,
                                 tarn_transaction **out, tarn_error *err);
/* Aborts it, unless it was prepared or its commit was tried. */
TARN_API void tarn_transaction_close(tarn_transaction *transaction);
TARN_API const char *tarn_transaction_id(const tarn_transaction *transaction);

/* Takes the stream and uploads its files. Later operations see earlier ones. */
TARN_CALL tarn_transaction_write(tarn_transaction *transaction, tarn_table *table,
                                 struct ArrowArrayStream *rows, const tarn_write_options *options,
                                 tarn_error *err);
/* The transaction can do nothing else to that table. */
TARN_CALL tarn_transaction_compact(tarn_transaction *transaction, tarn_table *table,
                                   tarn_error *err);
/* The first phase: records the work durably, still invisible, for tarn_commit() by its id. */
TARN_CALL tarn_transaction_prepare(tarn_transaction *transaction, tarn_error *err);
/* Can be called again after TARN_UNKNOWN_OUTCOME. */
TARN_CALL tarn_transaction_commit(tarn_transaction *transaction, tarn_error *err);
TARN_CALL tarn_transaction_abort(tarn_transaction *transaction, tarn_error *err);
/* What a committed transaction did to one of its tables. */
TARN_CALL tarn_transaction_result(tarn_transaction *transaction, const tarn_table *table,
                                  tarn_result *out, tarn_error *err);

/*
 * Writes and prepares one part of a transaction, from any process. Takes the stream. The part
 * counts only if its receipt reaches tarn_transaction_add_part(), so a task can be tried twice.
 * The mode is TARN_WRITE_ROWS or TARN_WRITE_DELETE_KEYS.
 */
TARN_CALL tarn_part_write(tarn_table *table, const char *transaction_id,
                          struct ArrowArrayStream *rows, tarn_write_mode mode, tarn_blob *receipt,
                          tarn_error *err);
TARN_CALL tarn_transaction_add_part(tarn_transaction *transaction, const tarn_blob *receipt,
                                    tarn_error *err);

/* The second phase of a prepared transaction. Gives rows of: table, version. Can be repeated. */
TARN_CALL tarn_commit(tarn_client *client, const char *id, struct ArrowArrayStream *out,
                      tarn_error *err);
/* Deletes its files. TARN_CONFLICT if it was committed. */
TARN_CALL tarn_abort(tarn_client *client, const char *id, tarn_error *err);

/* Opening a named writer fences its older instance, whose commits then fail with TARN_CONFLICT. */
TARN_CALL tarn_writer_open(tarn_client *client, const char *name, tarn_writer **out,
                           tarn_error *err);
TARN_API void tarn_writer_close(tarn_writer *writer);
/* The last checkpoint committed, or -1, and a copy of its offsets (`offsets` may be NULL). */
TARN_CALL tarn_writer_checkpoint(tarn_writer *writer, int64_t *checkpoint, tarn_blob *offsets,
                                 tarn_error *err);

/* ---- Files ---- */

typedef enum {
    TARN_FORMAT_AUTO, /* by the file's first bytes and its name */
    TARN_FORMAT_CSV,
    TARN_FORMAT_TSV,
    TARN_FORMAT_JSONL,
    TARN_FORMAT_JSON, /* one array of objects */
    TARN_FORMAT_PARQUET,
    TARN_FORMAT_TABLE, /* aligned text, for output only */
} tarn_format;

typedef enum {
    TARN_DATES_AUTO, /* as the values show; if none does, 01/02/2024 is not taken for a date */
    TARN_DATES_DAY_FIRST,
    TARN_DATES_MONTH_FIRST,
} tarn_date_order;

/* Messages name these as the command line does: `skip_lines` is --skip. Strings are copied. */
typedef struct {
    tarn_format format;
    tarn_table *table;    /* read the files as this table's types; NULL: infer them */
    tarn_write_mode mode; /* what the rows are for: keys to delete need no other values */
    bool schema_only;     /* infer from every row, not from the first ones, and give no rows */
    bool string_views;    /* as in tarn_read_options */

    const char *encoding;     /* a name that iconv knows; NULL: UTF-8 */
    const size_t *skip_lines; /* lines above the header; NULL: find the header */
    char delimiter;           /* 0: whichever of comma, semicolon, tab and bar the file uses */
    bool no_header;           /* the columns are the table's in order, or column1, column2, ... */
    bool no_quotes;           /* a quote in CSV is an ordinary character */
    bool keep_empty_rows;     /* a CSV row that has no values is NULLs, instead of being skipped */
    const char *null_text;    /* an unquoted CSV field that means NULL, as an empty one does */
    bool decimal_comma;
    char thousands; /* the mark between groups of digits; 0: none */
    tarn_date_order date_order;

    /* Both are called on the thread that reads the stream. A total of 0 is unknown. */
    void (*progress)(void *context, uint64_t bytes, uint64_t total_bytes);
    void (*notice)(void *context, const char *message); /* a guess that a person should check */
    void *context;
} tarn_file_read_options;

/* The rows of files in order. Each path is a file, a directory, an s3:// URL, or "-". */
TARN_CALL tarn_file_read(tarn_client *client, tarn_strings paths,
                         const tarn_file_read_options *options, struct ArrowArrayStream *out,
                         tarn_error *err);

typedef struct {
    tarn_format format; /* automatic: by the path's extension, and CSV for "-" */
    bool live;          /* a table shows each batch as it comes, though columns may then shift */
    void (*progress)(void *context, uint64_t rows);
    void *context;
} tarn_file_write_options;

/*
 * Takes the stream. A file appears whole or not at all. "-" is standard output; if that is a pipe
 * whose reader has gone, the call ends with TARN_CANCELLED.
 */
TARN_CALL tarn_file_write(tarn_client *client, struct ArrowArrayStream *rows, const char *path,
                          const tarn_file_write_options *options, tarn_error *err);

#ifdef __cplusplus
}
#endif

#endif
