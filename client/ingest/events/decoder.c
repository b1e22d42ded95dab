#include "client/ingest/events/decoder.h"

#include "client/ingest/events/event.h"
#include "client/ingest/events/route.h"

#include <inttypes.h>
#include <stdlib.h>

#define USUAL_PLACEHOLDER "__debezium_unavailable_value"

struct ingest_decoder {
    ingest_pipeline *pipeline;
    ingest_decoding options;
    ingest_dialect dialect;
    ingest_schemas schemas;
    ingest_router router;
    ingest_event event;
    ingest_event held_event;
    ingest_route *blamed; /* for a failure of the message at hand; may be NULL */
    uint32_t digest;      /* that message's */
    bool has_skipped;
    tarn_builder text;
};

tarn_status ingest_decoder_new(ingest_pipeline *pipeline, const ingest_decoding *options,
                               ingest_decoder **out, tarn_error *err)
{
    ingest_decoder *self = calloc(1, sizeof *self);

    if (!self)
        return tarn_fail_no_memory(err);
    self->pipeline = pipeline;
    self->options = *options;
    self->dialect = (ingest_dialect){!options->is_plain, options->decimals,
                                     .flatten = options->is_plain ? options->flatten : 0};
    self->router =
        (ingest_router){pipeline, &self->dialect, &self->schemas, .only_table = options->table};
    const char *placeholder = options->placeholder ? options->placeholder : USUAL_PLACEHOLDER;
    tarn_status status =
        options->is_plain ? TARN_OK
                          : ingest_values_set_placeholder(&self->dialect.values, placeholder, err);
    if (status == TARN_OK)
        *out = self;
    else
        ingest_decoder_free(self);
    return status;
}

void ingest_decoder_free(ingest_decoder *decoder)
{
    if (!decoder)
        return;
    ingest_router_free(&decoder->router);
    ingest_values_free(&decoder->dialect.values);
    tarn_builder_free(&decoder->dialect.path);
    ingest_schemas_free(&decoder->schemas);
    ingest_event_free(&decoder->event);
    ingest_event_free(&decoder->held_event);
    tarn_builder_free(&decoder->text);
    free(decoder);
}

void ingest_stream_free(ingest_stream *stream)
{
    tarn_builder_free(&stream->deleted_key);
    tarn_builder_free(&stream->held_text);
}

/* The quarantine gets it as a line that `tarn ingest debezium` would read. */
static tarn_status conclude(ingest_decoder *self, const ingest_message *message, tarn_status status,
                            tarn_error *err)
{
    tarn_bytes record = message->value;

    if (status == TARN_OK)
        return TARN_OK;
    if (message->key.len > 0) {
        self->text.len = 0;
        tarn_builder_append(&self->text, message->key.data, message->key.len);
        tarn_builder_byte(&self->text, '\t');
        tarn_builder_append(&self->text, record.data, record.len);
        TARN_TRY(tarn_builder_check(&self->text, err));
        record = tarn_builder_bytes(&self->text);
    }
    return ingest_reject(self->pipeline, self->blamed ? self->blamed->plan.table : NULL, record,
                         status, err);
}

static tarn_status begin(ingest_decoder *self, const ingest_message *message, tarn_error *err)
{
    self->blamed = NULL;
    self->digest = message->digest;
    self->has_skipped = false;
    return ingest_locate(self->pipeline, message->source, message->number, err);
}

/* Takes off the text's last part, and the dot before it. */
static tarn_bytes take_last_part(tarn_bytes *text)
{
    const uint8_t *dot = memrchr(text->data, '.', text->len);
    size_t start = dot ? (size_t)(dot + 1 - text->data) : 0;
    tarn_bytes part = {text->data + start, text->len - start};

    text->len = start - (dot != NULL);
    return part;
}

/* Debezium names its topics SERVER.SPACE.TABLE. */
static tarn_status route_topic(ingest_decoder *self, tarn_bytes topic, tarn_error *err)
{
    tarn_bytes table = take_last_part(&topic);

    return ingest_router_find(&self->router, take_last_part(&topic), table, &self->blamed, err);
}

/* Many databases have a public.users, whose rows would overwrite each other. */
static tarn_status claim_table(ingest_decoder *self, const ingest_event *event, tarn_error *err)
{
    tarn_builder *name = &self->text;

    name->len = 0;
    tarn_builder_append(name, event->server.data, event->server.len);
    if (event->server.len > 0)
        tarn_builder_byte(name, '.');
    tarn_builder_append(name, event->database.data, event->database.len);
    TARN_TRY(tarn_builder_check(name, err));
    return ingest_table_claim(self->blamed->plan.table, tarn_builder_bytes(name), err);
}

