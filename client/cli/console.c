#include "client/cli/console.h"

#include "common/base/arithmetic.h"
#include "common/base/clock.h"
#include "common/base/utf8.h"

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define PROGRESS_DELAY_MS 500
#define PROGRESS_INTERVAL_MS 100
#define BAR_COLUMNS 24

/* A process has one set of signals and one standard error, so their state is global. */
static atomic_int caught_signal;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t stopped;
    pthread_t thread;
    const char *label; /* NULL: no thread is running */
    bool drawn;
    _Atomic uint64_t bytes;
    _Atomic uint64_t total_bytes;
    _Atomic uint64_t rows;
} progress = {.lock = PTHREAD_MUTEX_INITIALIZER, .stopped = PTHREAD_COND_INITIALIZER};

static void remember_signal(int number)
{
    caught_signal = number;
}

void cli_signals_catch(void)
{
    static const int stopping[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = remember_signal, .sa_flags = (int)SA_RESETHAND};

    for (size_t i = 0; i < TARN_COUNT(stopping); i++) {
        struct sigaction inherited;
        if (sigaction(stopping[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            sigaction(stopping[i], &action, NULL);
    }
    /* Both become errors from write(), so that half-made files are removed. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

int cli_signal_caught(void)
{
    return caught_signal;
}

void cli_print_text(FILE *to, const char *text, size_t len)
{
    for (size_t at = 0; at < len;) {
        uint32_t code = 0;
        size_t width = tarn_utf8_decode((const uint8_t *)text + at, len - at, &code);
        if (width == 0 || tarn_utf8_is_control(code))
            fprintf(to, "\\x%02x", (uint8_t)text[at++]);
        else
            at += fwrite(text + at, width, 1, to) ? width : len;
    }
}

static void erase_progress(void)
{
    if (progress.drawn)
        fputs("\r\033[K", stderr);
    progress.drawn = false;
}

void cli_say(const char *format, ...)
{
    char text[2 * TARN_ERROR_MAX_BYTES];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    pthread_mutex_lock(&progress.lock);
    erase_progress();
    for (char *rest = text; rest;) {
        const char *line = strsep(&rest, "\n");
        cli_print_text(stderr, line, strlen(line));
        fputc('\n', stderr);
    }
    pthread_mutex_unlock(&progress.lock);
}

static void draw_progress(int64_t elapsed_ms)
{
    static const char bar[] = "########################------------------------";
    uint64_t bytes = progress.bytes;
    uint64_t total = progress.total_bytes;
    char amount[96] = "";
    char line[160];
    struct winsize window = {0};

    if (total > 0) {
        double share = (double)TARN_MIN(bytes, total) / (double)total;
        snprintf(amount, sizeof amount, " [%.*s] %3.0f%% of %.1f MB", BAR_COLUMNS,
                 bar + BAR_COLUMNS - (int)(share * BAR_COLUMNS), share * 100, (double)total / 1e6);
    } else if (bytes > 0) {
        snprintf(amount, sizeof amount, " %.1f MB", (double)bytes / 1e6);
    } else if (progress.rows > 0) {
        snprintf(amount, sizeof amount, " %" PRIu64 " rows", (uint64_t)progress.rows);
    }
    snprintf(line, sizeof line, "%s%s, %" PRId64 " s", progress.label, amount, elapsed_ms / 1000);
    /* A line that wrapped could not be erased. */
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    fprintf(stderr, "\r%.*s\033[K", window.ws_col > 0 ? window.ws_col - 1 : 79, line);
    fflush(stderr);
    progress.drawn = true;
}

static void *animate(void *unused)
{
    int64_t started_ms = tarn_clock_steady_ms();

    pthread_mutex_lock(&progress.lock);
    while (progress.label) {
        int64_t now_ms = tarn_clock_steady_ms();
        int64_t next_ms = now_ms + PROGRESS_INTERVAL_MS;
        struct timespec next = {next_ms / 1000, next_ms % 1000 * 1000000};
        if (now_ms - started_ms >= PROGRESS_DELAY_MS)
            draw_progress(now_ms - started_ms);
        pthread_cond_clockwait(&progress.stopped, &progress.lock, CLOCK_MONOTONIC, &next);
    }
    erase_progress();
    fflush(stderr);
    pthread_mutex_unlock(&progress.lock);
    return unused;
}

void cli_progress_start(const char *label)
{
    if (!isatty(STDERR_FILENO))
        return;
    progress.label = label;
    if (pthread_create(&progress.thread, NULL, animate, NULL) != 0)
        progress.label = NULL;
}

void cli_progress_stop(void)
{
    if (!progress.label)
        return;
    pthread_mutex_lock(&progress.lock);
    progress.label = NULL;
    pthread_cond_signal(&progress.stopped);
    pthread_mutex_unlock(&progress.lock);
    pthread_join(progress.thread, NULL);
}

void cli_progress_bytes(void *unused, uint64_t bytes, uint64_t total_bytes)
{
    (void)unused;
    progress.bytes = bytes;
    progress.total_bytes = total_bytes;
}

void cli_progress_rows(void *unused, uint64_t rows)
{
    (void)unused;
    progress.rows = rows;
}
