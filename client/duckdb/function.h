/* A DuckDB table function whose rows are an Arrow stream from libtarn. */
#ifndef TARN_DUCKDB_FUNCTION_H
#define TARN_DUCKDB_FUNCTION_H

#include "client/duckdb/arguments.h"
#include "client/duckdb/session.h"

typedef struct {
    tarn_client *client;
    tarn_table *table; /* if the function takes one */
    duck_arguments arguments;
} duck_request;

/* It has either `scan` or `report`. */
typedef struct {
    const char *name;
    unsigned parameters;
    /* NULL columns are all of them. */
    tarn_status (*scan)(const duck_request *, const tarn_strings *columns, tarn_scan **out,
                        tarn_error *);
    tarn_status (*report)(const duck_request *, struct ArrowArrayStream *out, tarn_error *);
    const char *schema; /* of a report that costs too much to run for its columns alone */
} duck_function;

/* Borrows the function for good. */
TARN_CHECKED tarn_status duck_function_register(duckdb_connection connection, duck_session *session,
                                                const duck_function *function, tarn_error *err);

#endif
