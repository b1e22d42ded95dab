#include "tests/support/memory_object.h"

#include "common/base/arithmetic.h"

#include <assert.h>

static bool is_held(const test_memory_object *memory, uint64_t start, uint64_t end)
{
    for (size_t i = 0; i < memory->held_count && start < end;) {
        tarn_extent held = memory->held[i++];
        if (start - held.offset < held.len) {
            start = held.offset + held.len;
            i = 0;
        }
    }
    return start >= end;
}

static tarn_status read_bytes(tarn_object *object, uint64_t offset, void *dst, size_t len,
                              tarn_error *err)
{
    test_memory_object *memory = (test_memory_object *)object;

    if (++memory->reads == memory->fail_at)
        return tarn_fail(err, TARN_IO, "injected fault");
    memory->bytes_read += len;
    memory->missed_reads += !is_held(memory, offset, offset + len);
    memcpy(dst, memory->data + offset, len);
    return TARN_OK;
}

static void prefetch(tarn_object *object, const tarn_extent *extents, size_t count)
{
    test_memory_object *memory = (test_memory_object *)object;

    for (size_t i = 0; i < count && memory->held_count < TEST_MAX_PREFETCHED; i++) {
        assert(i == 0 || extents[i - 1].offset <= extents[i].offset);
        memory->held[memory->held_count++] = extents[i];
        memory->bytes_prefetched += extents[i].len;
        memory->bytes_held += extents[i].len;
    }
    memory->most_bytes_held = TARN_MAX(memory->most_bytes_held, memory->bytes_held);
}

static void forget(tarn_object *object, tarn_extent extent)
{
    test_memory_object *memory = (test_memory_object *)object;

    for (size_t i = 0; i < memory->held_count; i++) {
        if (memory->held[i].offset == extent.offset && memory->held[i].len == extent.len) {
            memory->held[i] = memory->held[--memory->held_count];
            memory->bytes_held -= extent.len;
            return;
        }
    }
}

tarn_object *test_memory_object_open(test_memory_object *memory, tarn_bytes bytes, bool remote)
{
    static const tarn_store_ops ops = {
        .object_read = read_bytes, .object_prefetch = prefetch, .object_forget = forget};

    *memory = (test_memory_object){
        .object = {.store = &memory->store, .name = "memory", .size = bytes.len},
        .store = {.ops = &ops, .remote = remote},
        .data = bytes.data};
    return &memory->object;
}
