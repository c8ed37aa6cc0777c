/* Splitting rows among tapes by the hash of their keys, so that equal keys meet. */
#pragma once

#include "exec/tape.h"

typedef struct {
    nk_tapes_layout layout;
    /* Whether the rows with this hash, which a sample found to be many, get the last tape to themselves. */
    bool has_heavy;
    uint64_t heavy;
} nk_split;

/* A split for the rows of `tape`, which need `bytes` in memory. */
NK_CHECKED nk_status nk_split_for(nk_ctx *ctx, const nk_tape *tape, int key_count, const int *keys,
                                  int64_t bytes, nk_split *out);
/* Each row's tape, in ctx->scratch. `keys` is NULL if they are the first columns. */
NK_CHECKED nk_status nk_split_labels(nk_ctx *ctx, const nk_split *split, const nk_batch *batch, int key_count,
                                     const int *keys, uint32_t **out);
/* Whether all the rows have the same keys, and so cannot be split. */
NK_CHECKED nk_status nk_tape_has_one_key(nk_ctx *ctx, const nk_tape *tape, int key_count, const int *keys,
                                         bool *out);

typedef enum {
    NK_IN_ANY_ORDER,
    NK_IN_ORDER,
    NK_WITH_ORDINALS,  /* in order, and with one more int64 column that ascends */
    NK_WITH_POSITIONS, /* the same, counting from 0; for a plan that says how many rows it has */
} nk_scattering;

/* Runs `plan` into new tapes. `hints` may be NULL. */
NK_CHECKED nk_status nk_scatter(nk_ctx *ctx, nk_run *run, const nk_plan *plan, const nk_key_hints *hints,
                                int key_count, const int *keys, const nk_split *split, nk_scattering how,
                                nk_tapes **out);
NK_CHECKED nk_status nk_scatter_tape(nk_ctx *ctx, nk_run *run, const nk_tape *tape, int key_count,
                                     const int *keys, const nk_split *split, nk_scattering how,
                                     nk_tapes **out);
