/* A result of known length claims its memory first, so that the operators under it spill in time. When memory
 * runs out, the rows that are still to come are counted for a while, to tell the user what it would take. */
#include "exec/collect.h"

#include <inttypes.h>
#include <time.h>

#include "base/sharing.h"
#include "exec/picks.h"
#include "exec/result.h"
#include "exec/run.h"
#include "kernel/take.h"

enum {
    /* Counting goes on for this long, and for so many times as long as the query has run. That is
     * processor time, so that the message is the same on a busy machine. */
    COUNTING_NANOSECONDS = 1000 * 1000 * 1000,
    COUNTING_FACTOR = 3,
};

typedef struct {
    nk_feed feed;
    nk_consumer consumer;
    const nk_plan *plan;
    nk_picks *picks; /* may be NULL */
    int64_t started;
    int64_t expected; /* or -1 */
    bool has_all_rows;
    atomic_int_fast64_t rows;
    atomic_int_fast64_t deadline; /* 0 until memory has run out */
    atomic_int_fast64_t sampled_rows;
    atomic_int_fast64_t sampled_text;
} collecting;

static collecting *owner_of(const nk_consumer *consumer)
{
    return (collecting *)((char *)consumer - offsetof(collecting, consumer));
}

static void sample_text(collecting *self, const nk_batch *batch)
{
    int64_t bytes = 0;
    for (int c = 0; c < batch->column_count; c++) {
        for (int64_t row = 0; nk_type_is_bytes(batch->columns[c].type) && row < batch->rows; row++) {
            const nk_scalar value = nk_vector_get(&batch->columns[c], row);
            bytes += value.valid ? value.value.string.length : 0;
        }
    }
    atomic_fetch_add(&self->sampled_text, bytes);
    atomic_fetch_add(&self->sampled_rows, batch->rows);
}

static int64_t processor_nanoseconds(void)
{
    return (int64_t)clock() * (1000000000 / CLOCKS_PER_SEC);
}

static void start_counting(collecting *self)
{
    const int64_t so_far = nk_clock_nanoseconds() - self->started;
    atomic_store(&self->deadline, processor_nanoseconds() + COUNTING_NANOSECONDS + COUNTING_FACTOR * so_far);
}

static nk_status expect(nk_ctx *ctx, nk_consumer *consumer, int64_t rows)
{
    collecting *self = owner_of(consumer);
    self->expected = rows;
    const nk_status status = nk_expect(ctx, consumer->next, rows);
    if (status != NK_NO_MEMORY)
        return status;
    start_counting(self);
    return NK_OK;
}

static nk_status push(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    collecting *self = owner_of(consumer);
    if (self->expected < 0)
        atomic_fetch_add_explicit(&self->rows, batch->rows, memory_order_relaxed);
    if (!atomic_load_explicit(&self->deadline, memory_order_relaxed)) {
        const nk_status status = nk_push(ctx, consumer->next, batch, origin);
        if (status != NK_NO_MEMORY)
            return status;
        start_counting(self);
    }
    if (atomic_load(&self->sampled_rows) < ctx->settings.morsel_rows)
        sample_text(self, batch);
    const bool goes_on = self->expected < 0 && processor_nanoseconds() < atomic_load(&self->deadline);
    return goes_on ? NK_OK : NK_FAIL(ctx, NK_NO_MEMORY, "the result does not fit in memory");
}

static nk_status produce(nk_ctx *ctx, nk_run *run, const nk_feed *feed, nk_consumer *into)
{
    collecting *self = (collecting *)feed;
    self->consumer =
        nk_streaming(ctx, push, self->picks ? nk_picks_consumer(ctx, self->picks, into) : into, false);
    self->consumer.expect = expect;
    NK_TRY(
        nk_produce(ctx, run, self->picks ? nk_picks_input(self->picks) : self->plan, NULL, &self->consumer));
    self->has_all_rows = true;
    return atomic_load(&self->deadline) ? NK_FAIL(ctx, NK_NO_MEMORY, "the result does not fit in memory")
                                        : NK_OK;
}

