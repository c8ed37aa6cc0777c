/* Tapes: rows in order, in a spill file. All that spills is written to tapes, and docs/memory.md says how
 * each operator uses them. */
#pragma once

#include "exec/rowset.h"
#include "exec/tape_block.h"

/* A view, which lasts as long as the nk_tapes that it comes from, and can be read any number of times. */
typedef struct {
    int64_t rows;
    int column_count;
    const nk_field *fields;
    int depth; /* how often its rows have been split up */

    const nk_temporary *file;
    const nk_tape_block *blocks;
    int64_t block_count;
    int64_t first_row; /* among the blocks' */
    int stored_columns;
    const int *columns; /* among those; NULL for all */
} nk_tape;

nk_tape nk_tape_slice(const nk_tape *tape, int64_t first, int64_t rows);
/* Some of its columns; the view is in ctx->scratch. */
NK_CHECKED nk_status nk_tape_select(nk_ctx *ctx, const nk_tape *tape, int count, const int *columns,
                                    nk_tape *out);
/* About what its text takes in memory, and what all of it does with `extra` more bytes for each row. */
int64_t nk_tape_text_bytes(const nk_tape *tape);
int64_t nk_tape_bytes(const nk_tape *tape, int64_t extra);
/* Whether splitting it again is of no use. */
bool nk_tape_is_final(const nk_tape *tape);
/* Whether to work on it in memory: it is final, or that much could be claimed. */
bool nk_tape_fits(const nk_ctx *ctx, const nk_tape *tape, int64_t extra);

/* Delivers the rows, after saying how many there are. */
NK_CHECKED nk_status nk_tape_drive(nk_ctx *ctx, nk_run *run, const nk_tape *tape, nk_consumer *into);
/* The rows from `row` to the end of its block, in `arena`. */
NK_CHECKED nk_status nk_tape_read(nk_ctx *ctx, nk_arena *arena, const nk_tape *tape, int64_t row,
                                  nk_batch *out);
/* One of `count` different rows from all over `rows`; they ascend with `index`. */
int64_t nk_sampled_row(int64_t rows, int64_t count, int64_t index);
/* `count` different rows from all over the tape, in order, each followed by its int64 position. */
NK_CHECKED nk_status nk_tape_sample(nk_ctx *ctx, const nk_tape *tape, int64_t count, nk_rowset **out);

/* A plan that gives the tape's rows, as the input of an operator that is to hold them in memory. */
typedef struct {
    nk_feed feed;
    nk_tape tape;
} nk_tape_plan;

nk_tape_plan nk_tape_plan_of(const nk_tape *tape);

/* Several tapes being written to one file. */
typedef struct nk_tapes nk_tapes;

typedef struct {
    int count;
    int depth;
    int64_t buffer_bytes; /* for all of them together */
    int lanes;            /* one for each thread that may add rows */
} nk_tapes_layout;

NK_INLINE nk_tapes_layout nk_one_tape(int lanes)
{
    return (nk_tapes_layout){1, 0, (int64_t)lanes << 18, lanes};
}

/* How many tapes can be written efficiently through buffers of that size. */
int nk_most_tapes(int64_t buffer_bytes, int lanes);
/* How to split rows that need `bytes` in memory, so that each part is well within what can be claimed. */
nk_tapes_layout nk_tapes_layout_for(const nk_ctx *ctx, int64_t bytes, int depth);

NK_CHECKED nk_status nk_tapes_new(nk_ctx *ctx, int column_count, const nk_field *fields,
                                  nk_tapes_layout layout, nk_tapes **out);
void nk_tapes_free(nk_tapes *tapes);
NK_DEFINE_AUTO(nk_tapes, nk_tapes_free)
/* For threads that find together that they must spill: makes the tapes, unless `*slot` has them by then. */
NK_CHECKED nk_status nk_tapes_start(nk_ctx *ctx, int column_count, const nk_field *fields,
                                    nk_tapes_layout layout, nk_tapes *_Atomic *slot);
int nk_tapes_count(const nk_tapes *tapes);

/* Adds each row to the tape that its label names, or to the first if `labels` is NULL. A tape's rows are in
 * the order of their morsels, each of which keeps to one lane; rows whose order is of no account pass 0. */
NK_CHECKED nk_status nk_tapes_add(nk_ctx *ctx, nk_tapes *tapes, int lane, const nk_batch *batch,
                                  const uint32_t *labels, int64_t morsel);
NK_CHECKED nk_status nk_tapes_finish(nk_ctx *ctx, nk_tapes *tapes);
/* After that. */
nk_tape nk_tapes_get(const nk_tapes *tapes, int index);
