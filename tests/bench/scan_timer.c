/*
 * The C side of bench_python.py, on the daemon that TARN_URL and TARN_TOKEN name.
 *
 *     scan_timer TABLE (collect | stream) [WHERE]
 *
 * For each number on standard input it scans that many times, and prints the seconds and the CPU
 * seconds that they took, and the rows of the last.
 */
#include "client/include/tarn.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static tarn_error error;

static void must(tarn_status status)
{
    if (status != TARN_OK)
        errx(1, "%s", error.message);
}

static double seconds(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int64_t scan_once(tarn_table *table, const char *where, bool collect)
{
    tarn_scan *scan = NULL;
    struct ArrowArrayStream stream;
    struct ArrowArray batch;
    int64_t rows = 0;

    must(tarn_scan_open(table, &(tarn_scan_options){.where = where}, &scan, &error));
    must(tarn_scan_read(scan, &(tarn_read_options){.collect = collect}, &stream, &error));
    while (must(tarn_arrow_next(&stream, &batch, &error)), batch.release) {
        rows += batch.length;
        batch.release(&batch);
    }
    stream.release(&stream);
    tarn_scan_close(scan);
    return rows;
}

int main(int count, char **words)
{
    tarn_client *client = NULL;
    tarn_table *table = NULL;
    char line[32];

    if (count < 3)
        errx(2, "usage: scan_timer TABLE (collect | stream) [WHERE]");
    must(tarn_connect(NULL, &client, &error));
    must(tarn_table_open(client, words[1], &table, &error));
    while (fgets(line, sizeof line, stdin)) {
        double start = seconds(CLOCK_MONOTONIC);
        double cpu_start = seconds(CLOCK_PROCESS_CPUTIME_ID);
        long long rows = 0;
        for (long left = strtol(line, NULL, 10); left > 0; left--)
            rows = scan_once(table, words[3], strcmp(words[2], "collect") == 0);
        printf("%.9f %.9f %lld\n", seconds(CLOCK_MONOTONIC) - start,
               seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_start, rows);
        fflush(stdout);
    }
    tarn_table_close(table);
    tarn_client_close(client);
    return 0;
}
