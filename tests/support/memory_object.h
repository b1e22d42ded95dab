/* An object in memory that keeps account of how it is read. It needs no closing. */
#ifndef TARN_TESTS_MEMORY_OBJECT_H
#define TARN_TESTS_MEMORY_OBJECT_H

#include "client/store/backend.h"

#define TEST_MAX_PREFETCHED 4096

/* Not thread-safe, and stays in place once opened. */
typedef struct {
    tarn_object object;
    tarn_store store;
    const uint8_t *data;
    size_t fail_at; /* this read, counting from 1, fails with TARN_IO "injected fault" */
    size_t reads;
    size_t bytes_read;
    size_t missed_reads; /* of bytes that were not prefetched */
    size_t bytes_prefetched;
    size_t bytes_held; /* prefetched and not forgotten */
    size_t most_bytes_held;
    size_t held_count;
    tarn_extent held[TEST_MAX_PREFETCHED];
} test_memory_object;

/* Borrows the bytes. The object's name is "memory". */
tarn_object *test_memory_object_open(test_memory_object *memory, tarn_bytes bytes, bool remote);

#endif
