/* A table of the source, with the plan that its rows follow now. */
#ifndef TARN_INGEST_EVENTS_ROUTE_H
#define TARN_INGEST_EVENTS_ROUTE_H

#include "client/ingest/events/marks.h"
#include "client/ingest/events/plan.h"
#include "client/ingest/events/wrapper.h"

typedef struct ingest_route {
    tarn_bytes name; /* the space, a NUL, and the table */
    size_t space_len;
    ingest_plan plan;
    uint64_t schema_id; /* that the plan is from; 0 if it was inferred */
    ingest_mark *mark;  /* for its caller */
} ingest_route;

/* Set the first four, and zero the rest. */
typedef struct {
    ingest_pipeline *pipeline;
    ingest_dialect *dialect;
    ingest_schemas *schemas;
    const char *only_table; /* NULL: each goes to its own */
    /* Private. */
    ingest_index index;
    ingest_route *last;
    tarn_builder name;
} ingest_router;

void ingest_router_free(ingest_router *router);
/* The space may be empty. */
TARN_CHECKED tarn_status ingest_router_find(ingest_router *router, tarn_bytes space,
                                            tarn_bytes table, ingest_route **out, tarn_error *err);

/* One change, as objects. Any pointer may be NULL, but one of the rows is not. */
typedef struct {
    ingest_change change; /* not INGEST_BEFORE */
    const ingest_json_node *before;
    const ingest_json_node *after;
    const ingest_json_node *key;
    const ingest_schema *schema;
    bool is_key_schema;    /* rather than an event's */
    bool may_fill_old_row; /* these two as for ingest_table_doubt_old_row() */
    bool is_late;
} ingest_edit;

/* Makes the route's plan suit the change, and sends it. */
TARN_CHECKED tarn_status ingest_router_send(ingest_router *router, ingest_route *route,
                                            const ingest_edit *edit, tarn_error *err);

#endif
