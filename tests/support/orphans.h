/* Files that no writer of Tarn's put where they are. */
#ifndef TARN_TESTS_ORPHANS_H
#define TARN_TESTS_ORPHANS_H

#include <stdbool.h>
#include <stdint.h>

/* The id of a commit that began so many days ago. */
const char *test_old_id(int64_t days);
/* Writes 5 bytes, and returns the path. */
const char *test_put_file(const char *directory, const char *name);
bool test_exists(const char *path);

#endif
