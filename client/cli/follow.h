/* --follow: one endless stream of rows, made of one pull after another. */
#ifndef TARN_CLI_FOLLOW_H
#define TARN_CLI_FOLLOW_H

#include "client/cli/command.h"

typedef struct cli_following cli_following;

struct cli_following {
    cli_call *call;
    const char *column; /* an integer that rises from row to row */
    /* Waits a while for rows above `after`, and may give none. */
    tarn_status (*pull)(const cli_following *following, int64_t after, struct ArrowArrayStream *out,
                        tarn_error *err);
    const void *context;
};

/* Takes `first`, which has rows above `after`. Prints those and all later ones, until it fails. */
TARN_CHECKED tarn_status cli_follow(const cli_following *following, int64_t after,
                                    struct ArrowArrayStream *first, tarn_error *err);

#endif
