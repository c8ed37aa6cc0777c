/* Partial groups as rows of plain columns, which can be written to tapes and merged again. Nothing is rounded
 * on the way, so the results have the bits that they would have had in memory.
 *
 * A row has the keys, a count of values for each column that is aggregated, and then each state: a column for
 * each of its words, and one of bytes for its string or its list. A long list takes several rows. */
#pragma once

#include "exec/aggregator.h"
#include "exec/tape.h"
#include "expr/value_list.h"

typedef struct {
    const nk_accumulator *accumulator;
    nk_type type; /* of the argument */
    int output;   /* the first that uses it */
    bool is_list;
    bool has_bytes; /* its first column holds a list, or a string that stands for its first two words */
    int column;
    int column_count;
} nk_saved_state;

typedef struct {
    nk_aggregate_method method;
    nk_type type; /* of the argument */
    int argument; /* its column in the input, or -1 */
    int count;    /* which count of values is its own */
    int state;    /* or -1 */
    bool is_count;
    double option;
} nk_saved_output;

typedef struct {
    bool has_lists;
    bool is_ordered; /* the last output is then the group's least ordinal */
    int key_count;
    int count_count;
    int *count_outputs; /* the first output that uses each count */
    int state_count;
    nk_saved_state *states;
    int output_count;
    nk_saved_output *outputs;
    int column_count;
    nk_field *fields;        /* of a saved row */
    nk_field *result_fields; /* the keys and the outputs */
} nk_saved_layout;

NK_CHECKED nk_status nk_saved_layout_init(nk_ctx *ctx, nk_arena *arena, const nk_aggregator_spec *spec,
                                          nk_saved_layout *out);

/* Gives `add` the groups as batches of saved rows. */
NK_CHECKED nk_status nk_save_groups(nk_ctx *ctx, const nk_saved_layout *layout,
                                    const nk_partial_groups *groups,
                                    nk_status (*add)(nk_ctx *ctx, void *state, const nk_batch *batch),
                                    void *state);
/* An array of one state for each of the saved rows, in ctx->scratch. What they point to is in `memory`.
 * `columns` are the state's own. */
NK_CHECKED nk_status nk_restore_states(nk_ctx *ctx, const nk_saved_state *state, const nk_vector *columns,
                                       nk_state_memory *memory, void **out);

/* The words of each of a list's values. */
NK_INLINE int nk_saved_value_words(const nk_saved_state *state)
{
    const int words = state->accumulator->value_words;
    return words ? words : nk_type_width(state->type) > 8 ? 2 : 1;
}

/* Merges the groups on each of the finished tapes, and delivers their keys and outputs in no order. */
NK_CHECKED nk_status nk_merge_saved_groups(nk_ctx *ctx, nk_run *run, const nk_saved_layout *layout,
                                           const nk_tapes *tapes, nk_consumer *into);
