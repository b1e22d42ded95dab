/* Numbers from Arrow's IPC format, in which a file's ARROW:schema metadata is written. */
#ifndef TARN_PARQUET_ARROW_IPC_H
#define TARN_PARQUET_ARROW_IPC_H

#define ARROW_CONTINUATION_MARK 0xffffffffU

/* Members of the Type union in Arrow's Schema.fbs. */
enum {
    ARROW_NULL = 1,
    ARROW_INT = 2,
    ARROW_FLOAT = 3,
    ARROW_BINARY = 4,
    ARROW_STRING = 5,
    ARROW_BOOL = 6,
    ARROW_DECIMAL = 7,
    ARROW_DATE = 8,
    ARROW_TIME = 9,
    ARROW_TIMESTAMP = 10,
    ARROW_LIST = 12,
    ARROW_STRUCT = 13,
    ARROW_FIXED_BINARY = 15,
    ARROW_FIXED_LIST = 16,
    ARROW_MAP = 17,
    ARROW_DURATION = 18,
    ARROW_LARGE_BINARY = 19,
    ARROW_LARGE_STRING = 20,
    ARROW_LARGE_LIST = 21,
    ARROW_BINARY_VIEW = 23,
    ARROW_STRING_VIEW = 24,
    ARROW_LARGE_LIST_VIEW = 26,
};

/* Slots of the Field table. */
enum {
    ARROW_FIELD_NAME,
    ARROW_FIELD_NULLABLE,
    ARROW_FIELD_TYPE_TAG,
    ARROW_FIELD_TYPE,
    ARROW_FIELD_DICTIONARY,
    ARROW_FIELD_CHILDREN,
    ARROW_FIELD_METADATA,
    ARROW_FIELD_SLOTS
};

#endif
