/* One mapping spans all that the file could grow to. A block's room on the disk is taken when it is
 * allocated, so a full disk is an error there and not a signal later. Touched pages count as the process's
 * memory, and the work does not know of them, so a thread beside it keeps handing them back to the system's
 * cache. */
#include "exec/paged.h"

#include <sys/mman.h>
#include <time.h>

#include "base/machine.h"
#include "base/threads.h"
#include "fs/temporary.h"

enum {
    LEAST_PAGED = 1 << 20,
    LEAST_PAGED_IN_TESTS = 16 << 10,
    GRAIN = 64 << 10, /* a multiple of every page size */
    /* Room in the file is not used twice, so the mapping is far larger than what is needed at a time. */
    SPAN_PER_BYTE = 64,
    LEAST_SPAN = 1 << 30,
    RESIDENT_SHARE_OF_LIMIT = 16,
    WATCH_NANOSECONDS = 1000 * 1000,
};

typedef struct {
    nk_backing backing;
    pthread_mutex_t lock;
    int64_t span;
    int64_t most_resident;
    nk_pool *parent;    /* a block of the paged pool itself would keep that from ending */
    nk_temporary *file; /* NULL until a block is taken */
    void *bytes;
    pthread_t watcher;
    bool is_watched;
    atomic_bool has_ended;
} pager;

static void *watch(void *argument)
{
    pager *self = argument;
    for (int64_t baseline = nk_resident_file_bytes(); !atomic_load(&self->has_ended);) {
        (void)nanosleep(&(struct timespec){.tv_nsec = WATCH_NANOSECONDS}, NULL);
        if (nk_resident_file_bytes() - baseline > self->most_resident)
            (void)madvise(self->bytes, (size_t)self->span, MADV_DONTNEED);
    }
    return NULL;
}

/* The lock is held. */
static nk_status start(nk_ctx *ctx, pager *self)
{
    NK_POOL_SCOPE(ctx, self->parent);
    if (!self->file)
        NK_TRY(nk_temporary_new(ctx, "spill a group that exceeds the memory limit", &self->file));
    if (!self->bytes)
        NK_TRY(nk_temporary_map(ctx, self->file, self->span, &self->bytes));
    if (!self->is_watched && !atomic_load(&self->has_ended))
        NK_TRY(nk_thread_start(ctx, watch, self, &self->watcher));
    self->is_watched = true;
    return NK_OK;
}

static int64_t rounded(int64_t bytes)
{
    return (bytes + GRAIN - 1) & -(int64_t)GRAIN;
}

static void *take(nk_ctx *ctx, nk_backing *backing, int64_t bytes)
{
    pager *self = (pager *)backing;
    pthread_mutex_lock(&self->lock);
    const nk_status status = start(ctx, self);
    pthread_mutex_unlock(&self->lock);
    int64_t offset;
    if (status != NK_OK || nk_temporary_extend(ctx, self->file, rounded(bytes), &offset) != NK_OK)
        return NULL;
    if (offset + bytes > self->span) {
        nk_error_set(ctx, NK_NO_MEMORY, "one group needs more than %d times its size to be worked on",
                     SPAN_PER_BYTE);
        return NULL;
    }
    nk_pool_add_spilled(ctx->pool, bytes);
    return (char *)self->bytes + offset;
}

static void give(nk_backing *backing, void *memory, int64_t bytes)
{
    const pager *self = (pager *)backing;
    nk_temporary_discard(self->file, (char *)memory - (char *)self->bytes, rounded(bytes));
}

static void free_pager(nk_backing *backing)
{
    pager *self = (pager *)backing;
    if (self->bytes)
        (void)munmap(self->bytes, (size_t)self->span);
    nk_temporary_free(self->file);
    nk_free(self);
}

static nk_status run_in_pool(nk_ctx *ctx, nk_pool *pool, nk_status (*work)(nk_ctx *ctx, void *state),
                             void *state)
{
    NK_POOL_SCOPE(ctx, pool);
    const nk_arena scratch = ctx->scratch;
    ctx->scratch = (nk_arena){0};
    const nk_status status = work(ctx, state);
    nk_arena_destroy(&ctx->scratch);
    ctx->scratch = scratch;
    /* A failed allocation is passed up as NK_NO_MEMORY, whatever its cause. */
    return status == NK_NO_MEMORY && ctx->error.system_errno ? (ctx->error.status = NK_IO) : status;
}

nk_status nk_run_paged(nk_ctx *ctx, int64_t bytes, nk_status (*work)(nk_ctx *ctx, void *state), void *state)
{
    NK_AUTO(nk_pool) *pool = NULL;
    NK_TRY(nk_pool_new(ctx, ctx->pool, NULL, &pool));
    pager *self;
    NK_NEW(ctx, self, 1);
    *self = (pager){{ctx->settings.spill_bytes ? LEAST_PAGED_IN_TESTS : LEAST_PAGED, take, give, free_pager},
                    PTHREAD_MUTEX_INITIALIZER,
                    rounded(LEAST_SPAN + SPAN_PER_BYTE * bytes),
                    nk_pool_limit(pool) / RESIDENT_SHARE_OF_LIMIT,
                    ctx->pool};
    nk_pool_set_backing(pool, &self->backing);
    const nk_status status = run_in_pool(ctx, pool, work, state);
    atomic_store(&self->has_ended, true);
    if (self->is_watched)
        pthread_join(self->watcher, NULL);
    return status;
}
