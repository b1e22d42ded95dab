/* Part of tarn.h: writing, updating, constraints and transactions. */
#ifndef TARN_WRITE_H
#define TARN_WRITE_H

#include "tarn_table.h"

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
    bool strict; /* an overwrite also fails if rows were written in its scope meanwhile */
    /*
     * The version whose rows an overwrite replaces, as if it had begun then; NULL: the latest. In
     * a transaction, it must be the first operation on the table.
     */
    const int64_t *version;
    /* Adds and widens columns to suit the rows, in the same version as they land in. */
    bool evolve;
    /* The name of a table that gets the bad rows, in the same commit. NULL: they fail the write. */
    const char *quarantine;
    const char *message; /* for the history */
} tarn_write_options;

/* One commit. Takes the stream. In all of these, `result` may be NULL. */
TARN_CALL tarn_table_write(tarn_table *table, struct ArrowArrayStream *rows,
                           const tarn_write_options *options, tarn_result *result, tarn_error *err);

typedef struct {
    bool strict; /* also fail if rows were written in its scope meanwhile */
    const char *message;
    /* In bytes of the files to be read. Called from any thread. */
    void (*progress)(void *context, uint64_t done, uint64_t total);
    void *context;
} tarn_update_options;

/*
 * UPDATE: each pair is a column and a SQL expression over the row as it was. A NULL `where` means
 * every row. TARN_CONFLICT if another update of the same partitions landed first.
 */
TARN_CALL tarn_table_update(tarn_table *table, tarn_pairs set, const char *where,
                            const tarn_update_options *options, tarn_result *result,
                            tarn_error *err);
/* DELETE WHERE, likewise. Partitions that pass as a whole are dropped without being read. */
TARN_CALL tarn_table_delete(tarn_table *table, const char *where,
                            const tarn_update_options *options, tarn_result *result,
                            tarn_error *err);
/* A new version with the rows of an earlier one. */
TARN_CALL tarn_table_rollback(tarn_table *table, int64_t version, bool strict, tarn_result *result,
                              tarn_error *err);

/* ---- Constraints ---- */

/*
 * CHECK: no row may make the condition false. It is checked on the rows that exist, while other
 * writers go on; TARN_INVALID shows one that breaks it. `version` may be NULL.
 */
TARN_CALL tarn_table_add_check(tarn_table *table, const char *name, const char *condition,
                               int64_t *version, tarn_error *err);
/* The same for NOT NULL on a column. Both kinds are dropped with tarn_table_alter(). */
TARN_CALL tarn_table_add_not_null(tarn_table *table, const char *column, int64_t *version,
                                  tarn_error *err);

/*
 * `position` is the line in `source` or, with no source, the row of the input, from 1. `record` is
 * the row as a JSON object, or the text that could not be decoded; if that is not UTF-8, it is in
 * `raw` instead.
 */
#define TARN_QUARANTINE_SCHEMA                                                      \
    "time timestamp(us, UTC), table_name string, commit_id string, source string, " \
    "position int64, reason string, record string, raw binary"

/* Opens a table with those columns, and creates it if it is missing. */
TARN_CALL tarn_quarantine_open(tarn_client *client, const char *name, tarn_table **out,
                               tarn_error *err);

/*
 * A column that a decoder may add to a write's input, to say where each row came from. A row with
 * an `error` is bad whatever its values are, and `text` is what could not be decoded.
 */
#define TARN_INPUT_SOURCE "_tarn_source"
#define TARN_INPUT_SOURCE_TYPE "struct<file string, line int64, text binary, error string>"

/* ---- Transactions ---- */

typedef struct {
    const char *message;
    tarn_writer *writer; /* with it, the checkpoint moves in the same commit as the data */
    int64_t checkpoint;  /* if it is not above the writer's, the commit changes nothing */
    const void *offsets;
    size_t offsets_len;
    /*
     * Takes over the id of a transaction that has only been used for parts, so that another process
     * than the one that began it can add them and commit. NULL: a new id.
     */
    const char *id;
} tarn_transaction_options;

TARN_CALL tarn_transaction_begin(tarn_client *client, const tarn_transaction_options *options,
                                 tarn_transaction **out, tarn_error *err);
/* Aborts it, unless it was prepared or its commit was tried. */
TARN_API void tarn_transaction_close(tarn_transaction *transaction);
TARN_API const char *tarn_transaction_id(const tarn_transaction *transaction);

/* Replaces the checkpoint that it was begun with, for a writer that learns it late. */
TARN_CALL tarn_transaction_set_checkpoint(tarn_transaction *transaction, int64_t checkpoint,
                                          const void *offsets, size_t offsets_len, tarn_error *err);

/*
 * The next five are its operations. Later ones see earlier ones. Those on different tables can run
 * on different threads at once.
 */

/* Takes the stream and uploads its files. */
TARN_CALL tarn_transaction_write(tarn_transaction *transaction, tarn_table *table,
                                 struct ArrowArrayStream *rows, const tarn_write_options *options,
                                 tarn_error *err);
TARN_CALL tarn_transaction_update(tarn_transaction *transaction, tarn_table *table, tarn_pairs set,
                                  const char *where, const tarn_update_options *options,
                                  tarn_error *err);
TARN_CALL tarn_transaction_delete(tarn_transaction *transaction, tarn_table *table,
                                  const char *where, const tarn_update_options *options,
                                  tarn_error *err);
/*
 * For a table without a key: each row removes one stored row that has the same values in the
 * columns that it carries. A row that finds none is bad; `quarantine` is as in tarn_write_options.
 * Takes the stream, which must fit in the memory budget. It is an update.
 */
TARN_CALL tarn_transaction_remove(tarn_transaction *transaction, tarn_table *table,
                                  struct ArrowArrayStream *rows, const char *quarantine,
                                  tarn_error *err);
/* These are applied by the commit, after every other operation, none of which sees them. */
TARN_CALL tarn_transaction_alter(tarn_transaction *transaction, tarn_table *table,
                                 const tarn_alteration *alterations, size_t count, tarn_error *err);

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
 * Its message is not kept. A part that overwrites removes nothing itself: first overwrite in the
 * transaction, with no rows and the same filter, and then add it.
 */
TARN_CALL tarn_part_write(tarn_table *table, const char *transaction_id,
                          struct ArrowArrayStream *rows, const tarn_write_options *options,
                          tarn_blob *receipt, tarn_error *err);
TARN_CALL tarn_transaction_add_part(tarn_transaction *transaction, const tarn_blob *receipt,
                                    tarn_error *err);

/* Says that what the transaction writes was made from that version, for lineage. */
TARN_CALL tarn_transaction_add_input(tarn_transaction *transaction, const tarn_table *table,
                                     int64_t version, tarn_error *err);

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

#endif