static tarn_status route_event(ingest_decoder *self, ingest_stream *stream,
                               const ingest_event *event, tarn_error *err)
{
    if (event->table.len == 0 && stream->topic)
        TARN_TRY(route_topic(self, tarn_bytes_of(stream->topic), err));
    else
        TARN_TRY(ingest_router_find(&self->router, event->space, event->table, &self->blamed, err));
    stream->route = self->blamed;
    return self->options.table ? TARN_OK : claim_table(self, event, err);
}

/* `deleted` is the row that an insert takes the place of, or NULL. */
static tarn_status send_event(ingest_decoder *self, const ingest_stream *stream,
                              const ingest_event *event, const ingest_json_node *deleted,
                              bool is_late, tarn_error *err)
{
    ingest_table *table = stream->route->plan.table;
    ingest_edit edit = {INGEST_UPDATE,
                        event->before,
                        event->after,
                        event->key.payload,
                        .schema = event->value.schema,
                        .may_fill_old_row = event->may_fill_old_row};

    if (event->kind == INGEST_EVENT_TRUNCATE && stream->has_siblings)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "a truncation has no order among the rows of other partitions, so its "
                         "topic must have only one");
    if (event->kind == INGEST_EVENT_TRUNCATE)
        return ingest_table_truncate(table, err);
    if (event->kind == INGEST_EVENT_INSERT) {
        edit.change = deleted ? INGEST_UPDATE : INGEST_INSERT;
        edit.before = deleted;
    } else if (event->kind == INGEST_EVENT_DELETE) {
        edit.change = INGEST_DELETE;
        edit.before = edit.before ? edit.before : edit.key;
        edit.after = NULL;
        edit.is_late = is_late;
        if (!edit.before)
            return tarn_fail(err, TARN_INVALID,
                             "the delete has neither a key nor a row in 'before'");
    }
    bool is_new = ingest_table_columns(table).count == 0;
    TARN_TRY(ingest_router_send(&self->router, stream->route, &edit, err));
    if (is_new && !ingest_table_has_key(table) && self->options.created_keyless)
        self->options.created_keyless(ingest_table_name(table));
    return TARN_OK;
}

static tarn_status apply(ingest_decoder *self, ingest_stream *stream, const ingest_event *event,
                         const ingest_json_node *deleted, tarn_error *err)
{
    ingest_marks *marks = self->options.marks;
    ingest_arrival arrival = {.digest = self->digest, .is_snapshot = event->is_snapshot};
    bool skips = false;

    TARN_TRY(route_event(self, stream, event, err));
    if (!marks)
        return send_event(self, stream, event, deleted, false, err);
    ingest_route *route = stream->route;
    arrival.would_double = !ingest_table_has_key(route->plan.table);
    if (event->source)
        arrival.certainty = ingest_place_read(event->source, &arrival.place);
    if (arrival.certainty == INGEST_PLACE_UNKNOWN && !(arrival.is_snapshot && arrival.would_double))
        return send_event(self, stream, event, deleted, false, err);
    if (!route->mark)
        TARN_TRY(ingest_marks_find(marks, ingest_table_name(route->plan.table), &route->mark, err));
    TARN_TRY(ingest_marks_judge(marks, route->mark, &arrival, &skips, err));
    self->has_skipped = skips;
    if (skips)
        return TARN_OK;
    TARN_TRY(
        send_event(self, stream, event, deleted, ingest_mark_is_past(route->mark, &arrival), err));
    ingest_marks_advance(marks, route->mark, &arrival);
    return TARN_OK;
}

static tarn_status route_tombstone(ingest_decoder *self, const ingest_stream *stream,
                                   tarn_error *err)
{
    const ingest_schema *schema = self->event.key.schema;
    const ingest_json_node *tree = NULL;

    if (stream->route && (stream->topic || self->options.table)) {
        self->blamed = stream->route;
        return TARN_OK;
    }
    if (stream->topic || self->options.table)
        return route_topic(self, tarn_bytes_of(stream->topic ? stream->topic : ""), err);
    if (schema)
        TARN_TRY(ingest_schemas_parse(&self->schemas, schema, &tree, err));
    tarn_bytes name = ingest_json_text(tree, "name");
    if (ingest_json_spells(take_last_part(&name), "Key") && name.len > 0)
        return route_topic(self, name, err);
    return tarn_fail(err, TARN_INVALID,
                     "this tombstone does not follow a delete of its key, and nothing says which "
                     "table it is of; pass --table");
}