/* Without text, whose place an offset takes. */
static double fixed_bytes(const nk_plan *plan, int64_t rows)
{
    int64_t width = 0;
    for (int c = 0; c < plan->column_count; c++)
        width += nk_type_is_bytes(plan->fields[c].type) ? (int)sizeof(int64_t)
                                                        : nk_type_width(plan->fields[c].type);
    return (double)rows * (double)width;
}

static nk_status too_large(nk_ctx *ctx, const collecting *self)
{
    const bool is_counted = self->expected >= 0 || self->has_all_rows;
    const int64_t rows = self->expected >= 0 ? self->expected : self->rows;
    bool is_measured = true;
    for (int c = 0; c < self->plan->column_count; c++)
        is_measured &= self->sampled_rows || !nk_type_is_bytes(self->plan->fields[c].type);
    const double sampled = (double)self->sampled_text / (double)NK_MAX(1, self->sampled_rows);
    const double text = (sampled + (self->picks ? nk_picks_text_per_row(self->picks) : 0)) * (double)rows;
    const double bytes = NK_MIN(fixed_bytes(self->plan, rows) + text, 0x1p62);
    const nk_pool *tightest = nk_pool_tightest(ctx->pool);
    const int64_t others = nk_pool_current(tightest);
    const bool fits_once = bytes <= (double)(nk_pool_limit(tightest) - others);
    return NK_FAIL(ctx, NK_NO_MEMORY,
                   "the result has %s%" PRId64
                   " rows and takes %s %s%s, but the memory limit is %s and %s are in "
                   "use; write it to a file, read it in batches, select less, or raise the limit",
                   is_counted ? "" : "more than ", rows, is_counted && is_measured ? "about" : "at least",
                   nk_size_of((int64_t)bytes).text, fits_once ? " (more while it is put together)" : "",
                   nk_size_of(nk_pool_limit(tightest)).text, nk_size_of(others).text);
}

static nk_status collect(nk_ctx *ctx, nk_run *run, collecting *self, const nk_field *fields, nk_table **out)
{
    nk_plan *feed = &self->feed.plan;
    if (!self->picks)
        return nk_result_collect(ctx, run, feed, fields, out);
    NK_AUTO(nk_table) *others = NULL;
    feed->fields = nk_picks_others(self->picks, &feed->column_count);
    NK_TRY(nk_result_collect(ctx, run, feed, feed->fields, &others));
    return nk_picks_finish(ctx, self->picks, others, fields, out);
}

nk_status nk_collect(nk_ctx *ctx, nk_run *run, const nk_plan *plan, const nk_field *fields, nk_table **out)
{
    NK_AUTO(nk_pool) *pool = NULL;
    NK_TRY(nk_pool_new(ctx, run->pool, "result", &pool));
    NK_POOL_SCOPE(ctx, pool);
    collecting self = {nk_feed_of(produce, plan->column_count, plan->fields, plan->exact_rows), .plan = plan,
                       .started = nk_clock_nanoseconds(), .expected = -1};
    self.feed.plan.estimated_rows = plan->estimated_rows;
    self.feed.plan.any_order = plan->any_order;
    const int64_t limit = nk_pool_limit(pool);
    const double bytes = fixed_bytes(plan, NK_MAX(0, plan->exact_rows));
    if (bytes >= (double)limit) {
        self.expected = plan->exact_rows;
        return too_large(ctx, &self);
    }
    NK_AUTO_CLAIM claim = {0};
    nk_claim_take(ctx, &claim, (int64_t)bytes);
    NK_AUTO(nk_picks) *picks = NULL;
    NK_TRY(nk_picks_new(ctx, run, plan, &picks));
    self.picks = picks;
    const nk_status status = collect(ctx, run, &self, fields, out);
    const bool is_to_blame = self.deadline || self.has_all_rows || nk_pool_peak(pool) > limit / 2;
    return status == NK_NO_MEMORY && is_to_blame && limit < INT64_MAX ? too_large(ctx, &self) : status;
}
