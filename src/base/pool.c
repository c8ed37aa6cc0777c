/* The tree of pools, and the one allocator that charges it. */
#include "base/pool.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/context.h"
#include "base/pages.h"
#include "base/sharing.h"
#include "base/text.h"

struct nk_pool {
    atomic_int_fast64_t references; /* owners, children and live blocks */
    nk_pool *parent;
    const char *name;
    atomic_int_fast64_t current;
    atomic_int_fast64_t peak;
    atomic_int_fast64_t limit;
    atomic_int_fast64_t fail_after;
    atomic_int_fast64_t spilled;
    nk_backing *backing;
    bool is_listed;
    /* The listed children, in a list that runs both ways; under `tree_lock`. */
    nk_pool *youngest;
    nk_pool *older;
    nk_pool *younger;
};

/* Stands in the NK_ALIGNMENT bytes before every block. */
typedef struct {
    nk_pool *pool;
    int64_t size;     /* as asked for */
    int64_t reserved; /* as charged: with this header, the padding and the rounding */
    bool is_backed;
} block_header;

static nk_pool process_pool = {.references = 1, .name = "process", .limit = INT64_MAX, .fail_after = -1};

static pthread_mutex_t tree_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_tree(void)
{
    pthread_mutex_lock(&tree_lock);
}

static void unlock_tree(void)
{
    pthread_mutex_unlock(&tree_lock);
}

__attribute__((constructor(101))) static void hold_lock_across_fork(void)
{
    pthread_atfork(lock_tree, unlock_tree, unlock_tree);
}

nk_pool *nk_pool_process(void)
{
    return &process_pool;
}

nk_status nk_pool_new(nk_ctx *ctx, nk_pool *parent, const char *name, nk_pool **out)
{
    nk_pool *pool = malloc(sizeof *pool);
    if (!pool)
        return NK_FAIL(ctx, NK_NO_MEMORY, "out of memory");
    *pool = (nk_pool){.references = 1,
                      .parent = nk_pool_ref(parent),
                      .name = name ? name : parent->name,
                      .limit = INT64_MAX,
                      .fail_after = -1,
                      .backing = parent->backing,
                      .is_listed = name};
    if (name) {
        lock_tree();
        pool->older = parent->youngest;
        if (pool->older)
            pool->older->younger = pool;
        parent->youngest = pool;
        unlock_tree();
    }
    *out = pool;
    return NK_OK;
}

nk_pool *nk_pool_ref(nk_pool *pool)
{
    atomic_fetch_add(&pool->references, 1);
    return pool;
}

static void destroy(nk_pool *pool)
{
    if (pool->is_listed) {
        lock_tree();
        *(pool->younger ? &pool->younger->older : &pool->parent->youngest) = pool->older;
        if (pool->older)
            pool->older->younger = pool->younger;
        unlock_tree();
    }
    if (pool->backing != pool->parent->backing)
        pool->backing->free(pool->backing);
    free(pool);
}

void nk_pool_unref(nk_pool *pool)
{
    while (pool && atomic_fetch_sub(&pool->references, 1) == 1 && pool != &process_pool) {
        nk_pool *parent = pool->parent;
        destroy(pool);
        pool = parent;
    }
}

const nk_pool *nk_pool_parent(const nk_pool *pool)
{
    return pool->parent;
}

bool nk_pool_is_under(const nk_pool *pool, const nk_pool *ancestor)
{
    while (pool && pool != ancestor)
        pool = pool->parent;
    return pool;
}

const nk_pool *nk_pool_tightest(const nk_pool *pool)
{
    const nk_pool *tightest = pool;
    for (; pool; pool = pool->parent) {
        if (atomic_load(&pool->limit) <= atomic_load(&tightest->limit))
            tightest = pool;
    }
    return tightest;
}

static nk_pool_usage usage_of(const nk_pool *pool, int depth)
{
    return (nk_pool_usage){pool->name, depth, nk_pool_current(pool), nk_pool_peak(pool),
                           nk_pool_spilled(pool)};
}

int64_t nk_pool_list(const nk_pool *pool, nk_pool_usage *out, int64_t capacity)
{
    int64_t count = 0;
    out[count++] = usage_of(pool, 0);
    lock_tree();
    const nk_pool *child = pool->youngest;
    while (child && child->older)
        child = child->older;
    for (; child && count < capacity; child = child->younger)
        out[count++] = usage_of(child, 1);
    unlock_tree();
    return count;
}

void nk_pool_set_backing(nk_pool *pool, nk_backing *backing)
{
    pool->backing = backing;
}

int64_t nk_pool_spilled(const nk_pool *pool)
{
    return atomic_load(&pool->spilled);
}

void nk_pool_add_spilled(nk_pool *pool, int64_t bytes)
{
    for (; pool; pool = pool->parent)
        atomic_fetch_add(&pool->spilled, bytes);
}

int64_t nk_pool_current(const nk_pool *pool)
{
    return atomic_load(&pool->current);
}

int64_t nk_pool_peak(const nk_pool *pool)
{
    return atomic_load(&pool->peak);
}

int64_t nk_pool_limit(const nk_pool *pool)
{
    return atomic_load(&nk_pool_tightest(pool)->limit);
}

void nk_pool_set_limit(nk_pool *pool, int64_t bytes)
{
    atomic_store(&pool->limit, bytes);
    nk_pages_trim(NK_MAX(0, bytes - nk_pool_current(pool)));
}

