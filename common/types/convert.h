/* One value of a flat type as a value of another. */
#ifndef TARN_TYPES_CONVERT_H
#define TARN_TYPES_CONVERT_H

#include "common/types/value.h"

typedef enum {
    TARN_CONVERT_EXACT, /* only a float may be rounded, and only to a narrower float */
    TARN_CONVERT_ROUND, /* SQL's CAST: numbers round half away from zero, and times round down */
} tarn_conversion;

/* Whether both hold one sort of thing, so that a conversion need not be asked for. */
bool tarn_convert_is_implicit(const tarn_type *from, const tarn_type *to);
/* Whether CAST may ask for it. */
bool tarn_convert_is_explicit(const tarn_type *from, const tarn_type *to);

/*
 * For a value that is not null. The result's bytes are the value's own or are in `room`, which
 * must be empty. TARN_INVALID quotes the value.
 */
TARN_CHECKED tarn_status tarn_convert(const tarn_type *from, const tarn_value *value,
                                      const tarn_type *to, tarn_conversion conversion,
                                      tarn_builder *room, tarn_value *out, tarn_error *err);

/* How many steps of an integer-like type make 1, or a day. Of two such, one divides the other. */
tarn_int128 tarn_convert_steps(const tarn_type *type);

typedef struct {
    tarn_int128 floor; /* these two stop at about 10^38 on either side; NaN is at the top */
    tarn_int128 nearest;
    bool is_exact;
} tarn_scaled;

/*
 * A number, the text of a numeral, or a time in the steps of the integer-like type `to`, whatever
 * that type's range. A float with a fraction stands for its shortest spelling.
 */
tarn_scaled tarn_convert_scale(const tarn_type *from, const tarn_value *value, const tarn_type *to);

#endif
