/*
 * Takes a turn of proposals through one PostgreSQL transaction. The turn's context is the daemon's
 * tarn_known_tables, and a proposal that needs facts has its turn alone.
 */
#ifndef TARN_COMMIT_GROUP_H
#define TARN_COMMIT_GROUP_H

#include "server/commit/lanes.h"

tarn_status tarn_group_begin(tarn_turn *turn, tarn_error *err);
void tarn_group_release(tarn_turn *turn);

#endif
