/*
 * A table's constraints, bound to its schema. They live in an arena, and are thread-safe.
 *
 * An upsert does not see the row that it merges with. It knows only that the key is new, or that
 * the row there satisfies every constraint. So it is checked as if its key were new, and each part
 * of a condition (between its outermost ANDs) must get all of its values from one of the two rows.
 */
#ifndef TARN_TABLE_WRITE_CHECKS_H
#define TARN_TABLE_WRITE_CHECKS_H

#include "client/table/table.h"
#include "client/table/write/referee.h"
#include "common/expr/expr.h"

typedef struct {
    const tarn_definition *definition;
    const tarn_constraint *constraint;
    const tarn_expr *condition;
    bool *reads; /* for each of the table's columns */
    /* The parts that read several columns besides the key, and so tie them together. */
    struct tarn_tie *ties;
    size_t tie_count;
} tarn_check;

typedef struct {
    tarn_check *items;
    size_t count;
} tarn_checks;

/* TARN_INVALID if merging rows that satisfy it could give one that does not. Borrows both. */
TARN_CHECKED tarn_status tarn_check_bind(tarn_arena *arena, const tarn_definition *definition,
                                         const tarn_constraint *constraint, tarn_check *out,
                                         tarn_error *err);
/* All but those that a column's `nullable` already states. */
TARN_CHECKED tarn_status tarn_checks_bind(tarn_arena *arena, const tarn_definition *definition,
                                          tarn_checks *out, tarn_error *err);

/* Refuses each row of a stored batch that, after a merge if `are_puts`, might break one. */
TARN_CHECKED tarn_status tarn_checks_enforce(const tarn_checks *checks, const tarn_batch *rows,
                                             bool are_puts, tarn_referee *referee, tarn_error *err);

/* Why a row cannot leave a column NULL, or leave it out. */
void tarn_checks_explain_lack(const tarn_definition *definition, size_t column, bool is_absent,
                              tarn_error *reason);

#endif
