/* A table as the catalog has it at one version: a row of table_at(). */
#ifndef TARN_CATALOG_TABLE_ROW_H
#define TARN_CATALOG_TABLE_ROW_H

#include "common/wire/definition.h"
#include "server/pg/pool.h"

#define TARN_LATEST_VERSION INT64_MIN

/* Lives in an arena, and borrows nothing. */
typedef struct {
    Tarn__V1__Table message;
    tarn_definition definition;
    bool dropped;
    bool retained; /* whether the version asked for exists and has not expired */
    int64_t latest_version;
    int64_t location_id;
    int64_t schema_version;
    int32_t last_field_id;
} tarn_table_row;

/* Returns the statement's index in the round. It yields no row if there was never such a table. */
size_t tarn_table_row_queue(tarn_pg_session *session, int64_t table_id, int64_t version);

/* Reads the first row. TARN_UNSUPPORTED if the table's format is newer than this release. */
TARN_CHECKED tarn_status tarn_table_row_read(tarn_arena *arena, const tarn_pg_rows *rows,
                                             tarn_table_row *out, tarn_error *err);
/* The same, but fails with TARN_NOT_FOUND unless there is a row and its version can be read. */
TARN_CHECKED tarn_status tarn_table_row_require(tarn_arena *arena, const tarn_pg_rows *rows,
                                                int64_t table_id, tarn_table_row *out,
                                                tarn_error *err);

/* These return TARN_NOT_FOUND. */
tarn_status tarn_fail_no_table(tarn_error *err, int64_t table_id);
tarn_status tarn_fail_dropped_table(tarn_error *err, const tarn_table_row *table);
tarn_status tarn_fail_no_version(tarn_error *err, int64_t version, int64_t latest_version);

#endif
