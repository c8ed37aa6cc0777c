/* A writer that queues its chunks as Arrow batches, and the thread that runs a plan into it. */
#include "exec/batches.h"

#include <pthread.h>
#include <unistd.h>

#include "base/sharing.h"
#include "base/threads.h"
#include "column/carried.h"
#include "exec/stream.h"

enum {
    /* The query waits once the queue has reached either. */
    MOST_BATCHES_AHEAD = 8,
    MOST_BYTES_AHEAD = 16 << 20,
    SHARE_OF_LIMIT = 8,
    POLL_NANOSECONDS = 20 * 1000 * 1000,
};

typedef struct entry entry;
struct entry {
    entry *next;
    nk_arrow_batch *batch;
    int64_t bytes;
};

struct nk_batches {
    nk_writer writer;
    nk_ctx ctx; /* the query's */
    nk_control control;
    nk_plan *plan;
    bool optimize;
    pid_t process; /* in which the thread runs; 0 until it does */
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    entry *first;
    entry *last;
    int64_t count;
    int64_t bytes;
    bool unbounded;
    bool ended;
    nk_status status;
};

void nk_arrow_batch_free(nk_arrow_batch *batch)
{
    for (int i = 0; batch && i < batch->column_count; i++) {
        if (batch->columns[i].release)
            batch->columns[i].release(&batch->columns[i]);
    }
    nk_free(batch);
}

typedef struct {
    const nk_chunk *chunk;
    nk_arrow_batch *batch;
    atomic_int_fast64_t bytes;
} conversion;

static int64_t size_of(const nk_vector *vector)
{
    int64_t bytes = vector->length * nk_type_width(vector->type);
    for (int64_t row = 0; nk_type_is_bytes(vector->type) && row < vector->length; row++)
        bytes += ((const nk_string *)vector->values)[row].length;
    return bytes;
}

static nk_status convert_column(nk_ctx *ctx, void *shared, int64_t column)
{
    conversion *work = shared;
    const int64_t count = work->chunk->batch_count;
    nk_vector *vectors;
    NK_SCRATCH(ctx, vectors, count);
    for (int64_t i = 0; i < count; i++) {
        vectors[i] = work->chunk->batches[i].columns[column];
        atomic_fetch_add(&work->bytes, size_of(&vectors[i]));
    }
    return nk_vectors_to_arrow(ctx, vectors[0].type, count, vectors, NULL, &work->batch->columns[column]);
}

static void wait_for_room(nk_batches *self, int64_t most_bytes)
{
    pthread_mutex_lock(&self->lock);
    while (!self->unbounded && (self->count >= MOST_BATCHES_AHEAD || self->bytes > most_bytes))
        pthread_cond_wait(&self->changed, &self->lock);
    pthread_mutex_unlock(&self->lock);
}

static nk_status queue_chunk(nk_ctx *ctx, nk_writer *writer, const nk_chunk *chunk)
{
    nk_batches *self = (nk_batches *)writer;
    nk_query_pause(ctx, true);
    wait_for_room(self, NK_MIN(MOST_BYTES_AHEAD, nk_pool_limit(ctx->pool) / SHARE_OF_LIMIT));
    nk_query_pause(ctx, false);
    NK_TRY(nk_ctx_check(ctx));

    const int count = self->plan->column_count;
    NK_AUTO(nk_arrow_batch) *batch = NULL;
    NK_ASSIGN_MEMORY(batch,
                     nk_alloc_zeroed(ctx, (int64_t)(sizeof *batch + count * sizeof *batch->columns), 1));
    batch->rows = chunk->rows;
    batch->column_count = count;
    conversion work = {chunk, batch};
    NK_TRY(nk_parallel_for(ctx, count, convert_column, &work));
    entry *item;
    NK_NEW(ctx, item, 1);
    *item = (entry){.batch = NK_MOVE(batch), .bytes = work.bytes};

    pthread_mutex_lock(&self->lock);
    *(self->first ? &self->last->next : &self->first) = item;
    self->last = item;
    self->count++;
    self->bytes += item->bytes;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return NK_OK;
}

