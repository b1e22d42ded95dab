/* The format strings and extension names by which the Arrow C data interface spells types. */
#ifndef TARN_ARROW_FORMAT_H
#define TARN_ARROW_FORMAT_H

#include "client/include/tarn_arrow.h"
#include "common/types/type.h"

#define TARN_DATE64_PER_DAY 86400000

/* The buffers that an Arrow array has. */
typedef enum {
    TARN_ARROW_NULL,
    TARN_ARROW_BITS,
    TARN_ARROW_FIXED,
    TARN_ARROW_BYTES,
    TARN_ARROW_VIEWS,
    TARN_ARROW_LIST,
    TARN_ARROW_LIST_VIEW,
    TARN_ARROW_FIXED_LIST,
    TARN_ARROW_STRUCT,
    TARN_ARROW_RUNS,
    TARN_ARROW_DICTIONARY,
} tarn_arrow_encoding;

typedef struct {
    tarn_type type; /* with no children; its zone points into the format string */
    tarn_arrow_encoding encoding;
    size_t width; /* of a value or an offset */
} tarn_arrow_format;

/* Reads one node, whatever its children and dictionary. An unknown extension is its storage. */
TARN_CHECKED tarn_status tarn_arrow_format_read(const struct ArrowSchema *arrow,
                                                tarn_arrow_format *out, tarn_error *err);

/* The layout that a type leaves in. */
static inline tarn_layout tarn_arrow_layout(const tarn_type *type, bool string_views)
{
    return string_views && tarn_type_is_bytes(type) ? TARN_LAYOUT_VIEW : type->layout;
}

/* Appends the format string, with its NUL. */
void tarn_arrow_format_write(const tarn_type *type, bool string_views, tarn_builder *out);
/* Appends the metadata that marks an extension type, or nothing. */
void tarn_arrow_format_write_metadata(const tarn_type *type, tarn_builder *out);

#endif
