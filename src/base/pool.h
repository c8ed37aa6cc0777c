/* Memory pools. Every byte the engine holds is charged to a pool and to all its ancestors
 * (operator, query, process), each with a current size, a peak and a limit. */
#pragma once

#include "base/status.h"

typedef struct nk_ctx nk_ctx;
typedef struct nk_pool nk_pool;

enum {
    NK_ALIGNMENT = 64,
    /* Every allocation, from a pool or an arena, may be read and written this far past its end, so
     * kernels can finish with a whole SIMD register. Foreign buffers promise no such thing. */
    NK_PADDING = 64,
};

/* The root of the tree. It is never freed. */
nk_pool *nk_pool_process(void);
/* `name` must be a string literal; NULL makes an unlisted part of the parent, which is measured apart. A pool
 * lives until its last reference and last allocation go. */
NK_CHECKED nk_status nk_pool_new(nk_ctx *ctx, nk_pool *parent, const char *name, nk_pool **out);
nk_pool *nk_pool_ref(nk_pool *pool);
void nk_pool_unref(nk_pool *pool);
NK_DEFINE_AUTO(nk_pool, nk_pool_unref)

int64_t nk_pool_current(const nk_pool *pool);
int64_t nk_pool_peak(const nk_pool *pool);
/* The least among its own and its ancestors'; INT64_MAX when there is none. */
int64_t nk_pool_limit(const nk_pool *pool);
void nk_pool_set_limit(nk_pool *pool, int64_t bytes);
void nk_pool_reset_peak(nk_pool *pool);
/* The bytes written to spill files under the pool. */
int64_t nk_pool_spilled(const nk_pool *pool);
void nk_pool_add_spilled(nk_pool *pool, int64_t bytes);
/* For fault tests: after `count` more allocations under `pool`, one fails. Negative turns it off. */
void nk_pool_fail_after(nk_pool *pool, int64_t count);

const nk_pool *nk_pool_parent(const nk_pool *pool);
bool nk_pool_is_under(const nk_pool *pool, const nk_pool *ancestor); /* or is that pool itself */
/* The pool, or the ancestor, whose limit is the least. */
const nk_pool *nk_pool_tightest(const nk_pool *pool);

typedef struct {
    const char *name;
    int depth;
    int64_t current;
    int64_t peak;
    int64_t spilled;
} nk_pool_usage;

/* Writes the pool and its children, oldest first, as far as there is room for them. Returns how many. */
int64_t nk_pool_list(const nk_pool *pool, nk_pool_usage *out, int64_t capacity);

/* Another source of memory, which no limit counts. An implementation puts this first in a struct of its own.
 */
typedef struct nk_backing nk_backing;
struct nk_backing {
    int64_t least_bytes; /* smaller blocks come from the pool as usual */
    /* Zeroed and aligned, or NULL with the error set. */
    void *(*take)(nk_ctx *ctx, nk_backing *self, int64_t bytes);
    void (*give)(nk_backing *self, void *memory, int64_t bytes);
    void (*free)(nk_backing *self);
};

/* For a new pool, which takes the backing over and passes it on to the children that it gets. */
void nk_pool_set_backing(nk_pool *pool, nk_backing *backing);

/* `count * size` aligned bytes from ctx->pool, or NULL with the error set. */
NK_CHECKED void *nk_alloc(nk_ctx *ctx, int64_t count, int64_t size);
NK_CHECKED void *nk_alloc_zeroed(nk_ctx *ctx, int64_t count, int64_t size);
/* Like realloc: on failure the old block stays valid. */
NK_CHECKED void *nk_realloc(nk_ctx *ctx, void *block, int64_t count, int64_t size);
/* Any thread may free a block, at any time. Accepts NULL. */
void nk_free(void *block);

#define NK_ASSIGN_MEMORY(pointer, allocation)  \
    do {                                       \
        void *const nk_memory_ = (allocation); \
        if (NK_UNLIKELY(!nk_memory_))          \
            return NK_NO_MEMORY;               \
        (pointer) = nk_memory_;                \
    } while (0)

/* These set `pointer` to `count` elements of its own type (bytes for void *), or return NK_NO_MEMORY. */
#define NK_NEW(ctx, pointer, count) NK_ASSIGN_MEMORY(pointer, nk_alloc(ctx, count, sizeof *(pointer)))
#define NK_NEW_ZEROED(ctx, pointer, count) \
    NK_ASSIGN_MEMORY(pointer, nk_alloc_zeroed(ctx, count, sizeof *(pointer)))
#define NK_RESIZE(ctx, pointer, count) \
    NK_ASSIGN_MEMORY(pointer, nk_realloc(ctx, pointer, count, sizeof *(pointer)))
/* Makes room for `needed` elements in a growing array, doubling `capacity`. */
#define NK_RESERVE(ctx, pointer, capacity, needed)                                        \
    do {                                                                                  \
        if ((needed) > (capacity)) {                                                      \
            const int64_t nk_grown_ = NK_MAX((int64_t)(needed), 2 * (int64_t)(capacity)); \
            NK_RESIZE(ctx, pointer, nk_grown_);                                           \
            (capacity) = nk_grown_;                                                       \
        }                                                                                 \
    } while (0)

/* `NK_AUTO_FREE int64_t *counts = NULL;` */
#define NK_AUTO_FREE __attribute__((cleanup(nk_free_cleanup)))
NK_INLINE void nk_free_cleanup(void *slot)
{
    void *block;
    __builtin_memcpy(&block, slot, sizeof block);
    nk_free(block);
}
