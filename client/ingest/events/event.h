/* The parts of one Debezium message. */
#ifndef TARN_INGEST_EVENTS_EVENT_H
#define TARN_INGEST_EVENTS_EVENT_H

#include "client/ingest/events/wrapper.h"

typedef enum {
    INGEST_EVENT_NONE, /* one that changes no row: a heartbeat, DDL, a transaction's mark... */
    INGEST_EVENT_TOMBSTONE,
    INGEST_EVENT_INSERT, /* also a snapshot's row */
    INGEST_EVENT_UPDATE,
    INGEST_EVENT_DELETE,
    INGEST_EVENT_TRUNCATE,
} ingest_event_kind;

/* Start from {0}. Each read replaces the last, and borrows its text. */
typedef struct {
    ingest_event_kind kind;
    ingest_wrapper value;
    ingest_wrapper key; /* its payload is an object, or NULL */
    /* Objects or NULL. An insert and an update have `after`. */
    const ingest_json_node *before;
    const ingest_json_node *after;
    const ingest_json_node *source;
    tarn_bytes server; /* these four may be empty */
    tarn_bytes database;
    tarn_bytes space;
    tarn_bytes table;
    /* Its connector makes up the NOT NULL values that the log lacks: defaults, or zeros. */
    bool may_fill_old_row;
    bool is_snapshot;
    int64_t time_us; /* 0: unknown */
} ingest_event;

TARN_CHECKED tarn_status ingest_event_read(ingest_event *event, ingest_schemas *schemas,
                                           tarn_bytes key, tarn_bytes value, tarn_error *err);
void ingest_event_free(ingest_event *event);

#endif
