/* Small blocks come from malloc; large ones are mapped, in size classes, and cached when freed. */
#include "base/pages.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/pool.h"

/* The sanitizers only see misuse of memory that malloc hands out. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define MAPPED_BYTES INT64_MAX
#else
#define MAPPED_BYTES ((int64_t)32 << 10)
#endif

enum {
    HUGE_PAGE = 2 << 20,
    CACHE_BYTES = 512 << 20,
    LARGEST_CACHED = 256 << 20,
    CLASSES = 4 * 64,
};

typedef struct cached_block {
    struct cached_block *next;
    int64_t bytes;
} cached_block;

static struct {
    pthread_mutex_t lock;
    cached_block *classes[CLASSES];
    atomic_int_fast64_t bytes; /* changed under the lock */
} cache = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock_cache(void)
{
    pthread_mutex_lock(&cache.lock);
}

static void unlock_cache(void)
{
    pthread_mutex_unlock(&cache.lock);
}

__attribute__((constructor)) static void hold_lock_across_fork(void)
{
    pthread_atfork(lock_cache, unlock_cache, unlock_cache);
}

static int64_t round_up(int64_t bytes, int64_t step)
{
    return (bytes + step - 1) & -step;
}

static int floor_log2(int64_t bytes)
{
    return 63 - __builtin_clzll((uint64_t)bytes);
}

/* Four classes to each power of two. */
static int class_of(int64_t rounded)
{
    const int power = floor_log2(rounded);
    return 4 * power + (int)((rounded >> (power - 2)) & 3);
}

int64_t nk_pages_round(int64_t bytes)
{
    if (bytes < MAPPED_BYTES)
        return round_up(bytes, NK_ALIGNMENT);
    if (bytes > LARGEST_CACHED)
        return round_up(bytes, HUGE_PAGE);
    return round_up(bytes, (int64_t)1 << (floor_log2(bytes) - 2));
}

static void *map(int64_t bytes)
{
    const int64_t slack = bytes >= HUGE_PAGE ? HUGE_PAGE : 0;
    char *start =
        mmap(NULL, (size_t)(bytes + slack), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    if (!slack)
        return start;
    /* Only an aligned range can be backed by huge pages. */
    const int64_t head = (int64_t)(-(uintptr_t)start & (HUGE_PAGE - 1));
    if (head)
        munmap(start, (size_t)head);
    munmap(start + head + bytes, (size_t)(slack - head));
#ifdef MADV_HUGEPAGE
    madvise(start + head, (size_t)bytes, MADV_HUGEPAGE);
#endif
    return start + head;
}

static void *take_cached(int64_t rounded)
{
    cached_block **list = &cache.classes[class_of(rounded)];
    lock_cache();
    cached_block *block = *list;
    if (block) {
        *list = block->next;
        cache.bytes -= rounded;
    }
    unlock_cache();
    return block;
}

void *nk_pages_take(int64_t rounded, int64_t room, bool *fresh)
{
    *fresh = false;
    void *memory = rounded >= MAPPED_BYTES && rounded <= LARGEST_CACHED ? take_cached(rounded) : NULL;
    if (memory)
        return memory;
    nk_pages_trim(room);
    if (rounded < MAPPED_BYTES)
        return aligned_alloc(NK_ALIGNMENT, (size_t)rounded);
    *fresh = true;
    memory = map(rounded);
    if (memory)
        return memory;
    nk_pages_trim(0);
    return map(rounded);
}

static void unmap_all(cached_block *block)
{
    while (block) {
        cached_block *next = block->next;
        munmap(block, (size_t)block->bytes);
        block = next;
    }
}

/* Unlinks blocks, largest first, until the cache holds at most `bytes`. The lock is held. */
static cached_block *evict(int64_t bytes)
{
    cached_block *evicted = NULL;
    for (int size_class = CLASSES - 1; size_class >= 0 && cache.bytes > bytes; size_class--) {
        while (cache.classes[size_class] && cache.bytes > bytes) {
            cached_block *block = cache.classes[size_class];
            cache.classes[size_class] = block->next;
            cache.bytes -= block->bytes;
            block->next = evicted;
            evicted = block;
        }
    }
    return evicted;
}

void nk_pages_give(void *memory, int64_t rounded)
{
    if (rounded < MAPPED_BYTES) {
        free(memory);
        return;
    }
    if (rounded > LARGEST_CACHED) {
        munmap(memory, (size_t)rounded);
        return;
    }
    cached_block *block = memory;
    cached_block **list = &cache.classes[class_of(rounded)];
    lock_cache();
    cached_block *evicted = evict(CACHE_BYTES - rounded);
    *block = (cached_block){.next = *list, .bytes = rounded};
    *list = block;
    cache.bytes += rounded;
    unlock_cache();
    unmap_all(evicted);
}

void nk_pages_trim(int64_t bytes)
{
    if (atomic_load_explicit(&cache.bytes, memory_order_relaxed) <= bytes)
        return;
    lock_cache();
    cached_block *evicted = evict(bytes);
    unlock_cache();
    unmap_all(evicted);
}