static nk_status finish(nk_ctx *ctx, nk_writer *writer)
{
    return NK_OK;
}

static void *run_query(void *argument)
{
    nk_batches *self = argument;
    const nk_query_options options = {.optimize = self->optimize};
    self->ctx.settings.cluster =
        NULL; /* it runs beside the caller's later queries, which ranks take in turn */
    const nk_status status = nk_execute_into(&self->ctx, self->plan, &options, &self->writer);
    pthread_mutex_lock(&self->lock);
    self->status = status;
    self->ended = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

nk_status nk_batches_start(nk_ctx *ctx, nk_plan *plan, bool optimize, int64_t batch_rows, nk_batches **out)
{
    if (batch_rows < 1)
        return NK_FAIL(ctx, NK_INVALID, "a batch needs at least one row");
    NK_AUTO(nk_batches) *self = NULL;
    NK_NEW(ctx, self, 1);
    *self = (nk_batches){.writer = {batch_rows, queue_chunk, finish},
                         .plan = nk_plan_ref(plan),
                         .optimize = optimize,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .changed = PTHREAD_COND_INITIALIZER};
    nk_ctx_init(&self->ctx, ctx->pool, ctx->settings, &self->control);
    NK_TRY(nk_thread_start(ctx, run_query, self, &self->thread));
    self->process = getpid();
    *out = NK_MOVE(self);
    return NK_OK;
}

/* Returns with the lock held, unless it fails. */
static nk_status lock_when(nk_ctx *ctx, nk_batches *self, bool a_batch_will_do)
{
    pthread_mutex_lock(&self->lock);
    while (!self->ended && !(a_batch_will_do && self->first)) {
        nk_wait_for(&self->changed, &self->lock, POLL_NANOSECONDS);
        pthread_mutex_unlock(&self->lock);
        nk_progress_follow(ctx, &self->control);
        NK_TRY(nk_ctx_check(ctx));
        pthread_mutex_lock(&self->lock);
    }
    return NK_OK;
}

nk_status nk_batches_next(nk_ctx *ctx, nk_batches *batches, nk_arrow_batch **out)
{
    if (batches->process != getpid())
        return NK_FAIL(ctx, NK_INVALID, "a stream that has been started cannot be read in a forked process");
    NK_TRY(lock_when(ctx, batches, true));
    NK_AUTO_FREE entry *item = batches->first;
    const nk_status status = item ? NK_OK : batches->status;
    if (item) {
        batches->first = item->next;
        batches->count--;
        batches->bytes -= item->bytes;
        pthread_cond_broadcast(&batches->changed);
    }
    pthread_mutex_unlock(&batches->lock);
    if (status != NK_OK)
        ctx->error = batches->ctx.error;
    *out = item ? item->batch : NULL;
    return status;
}

static void lift_bounds(nk_batches *self)
{
    pthread_mutex_lock(&self->lock);
    self->unbounded = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

nk_status nk_batches_run_ahead(nk_ctx *ctx, nk_batches *batches)
{
    if (batches->process != getpid())
        return NK_OK;
    lift_bounds(batches);
    NK_TRY(lock_when(ctx, batches, false));
    pthread_mutex_unlock(&batches->lock);
    return NK_OK;
}

int64_t nk_batches_take_bytes_read(nk_batches *batches)
{
    return atomic_exchange(&batches->control.bytes_read, 0);
}

void nk_batches_free(nk_batches *batches)
{
    /* A fork leaves the thread behind, and its state half changed. */
    if (!batches || (batches->process && batches->process != getpid()))
        return;
    if (batches->process) {
        atomic_store(&batches->control.cancelled, true);
        lift_bounds(batches);
        pthread_join(batches->thread, NULL);
    }
    while (batches->first) {
        NK_AUTO_FREE entry *item = batches->first;
        batches->first = item->next;
        nk_arrow_batch_free(item->batch);
    }
    nk_ctx_destroy(&batches->ctx);
    nk_plan_unref(batches->plan);
    pthread_cond_destroy(&batches->changed);
    pthread_mutex_destroy(&batches->lock);
    nk_free(batches);
}