static tarn_status delete_key(ingest_decoder *self, const ingest_json_node *key,
                              const ingest_schema *schema, tarn_error *err)
{
    ingest_route *route = self->blamed;

    if (ingest_table_columns(route->plan.table).count == 0)
        return TARN_OK;
    if (!ingest_table_has_key(route->plan.table))
        return tarn_fail(err, TARN_INVALID, "a tombstone cannot delete from a table with no key");
    return ingest_router_send(
        &self->router, route,
        &(ingest_edit){INGEST_DELETE, key, .schema = schema, .is_key_schema = true}, err);
}

/* It matters only where Kafka has compacted away the delete that came before it. */
static tarn_status apply_tombstone(ingest_decoder *self, const ingest_stream *stream,
                                   tarn_error *err)
{
    const ingest_wrapper *key = &self->event.key;
    tarn_status status = route_tombstone(self, stream, err);

    if (status == TARN_OK)
        status = delete_key(self, key->payload, key->schema, err);
    if (status != TARN_INVALID || stream->has_begun)
        return status;
    /* Its delete ended the last file, or the last run. */
    ingest_row_cancel(self->pipeline);
    return TARN_OK;
}

static tarn_status hold(ingest_stream *stream, const ingest_message *message, tarn_error *err)
{
    tarn_builder *text = &stream->held_text;

    text->len = 0;
    tarn_builder_append(text, message->value.data, message->value.len);
    TARN_TRY(tarn_builder_check(text, err));
    stream->held = *message;
    stream->held.key = tarn_builder_bytes(&stream->deleted_key);
    stream->held.value = tarn_builder_bytes(text);
    stream->is_holding = stream->is_unsettled = true;
    return TARN_OK;
}

static tarn_status read_held(ingest_decoder *self, const ingest_stream *stream, tarn_error *err)
{
    return ingest_event_read(&self->held_event, &self->schemas, stream->held.key,
                             stream->held.value, err);
}

tarn_status ingest_stream_settle(ingest_decoder *decoder, ingest_stream *stream, tarn_error *err)
{
    if (stream->is_holding) {
        stream->is_holding = false;
        TARN_TRY(begin(decoder, &stream->held, err));
        TARN_TRY(read_held(decoder, stream, err));
        TARN_TRY(conclude(decoder, &stream->held,
                          apply(decoder, stream, &decoder->held_event, NULL, err), err));
    }
    stream->is_unsettled = false;
    return TARN_OK;
}

/* Debezium sends a change of key as a delete and an insert from one place in the source's log. */
static tarn_status find_deleted(ingest_decoder *self, ingest_stream *stream,
                                const ingest_json_node **out, tarn_error *err)
{
    const ingest_event *insert = &self->event;
    const ingest_event *held = &self->held_event;

    if (insert->kind != INGEST_EVENT_INSERT || !insert->source ||
        route_event(self, stream, insert, NULL) != TARN_OK ||
        !ingest_plan_has_unavailable(&stream->route->plan, insert->after))
        return TARN_OK;
    TARN_TRY(read_held(self, stream, err));
    if (held->source && tarn_bytes_equal(held->source->spelling, insert->source->spelling))
        *out = held->before ? held->before : held->key.payload;
    return TARN_OK;
}

static bool is_idle_tombstone(const ingest_event *event, const ingest_stream *stream,
                              tarn_bytes key)
{
    return event->kind == INGEST_EVENT_TOMBSTONE &&
           (!event->key.payload ||
            (stream->follows_delete &&
             tarn_bytes_equal(key, tarn_builder_bytes(&stream->deleted_key))));
}

/* If the insert is quarantined, the delete still counts. */
static tarn_status apply_new_key(ingest_decoder *self, ingest_stream *stream,
                                 const ingest_message *message, const ingest_json_node *deleted,
                                 tarn_error *err)
{
    TARN_TRY(begin(self, message, err));
    tarn_status status = apply(self, stream, &self->event, deleted, err);
    TARN_TRY(conclude(self, message, status, err));
    stream->is_holding = status != TARN_OK;
    return ingest_stream_settle(self, stream, err);
}

static tarn_status take_event(ingest_decoder *self, ingest_stream *stream,
                              const ingest_message *message, tarn_error *err)
{
    const ingest_event *event = &self->event;
    const ingest_json_node *deleted = NULL;

    stream->time_us = event->time_us;
    stream->follows_delete = event->kind == INGEST_EVENT_DELETE;
    if (stream->is_holding)
        TARN_TRY(find_deleted(self, stream, &deleted, err));
    if (deleted)
        return apply_new_key(self, stream, message, deleted, err);
    TARN_TRY(ingest_stream_settle(self, stream, err));
    if (stream->follows_delete) {
        stream->deleted_key.len = 0;
        tarn_builder_append(&stream->deleted_key, message->key.data, message->key.len);
        TARN_TRY(tarn_builder_check(&stream->deleted_key, err));
        if (message->may_be_half) {
            stream->is_first_unsettled = !self->has_skipped;
            return hold(stream, message, err);
        }
    }
    TARN_TRY(begin(self, message, err));
    tarn_status status = event->kind == INGEST_EVENT_TOMBSTONE
                             ? apply_tombstone(self, stream, err)
                             : apply(self, stream, event, NULL, err);
    /* A job that resumed after a skipped event would not know that older ones had come. */
    stream->is_unsettled = self->has_skipped;
    return conclude(self, message, status, err);
}

