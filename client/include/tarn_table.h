/* Part of tarn.h: namespaces, tables and their history. */
#ifndef TARN_TABLE_H
#define TARN_TABLE_H

#include "tarn_base.h"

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

#endif
