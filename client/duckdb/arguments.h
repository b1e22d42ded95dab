/* The arguments of a call to a table function. */
#ifndef TARN_DUCKDB_ARGUMENTS_H
#define TARN_DUCKDB_ARGUMENTS_H

#include "client/duckdb/api.h"
#include "common/base/arena.h"
#include "tarn.h"

/* The parameters of a function are a set of these. All but the table are named. */
enum {
    DUCK_TABLE = 1 << 0,
    DUCK_AT = 1 << 1, /* version, tag, as_of */
    DUCK_FILTER = 1 << 2,
    DUCK_RANGE = 1 << 3, /* since, until, raw */
    DUCK_NAMESPACE = 1 << 4,
};

/* Lives in an arena. Those that were not given are NULL. */
typedef struct {
    const char *table;
    tarn_at at; /* `until` is its version */
    const char *filter;
    const int64_t *since;
    const int64_t *raw;
    const char *namespace_name;
} duck_arguments;

void duck_arguments_declare(duckdb_table_function function, unsigned set);
TARN_CHECKED tarn_status duck_arguments_read(tarn_arena *arena, duckdb_bind_info info,
                                             duck_arguments *out, tarn_error *err);

#endif
