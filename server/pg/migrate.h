/*
 * Brings the schema `tarn` up to date. The schema and its table `migration` are made here; each
 * file of sql/ then runs once, in order, with the search path `tarn`. All of it is one transaction
 * under a lock, so the files hold no BEGIN or COMMIT.
 */
#ifndef TARN_PG_MIGRATE_H
#define TARN_PG_MIGRATE_H

#include "common/base/error.h"

#define TARN_PG_OLDEST_RELEASE 15

typedef struct {
    const char *name; /* 001_catalog.sql */
    const char *sql;
} tarn_migration;

/* The files of sql/, embedded by the build. */
extern const tarn_migration TARN_MIGRATIONS[];
extern const size_t TARN_MIGRATION_COUNT;

/* Blocks. TARN_UNSUPPORTED if the catalog has had migrations beyond these. */
TARN_CHECKED tarn_status tarn_pg_migrate(const char *url, const tarn_migration *migrations,
                                         size_t count, tarn_error *err);

#endif
