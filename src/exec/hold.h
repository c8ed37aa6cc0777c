/* How an operator holds its input: in memory, as a store does, for as long as there is room for the rows and
 * for the work on them, and otherwise on a tape. */
#pragma once

#include "base/sharing.h"
#include "exec/tape.h"

typedef struct {
    nk_consumer consumer;
    /* Once it is finished: the rows, or NULL if they are on the tape. */
    nk_rowset *rows;
    nk_tape tape;
    bool never_spills; /* its owner may set this before the first row */

    int column_count;
    const nk_field *fields;
    int64_t row_bytes;
    int64_t extra;
    int lanes;
    bool has_text;
    bool is_placed;
    atomic_int_fast64_t stored;
    nk_store *store;
    nk_tapes *_Atomic tapes;
    nk_claim claim;
} nk_hold;

/* Borrows `fields`. `extra` is what the operator will need for each row beside the row itself. */
NK_CHECKED nk_status nk_hold_new(nk_ctx *ctx, int column_count, const nk_field *fields, int64_t extra,
                                 nk_hold **out);
void nk_hold_free(nk_hold *hold);
NK_DEFINE_AUTO(nk_hold, nk_hold_free)
NK_CHECKED nk_status nk_hold_finish(nk_ctx *ctx, nk_hold *hold);
/* Before its first row: sends them all to the tape. */
NK_CHECKED nk_status nk_hold_spill(nk_ctx *ctx, nk_hold *hold);
/* Says that the operator has taken all the extra memory that it will. */
void nk_hold_settle(nk_hold *hold);

/* Runs `plan` into `front`, which is the hold's consumer or leads to it, and finishes the hold. The rows of
 * an nk_tape_plan are always held in memory. `hints` may be NULL. */
NK_CHECKED nk_status nk_hold_fill(nk_ctx *ctx, nk_run *run, const nk_plan *plan, const nk_key_hints *hints,
                                  nk_consumer *front, nk_hold *hold);
/* All of that, for the rows of `plan` as they are. */
NK_CHECKED nk_status nk_hold_plan(nk_ctx *ctx, nk_run *run, const nk_plan *plan, const nk_key_hints *hints,
                                  int64_t extra, nk_hold **out);

NK_INLINE int64_t nk_hold_count(const nk_hold *hold)
{
    return hold->rows ? hold->rows->rows : hold->tape.rows;
}

/* Delivers `count` of the rows from `first`, after saying how many. */
NK_CHECKED nk_status nk_hold_drive(nk_ctx *ctx, nk_run *run, const nk_hold *hold, int64_t first,
                                   int64_t count, nk_consumer *into);

/* A plan that gives a finished hold's rows. */
typedef struct {
    nk_feed feed;
    const nk_hold *hold;
} nk_held_plan;

nk_held_plan nk_held_plan_of(const nk_hold *hold);
