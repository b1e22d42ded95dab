/* A field of a record: its type in the lake, and how its JSON spells a value. */
#ifndef TARN_INGEST_EVENTS_FIELD_H
#define TARN_INGEST_EVENTS_FIELD_H

#include "client/include/tarn.h"
#include "client/ingest/events/json.h"
#include "common/base/arena.h"

typedef enum {
    INGEST_AS_TEXT,    /* as the type's own text; an array or an object as JSON */
    INGEST_AS_JSON,    /* the same, but a string keeps its quotes */
    INGEST_AS_MOMENT,  /* a number in the type's unit, or ISO 8601 */
    INGEST_AS_BASE64,  /* bytes, or a decimal's unscaled value if the type has its scale */
    INGEST_AS_SCALED,  /* the same with `scale`, whatever the type is */
    INGEST_AS_VARYING, /* {"scale": 2, "value": BASE64} */
    INGEST_AS_EITHER,  /* a decimal, in base64 or as text, whichever it can be */
    INGEST_AS_LIST,    /* these three have children */
    INGEST_AS_MAP,
    INGEST_AS_STRUCT,
} ingest_spelling;

typedef struct ingest_field {
    tarn_bytes name; /* with a NUL after it */
    const char *type;
    ingest_spelling spelling;
    bool is_text; /* once decoded, so that it can be read as another type */
    int scale;
    size_t child_count;
    struct ingest_field *children;
} ingest_field;

/* How events with no schema spell a decimal column's strings. */
typedef enum {
    INGEST_DECIMALS_EITHER,
    INGEST_DECIMALS_BASE64,
    INGEST_DECIMALS_TEXT,
} ingest_decimals;

/* Sets the spelling of a field that has only a type to go by. */
void ingest_field_from_type(ingest_field *field, bool is_debezium, ingest_decimals decimals);

/*
 * The columns in a Kafka Connect schema, as the children of *out: that of a change event's rows,
 * or of a key.
 */
TARN_CHECKED tarn_status ingest_field_from_schema(const ingest_json_node *schema, bool is_envelope,
                                                  tarn_arena *arena, ingest_field *out,
                                                  tarn_error *err);

#endif
