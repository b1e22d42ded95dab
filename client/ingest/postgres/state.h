/* The source's tables as its catalog describes them, and the checkpoint that remembers them. */
#ifndef TARN_MIRROR_STATE_H
#define TARN_MIRROR_STATE_H

#include "client/ingest/postgres/types.h"
#include "common/base/arena.h"

#define MIRROR_MAX_TABLES 999 /* with a quarantine table, as many as one commit can change */

typedef struct {
    const char *name;
    const char *lake_name;
    uint16_t number; /* attnum, which no other column of the table ever has */
    bool is_key;
    mirror_type type;
    uint32_t altered_by; /* the transaction that last touched its definition */
    /* Of `labels`. A rename of an enum's label, or a new field of a composite, respells values. */
    uint32_t labels_len;
    uint64_t labels_hash;

    /* Not in a checkpoint. */
    const char *sql_name;
    const char *labels;  /* what the types in it are made of; a new label of an enum goes last */
    bool fills_old_rows; /* it came with a default, which rows from before it read */
} mirror_column;

/* Where rows are stored: a table itself, or a leaf of a partitioned one. */
typedef struct {
    uint32_t oid;
    uint32_t file;       /* relfilenode, which a rewrite or a truncation changes */
    uint32_t attachment; /* changes when it, or a level above it, is attached anew */

    /* Not in a checkpoint. */
    const char *sql_name;
    char identity;
    bool is_empty; /* false unless mirror_catalog_probe() found so */
} mirror_part;

typedef struct {
    uint32_t oid;
    const char *space;
    const char *name;
    bool is_partitioned;
    char identity;        /* relreplident */
    uint32_t primary_key; /* the constraint, if that is the key */
    /* Only inserts and truncations are published. `activity` moves with updates and deletes. */
    bool is_watched;
    uint64_t activity;
    uint32_t membership;    /* its row of pg_publication_rel; 0: not published as it should be */
    uint16_t last_number;   /* that a column has had */
    mirror_column *columns; /* by number, without generated ones */
    size_t column_count;
    mirror_part *parts; /* by oid */
    size_t part_count;

    int64_t lake_id; /* 0: it has no table in the lake */

    /* Not in a checkpoint. */
    const char *sql_name;
    const char *generated;    /* the names of the columns that are left out, or NULL */
    const char *stale_reason; /* why it must be copied, whatever the catalog says; or NULL */
} mirror_table;

typedef struct {
    mirror_table *items; /* by oid */
    size_t count;
} mirror_tables;

/* These three tell one source from another. */
typedef struct {
    uint64_t system;
    uint32_t timeline;
    uint32_t database;
} mirror_origin;

typedef struct {
    mirror_origin origin;
    uint64_t position; /* 0: every table awaits a copy, and there is no slot to keep */
    mirror_tables tables;
} mirror_state;

/* These give NULL if there is none. */
mirror_table *mirror_tables_find(const mirror_tables *tables, uint32_t oid);
const mirror_column *mirror_table_column(const mirror_table *table, uint16_t number);
const mirror_part *mirror_table_part(const mirror_table *table, uint32_t oid);

void mirror_state_encode(const mirror_state *state, tarn_builder *out);
TARN_CHECKED tarn_status mirror_state_decode(tarn_arena *arena, tarn_bytes bytes, mirror_state *out,
                                             tarn_error *err);
/* The position alone, of what was encoded. */
uint64_t mirror_state_position(tarn_bytes bytes);

#endif
