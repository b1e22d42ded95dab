#include "client/parquet/read/footer_parts.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <sys/queue.h>

typedef struct cached {
    const char *name;
    tarn_parquet_footer *footer;
    size_t bytes; /* as last counted: page indexes join a footer later */
    TAILQ_ENTRY(cached) by_use;
} cached;

struct tarn_footer_cache {
    pthread_mutex_t lock;
    void *by_name;               /* a tsearch() tree */
    TAILQ_HEAD(, cached) by_use; /* the least recent first */
    size_t held_bytes;
    size_t limit_bytes;
};

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const cached *)a)->name, ((const cached *)b)->name);
}

static void evict_oldest(tarn_footer_cache *cache)
{
    cached *oldest = TAILQ_FIRST(&cache->by_use);

    TAILQ_REMOVE(&cache->by_use, oldest, by_use);
    tdelete(oldest, &cache->by_name, compare_names);
    cache->held_bytes -= oldest->bytes;
    tarn_parquet_footer_release(oldest->footer);
    free(oldest);
}

/* Counts a footer as the most recent. One that is too large for the cache goes too. */
static void enlist(tarn_footer_cache *cache, cached *used)
{
    cache->held_bytes -= used->bytes;
    used->bytes = used->footer->arena.held_bytes + atomic_load(&used->footer->index_bytes);
    cache->held_bytes += used->bytes;
    TAILQ_INSERT_TAIL(&cache->by_use, used, by_use);
    while (cache->held_bytes > cache->limit_bytes)
        evict_oldest(cache);
}

static tarn_parquet_footer *find(tarn_footer_cache *cache, const char *name)
{
    cached **found = tfind(&(cached){.name = name}, &cache->by_name, compare_names);

    if (!found)
        return NULL;
    tarn_parquet_footer *footer = tarn_parquet_footer_retain((*found)->footer);
    TAILQ_REMOVE(&cache->by_use, *found, by_use);
    enlist(cache, *found);
    return footer;
}

/* Does nothing if memory is short, or another thread came first. */
static void insert(tarn_footer_cache *cache, const char *name, tarn_parquet_footer *footer)
{
    size_t name_size = strlen(name) + 1;
    cached *added = malloc(sizeof *added + name_size);

    if (!added)
        return;
    *added = (cached){.name = memcpy(added + 1, name, name_size), .footer = footer};
    cached **placed = tsearch(added, &cache->by_name, compare_names);
    if (!placed || *placed != added) {
        free(added);
        return;
    }
    tarn_parquet_footer_retain(footer);
    enlist(cache, added);
}

tarn_status tarn_footer_cache_new(size_t limit_bytes, tarn_footer_cache **out, tarn_error *err)
{
    tarn_footer_cache *cache = malloc(sizeof *cache);

    if (!cache)
        return tarn_fail_no_memory(err);
    *cache = (tarn_footer_cache){.lock = PTHREAD_MUTEX_INITIALIZER, .limit_bytes = limit_bytes};
    TAILQ_INIT(&cache->by_use);
    *out = cache;
    return TARN_OK;
}

void tarn_footer_cache_free(tarn_footer_cache *cache)
{
    if (!cache)
        return;
    while (!TAILQ_EMPTY(&cache->by_use))
        evict_oldest(cache);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

tarn_status tarn_footer_cache_load(tarn_footer_cache *cache, tarn_object *object,
                                   tarn_parquet_footer **out, tarn_error *err)
{
    const char *name = tarn_object_name(object);

    pthread_mutex_lock(&cache->lock);
    tarn_parquet_footer *footer = find(cache, name);
    pthread_mutex_unlock(&cache->lock);

    if (!footer) {
        TARN_TRY(tarn_parquet_footer_load(object, &footer, err));
        if (footer->arena.held_bytes <= cache->limit_bytes) {
            pthread_mutex_lock(&cache->lock);
            insert(cache, name, footer);
            pthread_mutex_unlock(&cache->lock);
        }
    }
    *out = footer;
    return TARN_OK;
}
