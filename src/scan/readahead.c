/* Tasks are fetched by stretches: one task, or several small ones in a row of the same file. Half of the
 * bytes are for the stretches that threads are in, and half for those that follow them. */
#include "scan/readahead.h"

#include <pthread.h>

enum {
    SMALL_STRETCH_BYTES = 512 << 10,
    /* What a stretch counts for at least, which bounds the requests that wait. */
    LEAST_COST_BYTES = 512 << 10,
    /* For each range of a task of which few rows are wanted. */
    GLIMPSE_BYTES = 1 << 20,
};

typedef struct {
    const nk_file *file;
    int64_t first_range;
    int64_t range_count;
    int64_t bytes;
    int64_t rows;
    int64_t wanted_rows;
    int64_t tasks_left;
    bool is_started;
    nk_prefetch *prefetch;
} stretch;

struct nk_readahead {
    nk_range *ranges;
    int64_t range_count;
    int64_t range_capacity;
    int64_t *stretch_of; /* each task's, or -1 */
    stretch *stretches;
    int64_t count;
    int threads;       /* that can be in different stretches */
    int readers;       /* that are to be expected in one */
    int64_t allowance; /* of one stretch, and of those ahead of one thread */
    pthread_mutex_t lock;
    int64_t held;
    int64_t reach; /* how many stretches to look ahead */
};

static nk_status list_ranges(nk_ctx *ctx, nk_readahead *self, const nk_scan_task *task,
                             const nk_readahead_options *options, stretch *out)
{
    *out = (stretch){.first_range = self->range_count, .rows = task->rows, .tasks_left = 1};
    out->wanted_rows =
        NK_MIN(options->end_row, task->start + task->rows) - NK_MAX(options->first_row, task->start);
    if (out->wanted_rows <= 0 || !task->fragment->is_remote)
        return NK_OK;
    for (const int *column = options->columns; column < options->columns + options->column_count; column++) {
        const nk_file *file;
        nk_range range;
        for (int part = 0;
             *column >= 0 && (file = task->fragment->format->task_range(task, *column, part, &range));
             part++) {
            NK_RESERVE(ctx, self->ranges, self->range_capacity, self->range_count + 1);
            self->ranges[self->range_count++] = range;
            out->file = file;
            out->range_count++;
            out->bytes += range.end - range.start;
        }
    }
    return NK_OK;
}

/* Returns the place of the stretch that it becomes part of. */
static int64_t add_task(nk_readahead *self, stretch task)
{
    stretch *last = &self->stretches[NK_MAX(self->count - 1, 0)];
    if (self->count == 0 || last->file != task.file ||
        last->bytes + task.bytes > NK_MIN(SMALL_STRETCH_BYTES, self->allowance)) {
        self->stretches[self->count] = task;
        return self->count++;
    }
    last->range_count += task.range_count;
    last->bytes += task.bytes;
    last->rows += task.rows;
    last->wanted_rows += task.wanted_rows;
    last->tasks_left++;
    return self->count - 1;
}

nk_status nk_readahead_new(nk_ctx *ctx, int64_t count, const nk_scan_task *const *tasks,
                           nk_readahead_options options, nk_readahead **out)
{
    const int threads = ctx->settings.threads;
    const int64_t half = nk_readahead_bytes(ctx) / 2;
    NK_AUTO(nk_readahead) *self = NULL;
    NK_NEW(ctx, self, 1);
    *self = (nk_readahead){.allowance = half / threads, .lock = PTHREAD_MUTEX_INITIALIZER};
    NK_NEW(ctx, self->stretch_of, count);
    NK_NEW(ctx, self->stretches, count);
    for (int64_t i = 0; i < count; i++) {
        stretch task;
        NK_TRY(list_ranges(ctx, self, tasks[i], &options, &task));
        self->stretch_of[i] = task.file ? add_task(self, task) : -1;
    }
    *out = NULL;
    if (self->count == 0)
        return NK_OK;
    self->threads = (int)NK_MIN(threads, self->count);
    self->readers = (threads - 1) / self->threads + 1;
    self->allowance = half / self->threads;
    self->reach = options.may_stop ? 0 : self->count;
    *out = NK_MOVE(self);
    return NK_OK;
}

void nk_readahead_free(nk_readahead *readahead)
{
    if (!readahead)
        return;
    for (int64_t i = 0; i < readahead->count; i++)
        nk_prefetch_free(readahead->stretches[i].prefetch);
    pthread_mutex_destroy(&readahead->lock);
    nk_free(readahead->ranges);
    nk_free(readahead->stretch_of);
    nk_free(readahead->stretches);
    nk_free(readahead);
}

/* The most that its prefetch may hold: its bytes and the gaps between them, or less. */
static int64_t cost_of(const nk_readahead *self, const stretch *one)
{
    const double share = NK_MIN(1, 2 * (double)one->wanted_rows / (double)one->rows);
    const int64_t whole = NK_MAX(one->bytes + one->bytes / 8, LEAST_COST_BYTES);
    const int64_t part = NK_MAX((int64_t)(share * (double)whole), one->range_count * GLIMPSE_BYTES);
    return NK_MIN(NK_MIN(whole, part), self->allowance);
}

static nk_status start(nk_ctx *ctx, nk_readahead *self, stretch *one)
{
    if (one->is_started)
        return NK_OK;
    one->is_started = true;
    NK_TRY(nk_prefetch_new(ctx, one->file, one->range_count, self->ranges + one->first_range,
                           cost_of(self, one), self->readers, &one->prefetch));
    self->held += cost_of(self, one);
    return NK_OK;
}

static nk_status start_from(nk_ctx *ctx, nk_readahead *self, stretch *first)
{
    NK_TRY(start(ctx, self, first));
    int64_t ahead = 0;
    for (stretch *next = first + 1; next < self->stretches + self->count && next - first <= self->reach;
         next++) {
        const int64_t cost = cost_of(self, next);
        ahead += cost;
        if (ahead > self->allowance ||
            (!next->is_started && self->held + cost > self->allowance * self->threads))
            break;
        NK_TRY(start(ctx, self, next));
    }
    return NK_OK;
}

nk_status nk_readahead_enter(nk_ctx *ctx, nk_readahead *readahead, int64_t task)
{
    if (!readahead || readahead->stretch_of[task] < 0)
        return NK_OK;
    pthread_mutex_lock(&readahead->lock);
    const nk_status status = start_from(ctx, readahead, &readahead->stretches[readahead->stretch_of[task]]);
    pthread_mutex_unlock(&readahead->lock);
    return status;
}

void nk_readahead_finish(nk_readahead *readahead, int64_t task)
{
    if (!readahead || readahead->stretch_of[task] < 0)
        return;
    stretch *one = &readahead->stretches[readahead->stretch_of[task]];
    pthread_mutex_lock(&readahead->lock);
    if (--one->tasks_left == 0 && one->prefetch) {
        nk_prefetch_free(NK_MOVE(one->prefetch));
        readahead->held -= cost_of(readahead, one);
        readahead->reach = NK_MIN(2 * readahead->reach + 1, readahead->count);
    }
    pthread_mutex_unlock(&readahead->lock);
}