void nk_pool_reset_peak(nk_pool *pool)
{
    atomic_store(&pool->peak, atomic_load(&pool->current));
}

void nk_pool_fail_after(nk_pool *pool, int64_t count)
{
    atomic_store(&pool->fail_after, count);
}

/* Gives `bytes` back to the pools from `pool` up to, but not including, `stop`. */
static void refund(nk_pool *pool, const nk_pool *stop, int64_t bytes)
{
    for (; pool != stop; pool = pool->parent)
        atomic_fetch_sub(&pool->current, bytes);
}

static bool fault_is_due(nk_pool *pool)
{
    return atomic_load_explicit(&pool->fail_after, memory_order_relaxed) >= 0 &&
           atomic_fetch_sub(&pool->fail_after, 1) == 0;
}

/* A refused charge never shows in `current`, where other threads would count it. Lowers `*room` to what is
 * left. */
static bool add_within_limit(nk_pool *pool, int64_t bytes, int64_t *room)
{
    const int64_t limit = atomic_load(&pool->limit);
    int_fast64_t before = atomic_load(&pool->current);
    while (before + bytes <= limit) {
        if (atomic_compare_exchange_weak(&pool->current, &before, before + bytes)) {
            *room = NK_MIN(*room, limit - before - bytes);
            return true;
        }
    }
    return false;
}

static nk_status refuse(nk_ctx *ctx, const nk_pool *full, int64_t bytes)
{
    return NK_FAIL(ctx, NK_NO_MEMORY,
                   "the %s needs %s more, but %s of the memory limit of %s are in use; raise the limit, "
                   "let go of earlier results, or select less data",
                   ctx->pool->name, nk_size_of(bytes).text, nk_size_of(nk_pool_current(full)).text,
                   nk_size_of(nk_pool_limit(full)).text);
}

static nk_status charge(nk_ctx *ctx, int64_t bytes, int64_t *room)
{
    for (nk_pool *pool = ctx->pool; pool;) {
        const bool is_fault = fault_is_due(pool);
        if (!is_fault && add_within_limit(pool, bytes, room)) {
            pool = pool->parent;
            continue;
        }
        refund(ctx->pool, pool, bytes);
        if (is_fault || !nk_await_memory(ctx, pool, bytes))
            return refuse(ctx, pool, bytes);
        pool = ctx->pool;
    }
    return NK_OK;
}

static void note_peaks(nk_pool *pool)
{
    for (; pool; pool = pool->parent) {
        const int_fast64_t current = atomic_load(&pool->current);
        int_fast64_t peak = atomic_load(&pool->peak);
        while (current > peak && !atomic_compare_exchange_weak(&pool->peak, &peak, current)) {
        }
    }
}

static block_header *header_of(void *block)
{
    return (block_header *)((char *)block - NK_ALIGNMENT);
}

static void *take_charged(nk_ctx *ctx, int64_t reserved, bool *fresh)
{
    int64_t room = INT64_MAX;
    if (charge(ctx, reserved, &room) != NK_OK)
        return NULL;
    void *memory = nk_pages_take(reserved, room, fresh);
    if (!memory) {
        refund(ctx->pool, NULL, reserved);
        nk_error_set(ctx, NK_NO_MEMORY, "the system refused %s of memory for the %s",
                     nk_size_of(reserved).text, ctx->pool->name);
        return NULL;
    }
    note_peaks(ctx->pool);
    return memory;
}

static void *allocate(nk_ctx *ctx, int64_t count, int64_t size, bool zeroed)
{
    int64_t bytes;
    if (count < 0 || __builtin_mul_overflow(count, size, &bytes) || bytes > NK_PAGES_MAX_BYTES) {
        nk_error_set(ctx, NK_NO_MEMORY, "cannot allocate %" PRId64 " items of %" PRId64 " bytes", count,
                     size);
        return NULL;
    }
    const int64_t reserved = nk_pages_round(NK_ALIGNMENT + bytes + NK_PADDING);
    nk_backing *backing = ctx->pool->backing;
    const bool is_backed = backing && reserved >= backing->least_bytes;
    bool fresh = true;
    block_header *header =
        is_backed ? backing->take(ctx, backing, reserved) : take_charged(ctx, reserved, &fresh);
    if (!header)
        return NULL;
    *header = (block_header){nk_pool_ref(ctx->pool), bytes, reserved, is_backed};
    char *block = (char *)header + NK_ALIGNMENT;
    if (zeroed && !fresh)
        memset(block, 0, (size_t)bytes);
    return block;
}

void *nk_alloc(nk_ctx *ctx, int64_t count, int64_t size)
{
    return allocate(ctx, count, size, false);
}

void *nk_alloc_zeroed(nk_ctx *ctx, int64_t count, int64_t size)
{
    return allocate(ctx, count, size, true);
}

void *nk_realloc(nk_ctx *ctx, void *block, int64_t count, int64_t size)
{
    void *moved = nk_alloc(ctx, count, size);
    if (moved && block) {
        memcpy(moved, block, (size_t)NK_MIN(header_of(block)->size, count * size));
        nk_free(block);
    }
    return moved;
}

void nk_free(void *block)
{
    if (!block)
        return;
    const block_header header = *header_of(block);
    if (header.is_backed) {
        header.pool->backing->give(header.pool->backing, header_of(block), header.reserved);
    } else {
        nk_pages_give(header_of(block), header.reserved);
        refund(header.pool, NULL, header.reserved);
    }
    nk_pool_unref(header.pool);
}
