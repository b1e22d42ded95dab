/* Stores for tests: whole objects in one call, and a wrapper that counts and fails calls. */
#ifndef TARN_TESTS_STORE_H
#define TARN_TESTS_STORE_H

#include "client/store/store.h"

#include <stdatomic.h>

/* An empty store in a new directory. */
tarn_store *test_store_local(void);
/* The first bytes, up to 32 MiB, of one random sequence. Ask for the most before threads do. */
tarn_bytes test_store_noise(size_t len);

TARN_CHECKED tarn_status test_store_put(tarn_store *store, const char *key, tarn_bytes bytes,
                                        tarn_error *err);
/* Appends the object's bytes to `out`. */
TARN_CHECKED tarn_status test_store_get(tarn_store *store, const char *key, tarn_builder *out,
                                        tarn_error *err);
size_t test_store_count(tarn_store *store, const char *folder);

typedef struct {
    size_t fail_at; /* this call, counting from 1, fails with TARN_IO "injected fault"; 0: none */
    bool remote;    /* claim to be remote */
    atomic_size_t calls; /* those that can fail */
    atomic_size_t reads;
    atomic_size_t bytes_read;
    atomic_size_t open_handles; /* objects and uploads */
} test_faults;

/* Takes `inner`. The caller keeps `faults` in place, and may change it between calls. */
tarn_store *test_store_faulty(tarn_store *inner, test_faults *faults);

#endif
