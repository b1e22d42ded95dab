/* Types as people write them: `id int64 not null, tags list<string>, price decimal(9,2)`. */
#ifndef TARN_TYPES_TYPE_TEXT_H
#define TARN_TYPES_TYPE_TEXT_H

#include "common/types/type.h"

TARN_CHECKED tarn_status tarn_type_parse(tarn_arena *arena, const char *text, tarn_type *out,
                                         tarn_error *err);
TARN_CHECKED tarn_status tarn_schema_parse(tarn_arena *arena, const char *text, tarn_schema *out,
                                           tarn_error *err);

/* Reads a type from the start of *text, and moves *text past it. */
TARN_CHECKED tarn_status tarn_type_parse_prefix(tarn_arena *arena, const char **text,
                                                tarn_type *out, tarn_error *err);

/* The canonical spelling, which parses back to an equal type with the same layouts. */
void tarn_type_format(const tarn_type *type, tarn_builder *out);

/* What tarn_schema_parse() reads. */
void tarn_schema_format(const tarn_schema *schema, tarn_builder *out);

/* A type's spelling, cut to fit, for messages: printf("%s", tarn_type_name(type).text). */
typedef struct {
    char text[128];
} tarn_short_text;

tarn_short_text tarn_type_name(const tarn_type *type);
/* Frees the builder, and returns what it held, cut between characters to fit. */
tarn_short_text tarn_short_text_take(tarn_builder *builder);

#endif
