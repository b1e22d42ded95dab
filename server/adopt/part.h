/* One call of an adoption, checked and spelled for PostgreSQL. No I/O. */
#ifndef TARN_ADOPT_PART_H
#define TARN_ADOPT_PART_H

#include "common/wire/definition.h"
#include "server/pg/value.h"

/* In the order of adoption_part's columns. */
enum {
    TARN_ADOPT_KEYS,
    TARN_ADOPT_PARTITIONS,
    TARN_ADOPT_ROWS,
    TARN_ADOPT_SIZES,
    TARN_ADOPT_FINGERPRINTS,
    TARN_ADOPT_BOUNDS,
    TARN_ADOPT_NEW_PARTITIONS,
    TARN_ADOPT_DESCRIPTIONS,
    TARN_ADOPT_ARRAY_COUNT
};

typedef struct {
    tarn_bytes adoption; /* packed */
    tarn_bytes subject;  /* the same for every part of one adoption */
    tarn_pg_array arrays[TARN_ADOPT_ARRAY_COUNT];
} tarn_adoption_part;

/* Only the one spelling of a place will do, since nesting is judged by the text (G3). */
TARN_CHECKED tarn_status tarn_adoption_check_location(const char *location, tarn_error *err);

/* The request has a table. Free the part whatever the outcome. */
TARN_CHECKED tarn_status tarn_adoption_part_read(tarn_arena *arena,
                                                 const Tarn__V1__AdoptTableRequest *request,
                                                 tarn_adoption_part *out, tarn_error *err);
void tarn_adoption_part_free(tarn_adoption_part *part);

#endif
