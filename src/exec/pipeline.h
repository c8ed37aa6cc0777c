/* Pipelines: sources push batches, on every thread at once, through a chain of consumers.
 *
 * An operator is one function that delivers its node's rows to a consumer. A streaming operator puts a
 * consumer of its own in front and asks its input to produce; a blocking one first drains its input into a
 * sink and then becomes a source. Order needs no coordination: sources number their morsels in the order in
 * which they run, one thread handles a whole morsel, and sinks put rows back in order by that number. */
#pragma once

#include "base/threads.h"
#include "exec/key_hint.h"
#include "plan/plan.h"

enum {
    NK_MORSEL_BITS = 27
};

typedef struct {
    int64_t morsel;
    int64_t row; /* of the batch's first row among all the rows, if `expect` was called */
} nk_origin;

/* How a sink that must not hold all its rows gets them in waves. Its source runs `morsels` morsels, calls
 * `settle` on the query's own thread, and goes on. All rows yet to come then follow those delivered. */
typedef struct nk_waves nk_waves;
struct nk_waves {
    int64_t morsels; /* `settle` may change it */
    nk_status (*settle)(nk_ctx *ctx, nk_waves *self);
    void *owner;
};

typedef struct nk_consumer nk_consumer;
struct nk_consumer {
    /* Called on many threads, never with an empty batch. */
    nk_status (*push)(nk_ctx *ctx, nk_consumer *self, const nk_batch *batch, nk_origin origin);
    /* Optional. Called before the first batch, when the number of rows to come is known. */
    nk_status (*expect)(nk_ctx *ctx, nk_consumer *self, int64_t rows);
    /* Optional. No more rows are wanted from this morsel or later ones. */
    const atomic_int_fast64_t *cutoff;
    nk_waves *waves;   /* optional */
    nk_pool *pool;     /* its operator's */
    nk_consumer *next; /* for a streaming operator */
};

typedef struct nk_run nk_run;

/* What an operator is asked to do. */
typedef struct {
    nk_run *run;
    const nk_plan *plan;
    const nk_key_hints *hints; /* on the node's columns; never NULL */
    nk_consumer *into;
} nk_step;

/* Delivers the rows of `plan` to `into`. `hints` may be NULL. */
NK_CHECKED nk_status nk_produce(nk_ctx *ctx, nk_run *run, const nk_plan *plan, const nk_key_hints *hints,
                                nk_consumer *into);

/* A stand-in for a node's input, which operators make for each other. It is no part of a run. */
#define NK_PLAN_FEED NK_PLAN_KIND_COUNT
typedef struct nk_feed nk_feed;
typedef nk_status (*nk_feed_function)(nk_ctx *ctx, nk_run *run, const nk_feed *self, nk_consumer *into);
struct nk_feed {
    nk_plan plan;
    nk_feed_function produce;
};

/* `rows` is -1 if unknown. */
nk_feed nk_feed_of(nk_feed_function produce, int column_count, const nk_field *fields, int64_t rows);

NK_CHECKED nk_status nk_produce_scan(nk_ctx *ctx, const nk_step *step);
NK_CHECKED nk_status nk_produce_filter(nk_ctx *ctx, const nk_step *step);
NK_CHECKED nk_status nk_produce_project(nk_ctx *ctx, const nk_step *step);
NK_CHECKED nk_status nk_produce_join(nk_ctx *ctx, const nk_step *step);
NK_CHECKED nk_status nk_produce_aggregate(nk_ctx *ctx, const nk_step *step);
NK_CHECKED nk_status nk_produce_distinct(nk_ctx *ctx, const nk_step *step);
NK_CHECKED nk_status nk_produce_sort(nk_ctx *ctx, const nk_step *step);
NK_CHECKED nk_status nk_produce_limit(nk_ctx *ctx, const nk_step *step);
NK_CHECKED nk_status nk_produce_concat(nk_ctx *ctx, const nk_step *step);
NK_CHECKED nk_status nk_produce_row_number(nk_ctx *ctx, const nk_step *step);
NK_CHECKED nk_status nk_produce_window(nk_ctx *ctx, const nk_step *step);
NK_CHECKED nk_status nk_produce_explode(nk_ctx *ctx, const nk_step *step);
NK_CHECKED nk_status nk_produce_exchange(nk_ctx *ctx, const nk_step *step);
NK_CHECKED nk_status nk_produce_halo(nk_ctx *ctx, const nk_step *step);
NK_CHECKED nk_status nk_produce_window_across(nk_ctx *ctx, const nk_step *step);
NK_CHECKED nk_status nk_produce_saved_groups(nk_ctx *ctx, const nk_step *step);
NK_CHECKED nk_status nk_produce_merged_groups(nk_ctx *ctx, const nk_step *step);

