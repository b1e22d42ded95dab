/*
 * Decodes what a source sends: the frames of a replication stream, version 1 of pgoutput inside
 * them, and the lines of COPY. No I/O. What comes out points into the input and the decoder.
 */
#ifndef TARN_MIRROR_PGOUTPUT_H
#define TARN_MIRROR_PGOUTPUT_H

#include "common/base/bytes.h"

#define PGOUTPUT_MAX_COLUMNS 1664                  /* PostgreSQL's own limit on a tuple */
#define PGOUTPUT_EPOCH_US INT64_C(946684800000000) /* 2000-01-01, from 1970 */

typedef enum {
    PGOUTPUT_NULL,
    PGOUTPUT_UNCHANGED, /* a TOASTed value that an update did not touch */
    PGOUTPUT_TEXT,
} pgoutput_presence;

typedef struct {
    pgoutput_presence presence;
    tarn_bytes text;
} pgoutput_cell;

typedef struct {
    const pgoutput_cell *cells; /* NULL: the message has no such tuple */
    size_t count;
} pgoutput_tuple;

typedef struct {
    const char *name;
    bool in_identity;
} pgoutput_column;

typedef enum {
    PGOUTPUT_KEEPALIVE,
    PGOUTPUT_BEGIN,
    PGOUTPUT_COMMIT,
    PGOUTPUT_RELATION,
    PGOUTPUT_INSERT,
    PGOUTPUT_UPDATE,
    PGOUTPUT_DELETE,
    PGOUTPUT_TRUNCATE,
    PGOUTPUT_REMARK, /* the name of a type or of an origin, which changes no row */
} pgoutput_kind;

typedef struct {
    pgoutput_kind kind;
    /* Of a keepalive, a begin or a commit: all that committed before this has been sent. */
    uint64_t position;
    int64_t sent_us; /* by the source's clock, from 1970 */
    bool wants_reply;
    uint32_t xid;    /* of a begin */
    int64_t time_us; /* of a commit, from 1970 */

    uint32_t relation;
    pgoutput_tuple old_row;
    pgoutput_tuple new_row;

    char identity; /* a relation's, as in pg_class.relreplident */
    const pgoutput_column *columns;
    size_t count; /* of those, or of the tables that are truncated */
    tarn_bytes truncated;
} pgoutput_message;

typedef struct {
    pgoutput_cell old_cells[PGOUTPUT_MAX_COLUMNS];
    pgoutput_cell new_cells[PGOUTPUT_MAX_COLUMNS];
    pgoutput_column columns[PGOUTPUT_MAX_COLUMNS];
} pgoutput_decoder;

TARN_CHECKED tarn_status pgoutput_decode(pgoutput_decoder *decoder, tarn_bytes frame,
                                         pgoutput_message *out, tarn_error *err);
uint32_t pgoutput_truncated(const pgoutput_message *message, size_t index);

/* One row of COPY's text format, with its line break. Escapes are undone in place. */
TARN_CHECKED tarn_status pgoutput_decode_copy(pgoutput_decoder *decoder, uint8_t *line, size_t len,
                                              pgoutput_tuple *out, tarn_error *err);

typedef struct {
    char text[18];
} pgoutput_position_text;

/* Such as "16/B374D848". */
pgoutput_position_text pgoutput_position_format(uint64_t position);
/* 0 if it is not one. */
uint64_t pgoutput_position_parse(const char *text);

#endif
