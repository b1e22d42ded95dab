/* What a daemon remembers of tables between commits. Nothing relies on it unchecked (P3). */
#ifndef TARN_COMMIT_KNOWN_TABLES_H
#define TARN_COMMIT_KNOWN_TABLES_H

#include "server/catalog/table_row.h"

#define TARN_KNOWN_TABLES 1024

typedef struct {
    tarn_table_row row;  /* never changes; it is current while its revision is the head's */
    int64_t version;     /* the latest that this daemon has seen */
    bool is_uncontested; /* when last locked, the head was where this daemon had left it */

    bool has_recorded_partition;
    tarn_builder recorded_partition; /* one that partition_info is known to have */

    /* Private. */
    size_t references;
    tarn_arena arena;
} tarn_known_table;

/* Start from {0}. */
typedef struct {
    tarn_known_table *slots[TARN_KNOWN_TABLES];
} tarn_known_tables;

/* A reference for the caller to release, or NULL. */
tarn_known_table *tarn_known_tables_find(tarn_known_tables *tables, int64_t table_id);
/* Remembers a row of table_at(), and gives a reference to it. */
TARN_CHECKED tarn_status tarn_known_tables_learn(tarn_known_tables *tables,
                                                 const tarn_pg_rows *rows, tarn_known_table **out,
                                                 tarn_error *err);
void tarn_known_table_release(tarn_known_table *table);
void tarn_known_tables_clear(tarn_known_tables *tables);

#endif
