/* PostgreSQL's types as Tarn's, and its text as their values. */
#ifndef TARN_MIRROR_TYPES_H
#define TARN_MIRROR_TYPES_H

#include "client/include/tarn.h"
#include "common/base/bytes.h"

typedef struct {
    uint32_t base;     /* the source's type, beneath any domains and an array */
    uint8_t precision; /* of a numeric that fits a decimal, or else 0 */
    uint8_t scale;
    bool is_array;
    bool as_text; /* held as PostgreSQL prints it, whatever the rest says */
} mirror_type;

typedef struct {
    char text[40];
} mirror_type_name;

/* `modifier` is as in pg_attribute.atttypmod. A key cannot be a float or a list, so is text. */
mirror_type mirror_type_of(uint32_t base, int32_t modifier, bool is_array, bool is_key);
/* Such as "list<decimal(9,2)>". */
mirror_type_name mirror_type_in_lake(const mirror_type *type);
/* Whether a column of the lake can go from one to the other, as it is or by widening. */
bool mirror_type_fits(const mirror_type *from, const mirror_type *to);

/*
 * Sets a cell from the text of a session with the settings of connection.c. TARN_INVALID if the
 * column cannot hold that value exactly.
 */
TARN_CHECKED tarn_status mirror_type_set(const mirror_type *type, tarn_bytes text,
                                         tarn_builder *scratch, tarn_rows *rows, size_t column,
                                         tarn_error *err);

#endif
