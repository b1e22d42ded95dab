/* Counted references to memory that columns share. Thread-safe. */
#ifndef TARN_ARROW_BUFFER_H
#define TARN_ARROW_BUFFER_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* A new buffer has this many usable bytes past its size, so loops may overrun by one vector. */
#define TARN_BUFFER_PADDING 64

typedef struct tarn_buffer {
    uint8_t *data;
    size_t size;
    const uint8_t *readable_end; /* at or past data + size: how far a fixed-size copy may read */
    /* Private. */
    atomic_size_t references;
    void (*destroy)(void *owner);
    void *owner;
} tarn_buffer;

/* Not zeroed; 64-byte aligned. NULL if memory runs out. */
tarn_buffer *tarn_buffer_new(size_t size);
/*
 * Memory that belongs to someone else, and has no padding. destroy(owner) is called when the last
 * reference goes, or at once if this fails.
 */
tarn_buffer *tarn_buffer_wrap(const void *data, size_t size, void (*destroy)(void *), void *owner);
/* Part of another buffer, which it retains. */
tarn_buffer *tarn_buffer_slice(tarn_buffer *whole, const void *data, size_t size);

/* Both accept NULL. */
tarn_buffer *tarn_buffer_retain(tarn_buffer *buffer);
void tarn_buffer_release(tarn_buffer *buffer);

#endif
