/* Cuts a plan's files into pieces that can be read apart. In order, they give the table's rows. */
#ifndef TARN_TABLE_SCAN_PIECES_H
#define TARN_TABLE_SCAN_PIECES_H

#include "client/table/scan/plan.h"

/* What a piece gives. All but the first are parts of a changelog. */
typedef enum {
    TARN_PIECE_ROWS,
    TARN_PIECE_INSERTS, /* its rows, each of the version that added its file */
    TARN_PIECE_WRITES,  /* the same as they are stored, deletes included */
    TARN_PIECE_DELETES, /* its rows */
    /* These three are read whole, and their files are all that the versions need. */
    TARN_PIECE_BUCKET,
    TARN_PIECE_SPAN,
    TARN_PIECE_NET,
} tarn_piece_kind;

typedef struct {
    tarn_piece_kind kind;
    int64_t since; /* the versions that it covers: after this one, up to the next */
    int64_t until;
} tarn_piece_change;

/*
 * Share `index` of `count` of some files. If they are merged, it is a range of their keys.
 * Otherwise no two of them hold the same key, and it is a range of rows of each in turn.
 */
typedef struct {
    tarn_planned_file **files; /* if they are merged, oldest first */
    size_t file_count;
    bool is_merged;
    uint32_t index;
    uint32_t count;
    uint64_t bytes; /* about how much of the files it reads */
    tarn_piece_change change;
} tarn_piece;

typedef struct {
    tarn_piece *items;
    size_t count;
} tarn_pieces;

#define TARN_PIECES_UNDIVIDED UINT64_MAX
#define TARN_PIECES_MAX_SHARES 65536

/* Aims at pieces of piece_bytes as stored, where cutting that finely wastes little. */
TARN_CHECKED tarn_status tarn_pieces_cut(tarn_arena *arena, const tarn_table_state *table,
                                         tarn_planned_file *const *files, size_t count,
                                         uint64_t piece_bytes, tarn_pieces *out, tarn_error *err);

/* The same, whatever is wasted, for a caller that was asked for that size. */
TARN_CHECKED tarn_status tarn_pieces_cut_finely(tarn_arena *arena, const tarn_plan *plan,
                                                uint64_t piece_bytes, tarn_pieces *out,
                                                tarn_error *err);

/* Its even share of the rows in its files. */
uint64_t tarn_piece_rows(const tarn_piece *piece);

uint64_t tarn_files_bytes(tarn_planned_file *const *files, size_t count);
uint64_t tarn_files_rows(tarn_planned_file *const *files, size_t count);

/* Whether every key of `low` is known to be below every key of `high`. */
bool tarn_file_precedes(const tarn_planned_file *low, const tarn_planned_file *high);

/* Writes a file's place in the list for each, by least key. */
void tarn_files_order_by_key(tarn_planned_file *const *files, size_t count, size_t *places);

#endif
