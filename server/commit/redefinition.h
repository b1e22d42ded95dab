/* How a change stands to its table's definition: whether it may land under it, and what it becomes.
 */
#ifndef TARN_COMMIT_REDEFINITION_H
#define TARN_COMMIT_REDEFINITION_H

#include "server/catalog/table_row.h"
#include "server/commit/rules.h"

static inline bool tarn_change_redefines(const Tarn__V1__Change *change)
{
    return change->n_drafts + change->n_alterations > 0;
}

/* R9: TARN_CONFLICT if the writer's knowledge of the table is too old. */
TARN_CHECKED tarn_status tarn_redefinition_check_writer(const tarn_table_row *table,
                                                        const Tarn__V1__Change *change,
                                                        const tarn_intent *intent, tarn_error *err);
/* R10: whether the rows of the target are known to satisfy the table's constraints. */
TARN_CHECKED tarn_status tarn_redefinition_check_rollback(const tarn_table_row *table,
                                                          int64_t target, const tarn_intent *intent,
                                                          tarn_error *err);

/* Lives in an arena. */
typedef struct {
    tarn_definition definition;
    int32_t last_field_id;
    const char *story;
    size_t taken_count;
    int32_t *taken_ids; /* those that were drafted, and now have their field */
} tarn_redefinition;

/* R11. `drafted` is from tarn_drafts_queue(). *out is NULL if nothing changes. */
TARN_CHECKED tarn_status tarn_redefinition_decide(tarn_arena *arena, const tarn_table_row *table,
                                                  const tarn_pg_rows *drafted,
                                                  const Tarn__V1__Change *change, int64_t version,
                                                  const tarn_redefinition **out, tarn_error *err);

/* Records it as `version`'s, and raises the table's revision by one. */
TARN_CHECKED tarn_status tarn_redefinition_queue(const tarn_redefinition *self,
                                                 tarn_pg_session *session, int64_t table_id,
                                                 int64_t version, tarn_error *err);

#endif