static tarn_status decode_event(ingest_decoder *self, ingest_stream *stream,
                                const ingest_message *message, tarn_error *err)
{
    const ingest_event *event = &self->event;
    tarn_error fault;
    tarn_status status =
        ingest_event_read(&self->event, &self->schemas, message->key, message->value, &fault);
    if (message->may_be_cut && (status != TARN_OK || message->value.len == 0))
        return tarn_fail(err, TARN_INVALID,
                         "%s, line %" PRId64 " has no end, so it may still be being written: %s",
                         message->source, message->number,
                         status != TARN_OK ? fault.message : "nothing follows its key");
    if (status != TARN_OK) {
        TARN_TRY(ingest_stream_settle(self, stream, err));
        TARN_TRY(begin(self, message, err));
        return conclude(self, message, tarn_error_copy(err, &fault), err);
    }
    if (event->kind == INGEST_EVENT_NONE || is_idle_tombstone(event, stream, message->key))
        return TARN_OK;
    return take_event(self, stream, message, err);
}

/* A key that is not an object is the value of the table's one key column, in JSON or bare. */
static tarn_status read_plain_key(ingest_decoder *self, tarn_bytes key, ingest_json_node nodes[2],
                                  const ingest_json_node **out, tarn_error *err)
{
    ingest_json *json = &self->event.key.json;
    bool is_json = ingest_json_parse(json, key, (tarn_bytes){0}, NULL) == TARN_OK;
    const char *column = ingest_table_sole_key(self->blamed->plan.table);

    *out = is_json ? json->root : NULL;
    if (is_json && json->root->kind == INGEST_JSON_OBJECT)
        return TARN_OK;
    if (!column && ingest_table_has_key(self->blamed->plan.table))
        return tarn_fail(err, TARN_INVALID,
                         "the tombstone's key '%.*s' is not an object with the table's key columns",
                         INGEST_QUOTED(key));
    self->text.len = 0;
    ingest_json_quote(key, &self->text);
    nodes[0] = (ingest_json_node){.size = 2, .kind = INGEST_JSON_OBJECT};
    nodes[1] = is_json && json->root->size == 1
                   ? *json->root
                   : (ingest_json_node){
                         .text = key, tarn_builder_bytes(&self->text), 1, INGEST_JSON_STRING};
    nodes[1].key = tarn_bytes_of(column ? column : "");
    *out = nodes;
    return tarn_builder_check(&self->text, err);
}

static tarn_status apply_plain(ingest_decoder *self, ingest_stream *stream,
                               const ingest_message *message, tarn_error *err)
{
    ingest_json *json = &self->event.value.json;
    const ingest_json_node *key = NULL;
    ingest_json_node nodes[2];

    if (!stream->route)
        TARN_TRY(ingest_router_find(&self->router, tarn_bytes_of(""), tarn_bytes_of(stream->topic),
                                    &stream->route, err));
    self->blamed = stream->route;
    if (message->value.len == 0 && message->key.len == 0)
        return tarn_fail(err, TARN_INVALID, "the message has neither a key nor a value");
    if (message->value.len == 0) {
        TARN_TRY(read_plain_key(self, message->key, nodes, &key, err));
        return delete_key(self, key, NULL, err);
    }
    TARN_TRY(ingest_json_parse(json, message->value, (tarn_bytes){0}, err));
    if (json->root->kind != INGEST_JSON_OBJECT)
        return tarn_fail(err, TARN_INVALID, "expected a JSON object, but found %.*s",
                         INGEST_QUOTED(message->value));
    return ingest_router_send(&self->router, stream->route,
                              &(ingest_edit){INGEST_INSERT, .after = json->root}, err);
}

tarn_status ingest_decode(ingest_decoder *decoder, ingest_stream *stream,
                          const ingest_message *message, tarn_error *err)
{
    if (decoder->options.is_plain) {
        TARN_TRY(begin(decoder, message, err));
        return conclude(decoder, message, apply_plain(decoder, stream, message, err), err);
    }
    stream->is_first_unsettled = false;
    ingest_schemas_trim(&decoder->schemas);
    TARN_TRY(decode_event(decoder, stream, message, err));
    stream->has_begun = true;
    return TARN_OK;
}
