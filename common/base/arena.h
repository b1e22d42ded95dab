/* Scratch memory that is freed all at once. Not thread-safe. */
#ifndef TARN_BASE_ARENA_H
#define TARN_BASE_ARENA_H

#include "common/base/bytes.h"

/* Start from {0}, or set limit_bytes to give the arena a budget. */
typedef struct {
    size_t limit_bytes; /* 0: none */
    size_t held_bytes;
    bool exhausted; /* an allocation was refused for the limit */
    struct tarn_arena_block *newest;
} tarn_arena;

/* Zeroed and 16-byte aligned. All of these return NULL only on failure, even for size 0. */
void *tarn_arena_alloc(tarn_arena *arena, size_t size) __attribute__((malloc));
void *tarn_arena_array(tarn_arena *arena, size_t count, size_t item_size) __attribute__((malloc));
/* A copy with a NUL after it. */
void *tarn_arena_copy(tarn_arena *arena, const void *data, size_t len);
char *tarn_arena_string(tarn_arena *arena, const char *text);
char *tarn_arena_printf(tarn_arena *arena, const char *format, ...) TARN_PRINTF(2, 3);

#define TARN_ARENA_NEW(arena, type, count) ((type *)tarn_arena_array(arena, count, sizeof(type)))

/* Moves all that `from` holds into an arena that has no limit. */
void tarn_arena_absorb(tarn_arena *arena, tarn_arena *from);
/* Leaves the arena empty and usable, with the same limit. */
void tarn_arena_free(tarn_arena *arena);

#endif
