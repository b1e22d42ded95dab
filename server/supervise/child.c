#include "server/supervise/child.h"

#include "common/base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define DIRECTORY_FD 3
#define POLL_MS 2
/* A quarter of a contested processor: much less, and compaction would fall behind. */
#define BACKGROUND_NICENESS 5
#define EXIT_NOT_RUN 127

static bool arrange_descriptors(const tarn_child_options *options)
{
    int nothing = open("/dev/null", O_RDONLY);

    if (nothing < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
        dup2(options->log_fd, STDOUT_FILENO) < 0 || dup2(options->log_fd, STDERR_FILENO) < 0)
        return false;
    if (!options->is_background &&
        (dup2(options->directory_fd, DIRECTORY_FD) < 0 || fcntl(DIRECTORY_FD, F_SETFD, 0) != 0))
        return false;
    closefrom(options->is_background ? DIRECTORY_FD : DIRECTORY_FD + 1);
    return true;
}

static bool change_user(const tarn_child_options *options)
{
    return geteuid() != 0 ||
           (setgroups(0, NULL) == 0 && setgid(options->group) == 0 && setuid(options->user) == 0);
}

/* Linux can share processors out by session, so a session of its own would undo its niceness. */
static bool step_back(void)
{
    signal(SIGTTOU, SIG_IGN);
    errno = 0;
    return (nice(BACKGROUND_NICENESS) != -1 || errno == 0) && setpgid(0, 0) == 0;
}

static bool detach(const tarn_child_options *options)
{
    return options->is_background ? step_back()
                                  : setsid() >= 0 && chdir("/") == 0 && change_user(options);
}

/* A change of user clears the parent-death signal, so that is set last. */
static _Noreturn void become_child(const tarn_child_options *options, pid_t parent,
                                   const sigset_t *mask)
{
    signal(SIGPIPE, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    signal(SIGINT, SIG_DFL);
    if (arrange_descriptors(options) && detach(options) &&
        sigprocmask(SIG_SETMASK, mask, NULL) == 0 &&
        prctl(PR_SET_PDEATHSIG, options->orphan_signal) == 0 && getppid() == parent)
        execve(options->arguments[0], (char *const *)options->arguments,
               (char *const *)options->environment);
    perror(options->arguments[0]);
    _exit(EXIT_NOT_RUN);
}

tarn_status tarn_child_start(const tarn_child_options *options, pid_t *out, tarn_error *err)
{
    pid_t parent = getpid();
    sigset_t all;
    sigset_t before;

    /* Until the child has dropped our handlers, they would report its signals as ours. */
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    pid_t child = fork();
    if (child == 0)
        become_child(options, parent, &before);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (child < 0)
        return tarn_fail_errno(err, TARN_IO, errno, "cannot start %s", options->arguments[0]);
    *out = child;
    return TARN_OK;
}

bool tarn_child_wait(pid_t child, int64_t timeout_ms, int *wait_status)
{
    int64_t deadline_ms = tarn_clock_steady_ms() + timeout_ms;

    *wait_status = 0;
    while (waitpid(child, wait_status, WNOHANG) == 0) {
        if (tarn_clock_steady_ms() >= deadline_ms)
            return false;
        tarn_clock_sleep(POLL_MS);
    }
    return true;
}
