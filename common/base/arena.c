#include "common/base/arena.h"

#include "common/base/arithmetic.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define ALIGNMENT 16

/* Under AddressSanitizer each allocation is a block of its own, so that overruns are caught. */
#ifdef TARN_SANITIZED
#define FIRST_BLOCK_BYTES 0
#define LARGEST_BLOCK_BYTES 0
#else
#define FIRST_BLOCK_BYTES (2 * TARN_KIB)
#define LARGEST_BLOCK_BYTES TARN_MIB
#endif

struct tarn_arena_block {
    struct tarn_arena_block *older;
    size_t size;
    size_t used;
    alignas(ALIGNMENT) uint8_t data[];
};

static struct tarn_arena_block *add_block(tarn_arena *arena, size_t needed)
{
    size_t room = (arena->limit_bytes ? arena->limit_bytes : SIZE_MAX / 2) - arena->held_bytes;
    if (needed > room) {
        arena->exhausted = arena->limit_bytes != 0;
        return NULL;
    }
    size_t size = arena->held_bytes + FIRST_BLOCK_BYTES;
    if (size > LARGEST_BLOCK_BYTES)
        size = LARGEST_BLOCK_BYTES;
    size = TARN_MAX(TARN_MIN(size, room), needed);

    struct tarn_arena_block *block = malloc(sizeof *block + size);
    if (!block)
        return NULL;
    *block = (struct tarn_arena_block){.older = arena->newest, .size = size};
    arena->newest = block;
    arena->held_bytes += size;
    return block;
}

void *tarn_arena_alloc(tarn_arena *arena, size_t size)
{
    struct tarn_arena_block *block = arena->newest;
    size_t start = block ? tarn_divide_up(block->used, ALIGNMENT) * ALIGNMENT : 0;

    if (!block || start > block->size || size > block->size - start) {
        block = add_block(arena, size);
        start = 0;
    }
    if (!block)
        return NULL;
    block->used = start + size;
    return memset(block->data + start, 0, size);
}

void *tarn_arena_array(tarn_arena *arena, size_t count, size_t item_size)
{
    size_t size = 0;
    return __builtin_mul_overflow(count, item_size, &size) ? NULL : tarn_arena_alloc(arena, size);
}

void *tarn_arena_copy(tarn_arena *arena, const void *data, size_t len)
{
    void *copy = tarn_arena_alloc(arena, len + 1);
    return copy && len > 0 ? memcpy(copy, data, len) : copy;
}

char *tarn_arena_string(tarn_arena *arena, const char *text)
{
    return tarn_arena_copy(arena, text, strlen(text));
}

char *tarn_arena_printf(tarn_arena *arena, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;

    va_start(arguments, format);
    int len = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (len < 0)
        return NULL;
    char *copy = tarn_arena_copy(arena, text, (size_t)len);
    free(text);
    return copy;
}

void tarn_arena_absorb(tarn_arena *arena, tarn_arena *from)
{
    struct tarn_arena_block **end = &from->newest;

    while (*end)
        end = &(*end)->older;
    *end = arena->newest;
    arena->newest = from->newest;
    arena->held_bytes += from->held_bytes;
    *from = (tarn_arena){.limit_bytes = from->limit_bytes};
}

void tarn_arena_free(tarn_arena *arena)
{
    while (arena->newest) {
        struct tarn_arena_block *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
    *arena = (tarn_arena){.limit_bytes = arena->limit_bytes};
}
