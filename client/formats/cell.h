/* One value of any type as text. */
#ifndef TARN_FORMATS_CELL_H
#define TARN_FORMATS_CELL_H

#include "client/arrow/column.h"

/* A row that is not null, as tarn_value_format() spells it or, if it is nested, as JSON. */
void tarn_cell_text(const tarn_column *column, size_t row, tarn_builder *out);
/* On one line. What JSON has no value for, such as a date or NaN, is a string. */
void tarn_cell_json(const tarn_column *column, size_t row, tarn_builder *out);

/*
 * Appends text with whatever a terminal would act on written as an escape. Line feeds and tabs
 * stay if `keep_layout` is set.
 */
void tarn_cell_defuse(tarn_bytes text, bool keep_layout, tarn_builder *out);

#endif
