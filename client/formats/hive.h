/* How Hive, Spark and others lay out a folder: `region=eu/day=2027-01-02/part-0.parquet`. */
#ifndef TARN_FORMATS_HIVE_H
#define TARN_FORMATS_HIVE_H

#include "common/types/value.h"

/* In all of these a path is below the folder that the user gave, and ends with a file's name. */

/* Whether it is a marker, a checksum or unfinished work, or lies in a folder of those. */
bool tarn_hive_is_hidden(const char *path);

/*
 * "Delta Lake", "Iceberg" and so on if the file shows that its folder is such a table, whose rows
 * are not simply those of its files. Otherwise NULL.
 */
const char *tarn_hive_table_format(const char *path);

/* Each %XX as its byte, with a NUL at the end. The data is NULL if memory ran out. */
tarn_bytes tarn_hive_unescape(tarn_arena *arena, tarn_bytes text);

typedef struct {
    const char *name;
    tarn_bytes value; /* NULL data: a null */
} tarn_hive_pair;

/* The folders that are `name=value`, outermost first and unescaped. */
TARN_CHECKED tarn_status tarn_hive_split(tarn_arena *arena, const char *path,
                                         tarn_hive_pair **pairs, size_t *count, tarn_error *err);

/* What the values of one name could be. Start from {0}. */
typedef struct {
    bool any;
    unsigned ruled_out;
} tarn_hive_guess;

void tarn_hive_guess_add(tarn_hive_guess *guess, tarn_bytes value);
/* int64, date or bool if every value is spelled as Tarn would spell it, and otherwise string. */
const tarn_type *tarn_hive_guess_type(const tarn_hive_guess *guess);

/* Whether it is null, empty or NULL: what some writer or other puts for a null. */
bool tarn_hive_may_be_null(tarn_bytes value);
/* Those three are null in any type but text and binary. The result may borrow the value. */
TARN_CHECKED tarn_status tarn_hive_parse(tarn_arena *arena, const tarn_type *type, tarn_bytes value,
                                         tarn_value *out, tarn_error *err);

#endif
