/* SQL expressions, parsed and bound to a schema. They live in an arena and never change. */
#ifndef TARN_EXPR_EXPR_H
#define TARN_EXPR_EXPR_H

#include "common/types/value.h"

#define TARN_EXPR_MAX_BYTES (16 * TARN_MIB)
#define TARN_EXPR_MAX_DEPTH 200
#define TARN_EXPR_MAX_TERMS 1000000 /* a list of constants counts as one */
#define TARN_EXPR_MAX_ARGUMENTS 100

typedef struct tarn_expr tarn_expr;

/* Parses a condition and binds it. The schema must outlive it. Errors point at the place. */
TARN_CHECKED tarn_status tarn_expr_compile_filter(tarn_arena *arena, const tarn_schema *schema,
                                                  const char *text, const tarn_expr **out,
                                                  tarn_error *err);

/* The same for a value to be assigned to a column of `type`, which must outlive it too. */
TARN_CHECKED tarn_status tarn_expr_compile_value(tarn_arena *arena, const tarn_schema *schema,
                                                 const char *text, const tarn_type *type,
                                                 const tarn_expr **out, tarn_error *err);

typedef void (*tarn_name_visitor)(void *context, tarn_bytes spelling, const tarn_field *field);
/* Checks a condition, and shows each name of a column or a field in it, from left to right. */
TARN_CHECKED tarn_status tarn_expr_visit_names(const tarn_schema *schema, const char *text,
                                               tarn_name_visitor visit, void *context,
                                               tarn_error *err);

/* Sets used[i] for each column i of the schema that the expression reads. */
void tarn_expr_mark_columns(const tarn_expr *expr, bool *used);

/*
 * A filter that reads only the columns with allowed[i] set and passes every row that `filter`
 * passes. *out is NULL if nothing can be said, and `filter` itself if it reads no other column.
 */
TARN_CHECKED tarn_status tarn_expr_restrict(tarn_arena *arena, const tarn_expr *filter,
                                            const bool *allowed, const tarn_expr **out,
                                            tarn_error *err);

#endif
