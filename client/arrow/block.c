/*
 * A block is a run of units in a region, and the lowest free run is taken, which keeps memory in
 * use packed into few huge pages. The latest blocks to be freed wait in a short list first, since
 * they are still in the processor's cache and pipelines ask for the same sizes over and over.
 */
#include "client/arrow/block.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define UNIT_BYTES (8 * TARN_KIB)
#define PAGE_BYTES (2 * TARN_MIB)
#define REGION_BYTES (64 * TARN_MIB)
#define REGION_UNITS (REGION_BYTES / UNIT_BYTES)
#define PAGE_UNITS (PAGE_BYTES / UNIT_BYTES)
#define WORD_BITS 64
#define LARGEST_CARVED_BYTES (REGION_BYTES / 2) /* a larger block is a mapping of its own */
#define WARM_BLOCKS 64
#define WARM_BYTES (16 * TARN_MIB)
#define IDLE_PAGES ((TARN_BLOCK_KEPT_BYTES - WARM_BYTES) / PAGE_BYTES)

typedef struct tarn_region {
    uint8_t *data;
    struct tarn_region *next;
    size_t longest_run; /* no run of free units is longer */
    uint32_t idle;      /* a bit for each page that holds no block but is still resident */
    uint64_t used[REGION_UNITS / WORD_BITS];
} region;

static struct {
    pthread_once_t once;
    pthread_mutex_t lock;
    region *regions;
    size_t idle_pages;
    tarn_block warm[WARM_BLOCKS]; /* oldest first */
    size_t warm_count;
    size_t warm_bytes;
} heap = {.once = PTHREAD_ONCE_INIT, .lock = PTHREAD_MUTEX_INITIALIZER};

static void lock(void)
{
    pthread_mutex_lock(&heap.lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&heap.lock);
}

static void hold_lock_across_forks(void)
{
    pthread_atfork(lock, unlock, unlock);
}

