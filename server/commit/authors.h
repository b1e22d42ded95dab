/* Keeps users from joining, taking or repeating each other's commits (A6). */
#ifndef TARN_COMMIT_AUTHORS_H
#define TARN_COMMIT_AUTHORS_H

#include "server/commit/lanes.h"

/*
 * Queues what fails the round if a ticket's commit is another user's, so that each then tries
 * alone (P4). It goes before the turn's writes. Returns how many statements that took. A round
 * that does not read outcomes fails on one anyway, whoever's it is.
 */
size_t tarn_authors_queue_check(const tarn_turn *turn, bool reads_outcomes);

#endif
