#include "client/arrow/buffer.h"

#include "client/arrow/block.h"

#include <stdlib.h>

#define ALIGNMENT 64

/* The sanitizers see overruns and leaks only in memory from malloc. */
#ifdef TARN_SANITIZED
#define BLOCK_FROM_BYTES SIZE_MAX
#else
#define BLOCK_FROM_BYTES TARN_BLOCK_MIN_BYTES
#endif

typedef struct {
    tarn_buffer buffer;
    tarn_block block;
} large_buffer;

static void start(tarn_buffer *buffer, uint8_t *data, size_t size, size_t padding)
{
    *buffer = (tarn_buffer){
        .data = data, .size = size, .readable_end = data ? data + size + padding : NULL};
    atomic_init(&buffer->references, 1);
}

static void free_block(void *block)
{
    tarn_block_free(*(tarn_block *)block);
}

static tarn_buffer *new_large(size_t size)
{
    large_buffer *large = malloc(sizeof *large);
    if (!large || !tarn_block_alloc(size + TARN_BUFFER_PADDING, &large->block)) {
        free(large);
        return NULL;
    }
    start(&large->buffer, large->block.data, size, TARN_BUFFER_PADDING);
    large->buffer.destroy = free_block;
    large->buffer.owner = &large->block;
    return &large->buffer;
}

tarn_buffer *tarn_buffer_new(size_t size)
{
    if (size > SIZE_MAX / 4)
        return NULL;
    if (size >= BLOCK_FROM_BYTES)
        return new_large(size);

    tarn_buffer *buffer = malloc(sizeof *buffer + ALIGNMENT + size + TARN_BUFFER_PADDING);
    if (buffer) {
        uint8_t *after = (uint8_t *)(buffer + 1);
        start(buffer, after + (0 - (uintptr_t)after) % ALIGNMENT, size, TARN_BUFFER_PADDING);
    }
    return buffer;
}

tarn_buffer *tarn_buffer_wrap(const void *data, size_t size, void (*destroy)(void *), void *owner)
{
    tarn_buffer *buffer = malloc(sizeof *buffer);
    if (!buffer) {
        if (destroy)
            destroy(owner);
        return NULL;
    }
    start(buffer, (uint8_t *)data, size, 0);
    buffer->destroy = destroy;
    buffer->owner = owner;
    return buffer;
}

static void release_whole(void *whole)
{
    tarn_buffer_release(whole);
}

tarn_buffer *tarn_buffer_slice(tarn_buffer *whole, const void *data, size_t size)
{
    tarn_buffer *part = tarn_buffer_wrap(data, size, release_whole, tarn_buffer_retain(whole));
    if (part && whole->readable_end)
        part->readable_end = whole->readable_end;
    return part;
}

tarn_buffer *tarn_buffer_retain(tarn_buffer *buffer)
{
    if (buffer)
        atomic_fetch_add_explicit(&buffer->references, 1, memory_order_relaxed);
    return buffer;
}

void tarn_buffer_release(tarn_buffer *buffer)
{
    if (!buffer || atomic_fetch_sub_explicit(&buffer->references, 1, memory_order_acq_rel) > 1)
        return;
    if (buffer->destroy)
        buffer->destroy(buffer->owner);
    free(buffer);
}
