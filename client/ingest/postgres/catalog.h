/* Reads what the source's catalog says of the tables to be mirrored. It takes no lock on them. */
#ifndef TARN_MIRROR_CATALOG_H
#define TARN_MIRROR_CATALOG_H

#include "client/ingest/postgres/source.h"

typedef struct {
    tarn_arena arena;
    mirror_tables tables;
    tarn_builder skipped; /* why other tables cannot be mirrored, each with a NUL after it */
    /* The snapshot that it was read under. */
    uint64_t oldest_running;
    uint64_t next_xid;
    const char *running;
} mirror_catalog;

/* Once for each connection. */
TARN_CHECKED tarn_status mirror_catalog_prepare(PGconn *pg, tarn_error *err);
/*
 * Under the connection's transaction, or else one of its own. It replaces *catalog, which starts
 * from {0} and must be freed even after a failure.
 */
TARN_CHECKED tarn_status mirror_catalog_read(const mirror_source *source, PGconn *pg,
                                             mirror_catalog *catalog, tarn_error *err);
void mirror_catalog_free(mirror_catalog *catalog);

/* Whether it shows the work of a transaction that has committed. */
bool mirror_catalog_sees(const mirror_catalog *catalog, uint32_t xid);
/* Sets is_empty on the partitions that have joined a table since `before`. */
TARN_CHECKED tarn_status mirror_catalog_probe(PGconn *pg, const mirror_tables *before,
                                              mirror_catalog *catalog, tarn_error *err);

/* Whether --include and --exclude choose a table of this name. */
bool mirror_selects(const mirror_source *source, const char *space, const char *name);
uint64_t mirror_labels_hash(const char *labels, size_t len);

#endif
