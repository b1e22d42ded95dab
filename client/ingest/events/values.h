/* Puts a field's JSON value into a cell. */
#ifndef TARN_INGEST_EVENTS_VALUES_H
#define TARN_INGEST_EVENTS_VALUES_H

#include "client/ingest/events/field.h"

#define INGEST_PLACEHOLDER_FORMS 5

/* Start from {0}, which has no placeholder. */
typedef struct {
    /* Private. */
    tarn_bytes placeholders[INGEST_PLACEHOLDER_FORMS];
    tarn_arena arena;
    tarn_builder bytes;
    tarn_builder digits;
    tarn_builder json;
    tarn_rows *moments;
} ingest_values;

/* What Debezium sends for a value that the source left out. */
TARN_CHECKED tarn_status ingest_values_set_placeholder(ingest_values *self, const char *text,
                                                       tarn_error *err);
void ingest_values_free(ingest_values *self);

/* Whether it is the placeholder, in one of the forms that it takes for a field's type. */
bool ingest_values_is_unavailable(ingest_values *self, const ingest_field *field,
                                  const ingest_json_node *value);
/* The value is not null. */
TARN_CHECKED tarn_status ingest_values_store(ingest_values *self, const ingest_field *field,
                                             const ingest_json_node *value, tarn_rows *cells,
                                             size_t column, tarn_error *err);

#endif
