/* A Parquet file's schema as Tarn types, with the levels that say how its leaves nest. */
#ifndef TARN_PARQUET_READ_SCHEMA_H
#define TARN_PARQUET_READ_SCHEMA_H

#include "client/parquet/format.h"
#include "common/types/type.h"

/* Bytes that a decimal's FIXED_LEN_BYTE_ARRAY may have, sign padding included. */
#define TARN_PARQUET_MAX_DECIMAL_BYTES 256

/* Mirrors one type of the schema. */
typedef struct tarn_parquet_node {
    const tarn_field *field;
    const struct tarn_parquet_node *parent; /* NULL for a column */
    struct tarn_parquet_node *children;
    /*
     * An entry of a leaf below starts a row of this node if its repetition level is at most
     * repeat_level and its definition level at least row_level. From valid_level, it is not null.
     */
    uint8_t repeat_level;
    uint8_t row_level;
    uint8_t valid_level;
    size_t first_leaf;
    size_t leaf_count;
    /* Of a leaf. */
    tarn_parquet_physical physical;
    size_t physical_width; /* 1 for a boolean, and a view's size for a byte array */
    bool is_unordered;     /* its statistics follow no order that Tarn knows */
} tarn_parquet_node;

typedef struct {
    tarn_schema schema;
    tarn_parquet_node *columns;
    size_t leaf_count;
    const tarn_parquet_node **leaves;
} tarn_parquet_tree;

TARN_CHECKED tarn_status tarn_parquet_tree_build(tarn_arena *arena,
                                                 const tarn_parquet_element *elements, size_t count,
                                                 tarn_parquet_tree *out, tarn_error *err);

/* Puts the file's name and the node's dotted path in front of the message. */
void tarn_parquet_blame(tarn_error *err, const char *file, const tarn_parquet_node *node);

#endif
