/* A Commit, Rollback or AlterTable call on its way to an outcome. It lives in the call's arena. */
#ifndef TARN_COMMIT_PROPOSAL_H
#define TARN_COMMIT_PROPOSAL_H

#include "server/commit/lanes.h"
#include "server/commit/manifest.h"

typedef struct {
    tarn_ticket ticket; /* first, so that a ticket leads to its proposal */
    const Tarn__V1__Manifest *manifest;
    const Tarn__V1__RollbackRequest
        *rollback;     /* with it, the one change is filled in when locked */
    bool brings_files; /* that no Prepare recorded */
    /* A part that was never prepared, "" for the manifest, or NULL. With it there are no changes.
     */
    const char *missing_part;
    size_t change_count;
    const tarn_change *changes;
} tarn_proposal;

static inline tarn_proposal *tarn_turn_proposal(const tarn_turn *turn, size_t index)
{
    return (tarn_proposal *)turn->tickets[index];
}

#endif