typedef nk_status (*nk_push_function)(nk_ctx *ctx, nk_consumer *self, const nk_batch *batch,
                                      nk_origin origin);

/* A consumer that ends a pipeline. */
nk_consumer nk_sink(const nk_ctx *ctx, nk_push_function push);
/* A consumer that passes rows on to `next`; `one_to_one` if it gives exactly one row for each. */
nk_consumer nk_streaming(const nk_ctx *ctx, nk_push_function push, nk_consumer *next, bool one_to_one);
/* One that stands between only to keep each source's count of rows from passing for the whole. */
nk_consumer nk_in_parts(const nk_ctx *ctx, nk_consumer *next);

NK_CHECKED nk_status nk_push(nk_ctx *ctx, nk_consumer *into, const nk_batch *batch, nk_origin origin);
NK_CHECKED nk_status nk_expect(nk_ctx *ctx, nk_consumer *into, int64_t rows);

NK_INLINE bool nk_wants(const nk_consumer *into, int64_t morsel)
{
    return !into->cutoff || morsel < atomic_load(into->cutoff);
}

/* Whether a source that starts now would be wanted at all. */
bool nk_wants_more(const nk_run *run, const nk_consumer *into);

/* Runs `task` for each of a source's morsels. `*first_morsel` is first set to the number of the first. */
NK_CHECKED nk_status nk_drive(nk_ctx *ctx, nk_run *run, const nk_consumer *into, int64_t morsels,
                              int64_t *first_morsel, nk_task task, void *shared);

/* A source whose rows can be read by position. `read` may give fewer than `count` rows, but not none. */
typedef struct {
    int64_t rows;
    nk_status (*read)(nk_ctx *ctx, const void *state, int64_t first, int64_t count, nk_batch *out);
    const void *state;
    int64_t morsel_rows; /* 0 for the usual */
} nk_row_source;

NK_CHECKED nk_status nk_drive_rows(nk_ctx *ctx, nk_run *run, nk_row_source source, nk_consumer *into);

/* Numbers one thread's rows so that the numbers ascend in row order across all threads. */
typedef struct {
    _Alignas(NK_ALIGNMENT) int64_t morsel;
    int64_t rows;
} nk_ordinals;

/* `batch` with one more int64 column: first, first + 1, and so on. */
NK_CHECKED nk_status nk_batch_append_sequence(nk_ctx *ctx, const nk_batch *batch, int64_t first,
                                              nk_batch *out);
/* Gives a batch's rows their numbers, which count up from `*first`. */
NK_CHECKED nk_status nk_ordinals_take(nk_ctx *ctx, nk_ordinals *ordinals, int64_t rows, nk_origin origin,
                                      int64_t *first);
NK_CHECKED nk_status nk_batch_append_ordinals(nk_ctx *ctx, nk_ordinals *ordinals, const nk_batch *batch,
                                              nk_origin origin, nk_batch *out);
/* The vectors at these positions of `columns`, flattened, in ctx->scratch. */
NK_CHECKED nk_status nk_flat_columns(nk_ctx *ctx, const nk_vector *columns, int count, const int *positions,
                                     nk_vector **out);
/* The same rows of each of `columns`, as views in ctx->scratch. */
NK_CHECKED nk_status nk_slice_columns(nk_ctx *ctx, const nk_vector *columns, int count, int64_t first,
                                      int64_t rows, nk_vector **out);
/* 0, 1, 2 and so on, in ctx->scratch. */
NK_CHECKED nk_status nk_first_columns(nk_ctx *ctx, int count, int **out);
/* `fields`, and then `numbers` of int64, in ctx->scratch. */
NK_CHECKED nk_status nk_fields_with_numbers(nk_ctx *ctx, int count, const nk_field *fields, int numbers,
                                            nk_field **out);
/* What a row takes in flat vectors, without the text of long strings. */
int64_t nk_row_bytes(int count, const nk_field *fields);
