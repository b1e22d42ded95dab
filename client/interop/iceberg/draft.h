/* A snapshot in the making: what its tasks share, and the entries that they work on. */
#ifndef TARN_INTEROP_ICEBERG_DRAFT_H
#define TARN_INTEROP_ICEBERG_DRAFT_H

#include "client/interop/iceberg/folder.h"
#include "client/interop/iceberg/spec.h"
#include "client/table/scan/reading.h"

#define TARN_ICEBERG_SHARED TARN__V1__ICEBERG_ENTRY__KIND__KIND_SHARED
#define TARN_ICEBERG_SPENT TARN__V1__ICEBERG_ENTRY__KIND__KIND_SPENT
#define TARN_ICEBERG_FOREIGN TARN__V1__ICEBERG_ENTRY__KIND__KIND_FOREIGN
#define TARN_ICEBERG_DERIVED TARN__V1__ICEBERG_ENTRY__KIND__KIND_DERIVED

/* The columns of a file of position deletes. */
#define TARN_ICEBERG_PATH_FIELD_ID 2147483546
#define TARN_ICEBERG_POSITION_FIELD_ID 2147483545

typedef Tarn__V1__IcebergEntry tarn_iceberg_entry;

/* Tasks change only the last field. */
typedef struct {
    tarn_iceberg_folder *folder;
    const tarn_table_state *table;
    tarn_schema schema; /* derived */
    tarn_iceberg_spec spec;
    const char *schema_text; /* these three as a manifest's header has them */
    const char *schema_id_text;
    const char *spec_text;
    tarn_plan plan;       /* no files: only the table, and the locations that entries index */
    tarn_reading reading; /* of every column */
    tarn_query keys_query;
    atomic_bool overwrites; /* it does more than add rows */
} tarn_iceberg_draft;

static inline bool tarn_iceberg_entry_is_listed(const tarn_iceberg_entry *entry)
{
    return entry->kind == TARN_ICEBERG_SHARED || entry->kind == TARN_ICEBERG_DERIVED;
}

static inline void tarn_iceberg_entry_url(const tarn_iceberg_draft *draft,
                                          const tarn_iceberg_entry *entry, tarn_builder *out)
{
    tarn_iceberg_url(draft->plan.locations[entry->file->location], entry->file->key, out);
}

/* An entry, and what has become of its file since the last snapshot. */
typedef struct {
    tarn_iceberg_entry *entry;
    bool is_fresh; /* nothing is known of it yet */
    bool is_gone;
    bool has_hidden_columns; /* known once a fresh one has been inspected */
} tarn_iceberg_item;

/* What one task makes. Start from {0}. */
typedef struct {
    tarn_arena arena;
    tarn_builder entries; /* pointers */
} tarn_iceberg_yield;

static inline void tarn_iceberg_yield_entry(tarn_iceberg_yield *yield, tarn_iceberg_entry *entry)
{
    tarn_builder_append(&yield->entries, &entry, sizeof(tarn_iceberg_entry *));
}

#endif
