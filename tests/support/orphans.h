/* Files that no writer of Tarn's put where they are. */
#ifndef TARN_TESTS_ORPHANS_H
#define TARN_TESTS_ORPHANS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The id of a commit that began so many days ago. */
const char *test_old_id(int64_t days);
/* Writes 5 bytes, and returns the path. */
const char *test_put_file(const char *directory, const char *name);
/* In its folder, as libtarn names files. */
const char *test_file_key(const char *commit_id, size_t number);
bool test_exists(const char *path);

#endif
