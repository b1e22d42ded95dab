/* Processes that the daemon starts, and that end when it does. */
#ifndef TARN_SUPERVISE_CHILD_H
#define TARN_SUPERVISE_CHILD_H

#include "common/base/error.h"

#include <stdbool.h>
#include <sys/types.h>

/* The path by which a child reaches `directory_fd`, whatever the modes of its parents. */
#define TARN_CHILD_DIRECTORY "/proc/self/fd/3"

typedef struct {
    const char *const *arguments; /* the first is the program's path; both lists end in NULL */
    const char *const *environment;
    uid_t user; /* taken on if the daemon runs as root */
    gid_t group;
    int log_fd; /* its standard output and error */
    int directory_fd;
    int orphan_signal; /* SIGTERM or SIGINT: what it receives if the daemon dies */
    /* It runs as the daemon does but at a lower priority, and needs no user, group or directory. */
    bool is_background;
} tarn_child_options;

/* The child has a process group of its own, so Ctrl-C reaches only the daemon. */
TARN_CHECKED tarn_status tarn_child_start(const tarn_child_options *options, pid_t *out,
                                          tarn_error *err);

/* True, with the wait status, if it ends within the time. */
bool tarn_child_wait(pid_t child, int64_t timeout_ms, int *wait_status);

#endif
