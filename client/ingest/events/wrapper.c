#include "client/ingest/events/wrapper.h"

#include <stdlib.h>

#define SCHEMAS_MAX_BYTES (64 * TARN_MIB)

void ingest_schemas_trim(ingest_schemas *schemas)
{
    if (schemas->bytes <= SCHEMAS_MAX_BYTES)
        return;
    ingest_index_free(&schemas->index, free);
    schemas->bytes = 0;
    schemas->recent[0] = schemas->recent[1] = NULL;
}

void ingest_schemas_free(ingest_schemas *schemas)
{
    ingest_index_free(&schemas->index, free);
    ingest_json_free(&schemas->json);
}

tarn_status ingest_schemas_parse(ingest_schemas *schemas, const ingest_schema *schema,
                                 const ingest_json_node **out, tarn_error *err)
{
    TARN_TRY(ingest_json_parse(&schemas->json, schema->text, (tarn_bytes){0}, err));
    *out = schemas->json.root;
    return TARN_OK;
}

static tarn_status intern(ingest_schemas *schemas, tarn_bytes text, const ingest_schema **out,
                          tarn_error *err)
{
    if ((*out = ingest_index_find(&schemas->index, text)))
        return TARN_OK;

    ingest_schema *schema = malloc(sizeof *schema + text.len);
    if (!schema)
        return tarn_fail_no_memory(err);
    *schema =
        (ingest_schema){{memcpy(schema + 1, text.data, text.len), text.len}, ++schemas->last_id};
    tarn_status status = ingest_index_add(&schemas->index, schema, err);
    if (status != TARN_OK) {
        free(schema);
        return status;
    }
    schemas->bytes += sizeof *schema + text.len;
    *out = schema;
    return TARN_OK;
}

/* A known schema that the text begins with. Two are kept at hand, as keys and values take turns. */
static const ingest_schema *recognize(ingest_schemas *schemas, tarn_bytes text)
{
    static const char ending[] = "\"payload\":";

    for (size_t i = 0; i < TARN_COUNT(schemas->recent); i++) {
        const ingest_schema *recent = schemas->recent[i];
        if (recent && recent->text.len <= text.len &&
            memcmp(recent->text.data, text.data, recent->text.len) == 0)
            return recent;
    }
    const uint8_t *end = memmem(text.data, text.len, ending, strlen(ending));
    end = end ? memrchr(text.data, '}', (size_t)(end - text.data)) : NULL;
    const ingest_schema *found =
        end ? ingest_index_find(&schemas->index,
                                (tarn_bytes){text.data, (size_t)(end + 1 - text.data)})
            : NULL;
    if (found) {
        schemas->recent[1] = schemas->recent[0];
        schemas->recent[0] = found;
    }
    return found;
}

/* What follows {"schema": at the start, or nothing. */
static tarn_bytes after_opening(tarn_bytes text)
{
    static const char opening[] = "{\"schema\":";
    size_t len = strlen(opening);

    if (text.len <= len || memcmp(text.data, opening, len) != 0)
        return (tarn_bytes){0};
    len += text.data[len] == ' ';
    return (tarn_bytes){text.data + len, text.len - len};
}

tarn_status ingest_wrapper_read(ingest_wrapper *wrapper, ingest_schemas *schemas, tarn_bytes text,
                                tarn_error *err)
{
    tarn_bytes rest = after_opening(text);
    const ingest_schema *known = rest.len > 0 ? recognize(schemas, rest) : NULL;

    wrapper->payload = NULL;
    wrapper->schema = NULL;
    if (text.len == 0)
        return TARN_OK;
    TARN_TRY(ingest_json_parse(&wrapper->json, text,
                               known ? (tarn_bytes){rest.data, known->text.len} : (tarn_bytes){0},
                               err));

    const ingest_json_node *root = wrapper->json.root;
    const ingest_json_node *first =
        root->kind == INGEST_JSON_OBJECT && root->size > 1 ? root + 1 : NULL;
    const ingest_json_node *second =
        first && first->size + 1 < root->size ? first + first->size : NULL;
    const ingest_json_node *schema =
        first && ingest_json_spells(first->key, "schema") ? first : second;
    const ingest_json_node *payload = schema == first ? second : first;
    if (!second || 1 + first->size + second->size < root->size ||
        !ingest_json_spells(schema->key, "schema") ||
        !ingest_json_spells(payload->key, "payload") ||
        (schema->kind != INGEST_JSON_OBJECT && schema->kind != INGEST_JSON_NULL)) {
        wrapper->payload = root->kind == INGEST_JSON_NULL ? NULL : root;
        return TARN_OK;
    }
    wrapper->payload = payload->kind == INGEST_JSON_NULL ? NULL : payload;
    wrapper->schema = known;
    return known || schema->kind == INGEST_JSON_NULL
               ? TARN_OK
               : intern(schemas, schema->spelling, &wrapper->schema, err);
}
