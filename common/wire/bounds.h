/* A file's column bounds: as messages on the wire, and packed into one value in the catalog. */
#ifndef TARN_WIRE_BOUNDS_H
#define TARN_WIRE_BOUNDS_H

#include "common/types/order.h"
#include "tarn/v1/catalog.pb-c.h"

/* The daemon refuses a longer bound, on a column or on the whole key. */
#define TARN_BOUND_MAX_BYTES 256
/* Packing leaves out the columns that would start past this, so wide tables plan quickly too. */
#define TARN_PACKED_BOUNDS_BYTES (16 * TARN_KIB)

/* Initializes *out, which borrows the bounds' bytes. */
void tarn_wire_bounds_encode(int32_t field_id, const tarn_type *type, const tarn_bounds *bounds,
                             Tarn__V1__ColumnBounds *out);

/*
 * For each column: its id as a varint, a byte of flags, its encoding as a varint unless that is 0,
 * then each bound that it has, after its length as a varint.
 */
void tarn_wire_bounds_pack(Tarn__V1__ColumnBounds *const *columns, size_t count, tarn_builder *out);

/* Reads the next packed column, borrowing its bytes. False at the end, or on damage. */
bool tarn_wire_bounds_next(tarn_cursor *packed, int32_t *field_id, tarn_bounds *out);
/* What they say of a field, as the type that it has now. It borrows their bytes. */
tarn_bounds tarn_wire_bounds_find(tarn_bytes packed, const tarn_field *field);

#endif
