/* Small blocks come from malloc. Large ones are cut from extents of mapped memory, with huge pages, and are
 * joined to their free neighbours when they come back, so that one phase's memory serves the next whatever
 * the sizes. What has gone unused for some seconds returns to the system. */
#include "base/pages.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "base/pool.h"

/* The sanitizers only see misuse of memory that malloc hands out. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define MAPPED_BYTES INT64_MAX
#else
#define MAPPED_BYTES ((int64_t)64 << 10)
#endif

enum {
    LARGEST_PAGE = 64 << 10, /* of any system's ordinary ones */
    HUGE_PAGE = 2 << 20,
    KEPT_WHEN_IDLE = 256 << 20,
    IDLE_SECONDS = 5,
    /* Extents that fit nothing may add this much, and an eighth, to the most that was ever in use. */
    UNFITTING_BYTES = 16 << 20,
};

typedef struct {
    char *start;
    int64_t bytes;
} extent;

static struct {
    pthread_mutex_t lock;
    extent *free; /* by address, and none touches the next */
    int64_t count;
    int64_t capacity;
    atomic_int_fast64_t kept; /* in those; changed under the lock */
    int64_t least_kept;       /* since the sweeper last looked */
    int64_t in_use;
    int64_t most_in_use;
    bool is_swept;
} heap = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock_heap(void)
{
    pthread_mutex_lock(&heap.lock);
}

static void unlock_heap(void)
{
    pthread_mutex_unlock(&heap.lock);
}

static void unlock_in_child(void)
{
    heap.is_swept = false;
    unlock_heap();
}

__attribute__((constructor)) static void hold_lock_across_fork(void)
{
    pthread_atfork(lock_heap, unlock_heap, unlock_in_child);
}

static int64_t round_up(int64_t bytes, int64_t step)
{
    return (bytes + step - 1) & -step;
}

int64_t nk_pages_round(int64_t bytes)
{
    return round_up(bytes, bytes < MAPPED_BYTES ? NK_ALIGNMENT : LARGEST_PAGE);
}

/* Only an aligned range can be backed by huge pages. Mappings descend, so the highest such range touches the
 * one before it. */