/* Aligned to a huge page. The first `small_bytes` stay on small pages. */
static uint8_t *map(size_t size, size_t small_bytes)
{
    uint8_t *raw =
        mmap(NULL, size + PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (raw == MAP_FAILED)
        return NULL;
    size_t lead = (0 - (uintptr_t)raw) % PAGE_BYTES;
    if (lead > 0)
        munmap(raw, lead);
    munmap(raw + lead + size, PAGE_BYTES - lead);
    madvise(raw + lead + small_bytes, size - small_bytes, MADV_HUGEPAGE);
    return raw + lead;
}

static region *region_new(void)
{
    region *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return NULL;
    /* A job that needs only a block or two should not pay for clearing a huge page. */
    fresh->data = map(REGION_BYTES, heap.regions ? 0 : PAGE_BYTES);
    fresh->longest_run = REGION_UNITS;
    if (fresh->data)
        return fresh;
    free(fresh);
    return NULL;
}

/* The first unit from `from` on that is used, or free; REGION_UNITS if there is none. */
static size_t next_unit(const region *in, size_t from, bool used)
{
    for (; from < REGION_UNITS; from = (from / WORD_BITS + 1) * WORD_BITS) {
        uint64_t word = in->used[from / WORD_BITS];
        uint64_t wanted = (used ? word : ~word) >> from % WORD_BITS;
        if (wanted)
            return from + (size_t)__builtin_ctzll(wanted);
    }
    return REGION_UNITS;
}

static void flip_units(region *in, size_t start, size_t end)
{
    while (start < end) {
        size_t count = TARN_MIN(end - start, WORD_BITS - start % WORD_BITS);
        in->used[start / WORD_BITS] ^= UINT64_MAX >> (WORD_BITS - count) << start % WORD_BITS;
        start += count;
    }
}

static bool carve_from(region *in, size_t units, tarn_block *out)
{
    if (units > in->longest_run)
        return false;
    size_t start = next_unit(in, 0, false);
    for (size_t end = 0; (end = next_unit(in, start, true)) - start < units;) {
        if (end == REGION_UNITS) {
            in->longest_run = units - 1;
            return false;
        }
        start = next_unit(in, end, false);
    }
    flip_units(in, start, start + units);
    for (size_t page = start / PAGE_UNITS; page * PAGE_UNITS < start + units; page++) {
        heap.idle_pages -= in->idle >> page & 1;
        in->idle &= ~(1U << page);
    }
    *out = (tarn_block){in->data + start * UNIT_BYTES, units * UNIT_BYTES, in};
    return true;
}

static bool carve(size_t units, tarn_block *out)
{
    for (region **link = &heap.regions;; link = &(*link)->next) {
        if (!*link)
            *link = region_new();
        if (!*link)
            return false;
        if (carve_from(*link, units, out))
            return true;
    }
}

/*
 * The highest goes first, because it is the last that carve() would use again. The kernel takes
 * the page only when it is short of memory; until then, using it again costs no fault.
 */
static void return_idle_pages(void)
{
    while (heap.regions && heap.idle_pages > IDLE_PAGES) {
        region *last = heap.regions;
        for (region *in = last; in; in = in->next)
            last = in->idle ? in : last;
        size_t page = (size_t)(31 - __builtin_clz(last->idle));
        madvise(last->data + page * PAGE_BYTES, PAGE_BYTES, MADV_FREE);
        last->idle &= ~(1U << page);
        heap.idle_pages--;
    }
}

static void uncarve(tarn_block block)
{
    region *in = block.region;
    size_t start = (size_t)(block.data - in->data) / UNIT_BYTES;
    size_t end = start + block.size / UNIT_BYTES;

    flip_units(in, start, end);
    in->longest_run = REGION_UNITS;
    for (size_t page = start / PAGE_UNITS; page * PAGE_UNITS < end; page++) {
        if (next_unit(in, page * PAGE_UNITS, true) >= (page + 1) * PAGE_UNITS) {
            in->idle |= 1U << page;
            heap.idle_pages++;
        }
    }
    return_idle_pages();
}

static tarn_block remove_warm(size_t index)
{
    tarn_block block = heap.warm[index];
    heap.warm_count--;
    heap.warm_bytes -= block.size;
    memmove(heap.warm + index, heap.warm + index + 1, (heap.warm_count - index) * sizeof block);
    return block;
}

/* A block up to an eighth too large is of the same class. */
static bool reuse_warm(size_t size, tarn_block *out)
{
    for (size_t i = heap.warm_count; i-- > 0;) {
        if (heap.warm[i].size >= size && heap.warm[i].size <= size + size / 8) {
            *out = remove_warm(i);
            return true;
        }
    }
    return false;
}

bool tarn_block_alloc(size_t size, tarn_block *out)
{
    if (size > SIZE_MAX / 2)
        return false;
    size_t units = tarn_divide_up(TARN_MAX(size, 1), UNIT_BYTES);
    if (size > LARGEST_CARVED_BYTES) {
        size = tarn_divide_up(size, PAGE_BYTES) * PAGE_BYTES;
        *out = (tarn_block){map(size, 0), size, NULL};
        return out->data != NULL;
    }
    pthread_once(&heap.once, hold_lock_across_forks);
    lock();
    bool found = reuse_warm(units * UNIT_BYTES, out) || carve(units, out);
    unlock();
    return found;
}

void tarn_block_free(tarn_block block)
{
    if (!block.region) {
        munmap(block.data, block.size);
        return;
    }
    lock();
    if (block.size > WARM_BYTES / 4) {
        uncarve(block);
    } else {
        while (heap.warm_count == WARM_BLOCKS || heap.warm_bytes + block.size > WARM_BYTES)
            uncarve(remove_warm(0));
        heap.warm[heap.warm_count++] = block;
        heap.warm_bytes += block.size;
    }
    unlock();
}
