/* A key or a value as Kafka Connect writes it: bare, or as {"schema": ..., "payload": ...}. */
#ifndef TARN_INGEST_EVENTS_WRAPPER_H
#define TARN_INGEST_EVENTS_WRAPPER_H

#include "client/ingest/events/json.h"
#include "client/ingest/index.h"

/* Every event repeats its schema, so each is read once, and after that only recognized. */
typedef struct {
    tarn_bytes text;
    uint64_t id; /* never 0 */
} ingest_schema;

/* Start from {0}. */
typedef struct {
    /* Private. */
    ingest_index index;
    size_t bytes;
    uint64_t last_id;
    const ingest_schema *recent[2];
    ingest_json json;
} ingest_schemas;

/* Forgets them if they take too much memory. No ingest_schema may be in use. */
void ingest_schemas_trim(ingest_schemas *schemas);
void ingest_schemas_free(ingest_schemas *schemas);
/* The tree lasts until the next call. */
TARN_CHECKED tarn_status ingest_schemas_parse(ingest_schemas *schemas, const ingest_schema *schema,
                                              const ingest_json_node **out, tarn_error *err);

/* Start from {0}, and free `json`. */
typedef struct {
    const ingest_json_node *payload; /* NULL if it is null, or there was no text */
    const ingest_schema *schema;     /* NULL: none */
    ingest_json json;
} ingest_wrapper;

/* Borrows the text. */
TARN_CHECKED tarn_status ingest_wrapper_read(ingest_wrapper *wrapper, ingest_schemas *schemas,
                                             tarn_bytes text, tarn_error *err);

#endif