static char *map(int64_t bytes)
{
    char *start =
        mmap(NULL, (size_t)(bytes + HUGE_PAGE), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    const int64_t tail = (int64_t)((uintptr_t)start % HUGE_PAGE);
    munmap(start, (size_t)(HUGE_PAGE - tail));
    start += HUGE_PAGE - tail;
    if (tail)
        munmap(start + bytes, (size_t)tail);
#ifdef MADV_HUGEPAGE
    madvise(start, (size_t)bytes, MADV_HUGEPAGE);
#endif
    return start;
}

/* The lock is held for these three. */

static char *cut_from(extent *from, int64_t bytes)
{
    from->bytes -= bytes;
    char *cut = from->start + from->bytes;
    if (from->bytes == 0)
        memmove(from, from + 1, (size_t)(heap.free + --heap.count - from) * sizeof *from);
    heap.kept -= bytes;
    heap.least_kept = NK_MIN(heap.least_kept, (int64_t)heap.kept);
    return cut;
}

static extent *best_fit(int64_t bytes)
{
    extent *best = NULL;
    for (int64_t i = 0; i < heap.count && !(best && best->bytes == bytes); i++) {
        if (heap.free[i].bytes >= bytes && (!best || heap.free[i].bytes < best->bytes))
            best = &heap.free[i];
    }
    return best;
}

/* False if there is no memory in which to note it. */
static bool keep(char *start, int64_t bytes)
{
    if (heap.count == heap.capacity) {
        extent *grown = realloc(heap.free, (size_t)(2 * heap.capacity + 64) * sizeof *grown);
        if (!grown)
            return false;
        heap.free = grown;
        heap.capacity = 2 * heap.capacity + 64;
    }
    int64_t after = 0;
    for (int64_t end = heap.count; after < end;) {
        const int64_t middle = (after + end) / 2;
        if ((uintptr_t)heap.free[middle].start < (uintptr_t)start)
            after = middle + 1;
        else
            end = middle;
    }
    extent *next = heap.free + after;
    if (after < heap.count && start + bytes == next->start) {
        bytes += next->bytes;
        heap.kept -= next->bytes;
        memmove(next, next + 1, (size_t)(--heap.count - after) * sizeof *next);
    }
    if (after > 0 && next[-1].start + next[-1].bytes == start) {
        next[-1].bytes += bytes;
    } else {
        memmove(next + 1, next, (size_t)(heap.count++ - after) * sizeof *next);
        *next = (extent){start, bytes};
    }
    heap.kept += bytes;
    return true;
}

/* The smallest extents go first, as the least likely to fit. */
void nk_pages_trim(int64_t bytes)
{
    while (atomic_load_explicit(&heap.kept, memory_order_relaxed) > bytes) {
        lock_heap();
        extent *smallest = heap.kept > bytes ? best_fit(LARGEST_PAGE) : NULL;
        const int64_t size = smallest ? NK_MIN(smallest->bytes, round_up(heap.kept - bytes, HUGE_PAGE)) : 0;
        char *start = smallest ? cut_from(smallest, size) : NULL;
        unlock_heap();
        if (!start)
            return;
        munmap(start, (size_t)size);
    }
}

static void *sweep(void *nothing)
{
    for (bool goes_on = true; goes_on;) {
        nanosleep(&(struct timespec){.tv_sec = IDLE_SECONDS}, NULL);
        lock_heap();
        const int64_t wanted = NK_MAX((int64_t)KEPT_WHEN_IDLE, heap.kept - heap.least_kept);
        heap.least_kept = heap.kept;
        goes_on = heap.is_swept = wanted > KEPT_WHEN_IDLE;
        unlock_heap();
        nk_pages_trim(wanted);
    }
    return NULL;
}

static bool start_sweeper(void)
{
    /* Signals belong to the host's threads. */
    sigset_t all;
    sigset_t previous;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    const bool started = pthread_create(&thread, NULL, sweep, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (started)
        pthread_detach(thread);
    return started;
}

static void *take_fresh(int64_t rounded)
{
    const int64_t mapped = round_up(rounded, HUGE_PAGE);
    char *start = map(mapped);
    if (!start) {
        nk_pages_trim(0);
        start = map(mapped);
    }
    lock_heap();
    heap.in_use -= start ? 0 : rounded;
    const bool is_left_over = start && mapped > rounded && !keep(start, mapped - rounded);
    unlock_heap();
    if (is_left_over)
        munmap(start, (size_t)(mapped - rounded));
    return start ? start + mapped - rounded : NULL;
}

void *nk_pages_take(int64_t rounded, int64_t room, bool *fresh)
{
    *fresh = false;
    if (rounded < MAPPED_BYTES) {
        nk_pages_trim(room);
        return aligned_alloc(NK_ALIGNMENT, (size_t)rounded);
    }
    lock_heap();
    heap.in_use += rounded;
    heap.most_in_use = NK_MAX(heap.most_in_use, heap.in_use);
    const int64_t spare = heap.most_in_use + heap.most_in_use / 8 + UNFITTING_BYTES - heap.in_use;
    extent *fit = best_fit(rounded);
    void *memory = fit ? cut_from(fit, rounded) : NULL;
    unlock_heap();
    if (memory)
        return memory;
    nk_pages_trim(NK_MIN(room, spare));
    *fresh = true;
    return take_fresh(rounded);
}

void nk_pages_give(void *memory, int64_t rounded)
{
    if (rounded < MAPPED_BYTES) {
        free(memory);
        return;
    }
    lock_heap();
    heap.in_use -= rounded;
    const bool is_kept = keep(memory, rounded);
    if (heap.kept > KEPT_WHEN_IDLE && !heap.is_swept) {
        heap.least_kept = 0;
        heap.is_swept = start_sweeper();
    }
    const bool is_swept = heap.is_swept;
    unlock_heap();
    if (!is_kept)
        munmap(memory, (size_t)rounded);
    if (!is_swept)
        nk_pages_trim(KEPT_WHEN_IDLE);
}
