#include "client/ingest/events/event.h"

static void read_source(ingest_event *event)
{
    int64_t time_ms = 0;

    INGEST_JSON_EACH (member, event->source) {
        if (member->kind == INGEST_JSON_NULL)
            continue;
        if (ingest_json_spells(member->key, "table"))
            event->table = member->text;
        else if (ingest_json_spells(member->key, "schema"))
            event->space = member->text;
        else if (ingest_json_spells(member->key, "db"))
            event->database = member->text;
        else if (ingest_json_spells(member->key, "name"))
            event->server = member->text;
        else if (ingest_json_spells(member->key, "connector"))
            event->may_fill_old_row = ingest_json_spells(member->text, "postgresql") ||
                                      ingest_json_spells(member->text, "oracle");
        else if (ingest_json_spells(member->key, "ts_ms"))
            ingest_json_integer(member->text, &time_ms);
    }
    if (event->space.len == 0)
        event->space = event->database;
    if (time_ms > 0 && time_ms < INT64_MAX / 1000)
        event->time_us = time_ms * 1000;
}

static bool changes_no_row(const ingest_json_node *payload)
{
    bool is_heartbeat = payload->size == 2 && ingest_json_member(payload, "ts_ms");
    tarn_bytes status = ingest_json_text(payload, "status");
    size_t marks = 0;

    INGEST_JSON_EACH (member, payload)
        marks += ingest_json_spells(member->key, "event_count");
    return is_heartbeat ||
           (marks && (ingest_json_spells(status, "BEGIN") || ingest_json_spells(status, "END"))) ||
           (ingest_json_member(payload, "source") &&
            (ingest_json_member(payload, "ddl") || ingest_json_member(payload, "tableChanges")));
}

static tarn_status read_op(ingest_event *event, tarn_bytes op, tarn_error *err)
{
    switch (op.len == 1 ? op.data[0] : 0) {
    case 'c':
    case 'r':
        event->kind = INGEST_EVENT_INSERT;
        event->is_snapshot = op.data[0] == 'r';
        break;
    case 'u':
        event->kind = INGEST_EVENT_UPDATE;
        break;
    case 'd':
        event->kind = INGEST_EVENT_DELETE;
        return TARN_OK;
    case 't':
        event->kind = INGEST_EVENT_TRUNCATE;
        return TARN_OK;
    case 'm':
        return TARN_OK;
    default:
        return tarn_fail(err, TARN_INVALID, "the event's op is '%.*s', not c, r, u, d, t or m",
                         INGEST_QUOTED(op));
    }
    return event->after ? TARN_OK : tarn_fail(err, TARN_INVALID, "the event has no row in 'after'");
}

static tarn_status read_envelope(ingest_event *event, tarn_error *err)
{
    const ingest_json_node *payload = event->value.payload;
    const ingest_json_node *op = NULL;

    INGEST_JSON_EACH (member, payload) {
        const ingest_json_node **part = ingest_json_spells(member->key, "before")   ? &event->before
                                        : ingest_json_spells(member->key, "after")  ? &event->after
                                        : ingest_json_spells(member->key, "source") ? &event->source
                                        : ingest_json_spells(member->key, "op")     ? &op
                                                                                    : NULL;
        if (part && member->kind != INGEST_JSON_NULL)
            *part = member;
    }
    if (!op && changes_no_row(payload))
        return TARN_OK;
    if (!op)
        return tarn_fail(err, TARN_INVALID,
                         "this is not a Debezium event, as it has no 'op': %.*s; plain JSON takes "
                         "`tarn write`, or --format json from Kafka",
                         INGEST_QUOTED(payload->spelling));
    const ingest_json_node *parts[] = {event->before, event->after, event->source};
    for (size_t i = 0; i < TARN_COUNT(parts); i++) {
        if (parts[i] && parts[i]->kind != INGEST_JSON_OBJECT)
            return tarn_fail(err, TARN_UNSUPPORTED,
                             "the event's '%.*s' is not an object, as it is from a SQL database",
                             INGEST_QUOTED(parts[i]->key));
    }
    if (event->source)
        read_source(event);
    return read_op(event, op->text, err);
}

tarn_status ingest_event_read(ingest_event *event, ingest_schemas *schemas, tarn_bytes key,
                              tarn_bytes value, tarn_error *err)
{
    event->kind = INGEST_EVENT_NONE;
    event->before = event->after = event->source = NULL;
    event->server = event->database = event->space = event->table = tarn_bytes_of("");
    event->may_fill_old_row = event->is_snapshot = false;
    event->time_us = 0;
    if (value.len > 0 && value.data[0] == 0)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "the event begins with a zero byte, as a schema registry's formats do; "
                         "have Kafka Connect write it with JsonConverter");
    TARN_TRY(ingest_wrapper_read(&event->value, schemas, value, err));
    if (event->value.payload)
        TARN_TRY(read_envelope(event, err));
    else
        event->kind = INGEST_EVENT_TOMBSTONE;
    if (event->kind == INGEST_EVENT_NONE)
        return TARN_OK;

    tarn_status status = ingest_wrapper_read(&event->key, schemas, key, err);
    if (status == TARN_OK && event->key.payload && event->key.payload->kind != INGEST_JSON_OBJECT)
        status = tarn_fail(err, TARN_INVALID, "%.*s is not an object", INGEST_QUOTED(key));
    if (status != TARN_OK)
        tarn_error_prefix(err, "the key");
    return status;
}

void ingest_event_free(ingest_event *event)
{
    ingest_json_free(&event->value.json);
    ingest_json_free(&event->key.json);
}
