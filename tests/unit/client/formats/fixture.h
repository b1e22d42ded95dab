/* Files for tests: written from text, and read back as the text of tests/support/columns.h. */
#ifndef TARN_TESTS_FORMATS_FIXTURE_H
#define TARN_TESTS_FORMATS_FIXTURE_H

#include "client/formats/files.h"
#include "tests/support/columns.h"
#include "tests/support/process.h"

#define TEST_FILE_LIMITS ((tarn_files_limits){.threads = 3, .memory_bytes = 256 * TARN_MIB})

#define TEST_WRITE(...) (&(const tarn_write_options){__VA_ARGS__})

/* A new file of that name, and its path. */
const char *test_file(const char *name, const char *text);

/*
 * Reads as the table `schema`, whose key is its column `key` if it has one, or with NULL as
 * inferred. Gives each notice and a bar, then "SCHEMA: ROWS" or the failure's message.
 */
const char *test_file_read(const char *path, const char *schema, tarn_file_read_options options);

typedef struct {
    const char *text;
    const char *schema;
    const char *expected; /* what test_file_read() gives, or a part of it after a `~` */
    tarn_file_read_options options;
} test_file_case;

void test_file_check(const char *name, const test_file_case *example);

/* Writes one batch, which it takes with its arena. */
void test_file_write(tarn_arena *arena, tarn_batch *batch, const char *path, tarn_format format);

#endif
