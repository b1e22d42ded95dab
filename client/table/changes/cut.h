/* Cuts a range of versions into pieces that can be read apart. In order, they give its changes. */
#ifndef TARN_TABLE_CHANGES_CUT_H
#define TARN_TABLE_CHANGES_CUT_H

#include "client/table/changes/changelog.h"

/* The pieces have every file that they need. The plan is left with the commits' own. */
TARN_CHECKED tarn_status tarn_changelog_cut(tarn_arena *arena, const tarn_changelog *log,
                                            tarn_plan *plan, tarn_pieces *out, tarn_error *err);

#endif
