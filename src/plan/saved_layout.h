/* Partial groups as rows of plain columns, which can be written to tapes or sent to other ranks, and merged
 * again. Nothing is rounded on the way, so the results have the bits that they would have had in memory.
 *
 * A row has the keys, a count of values for each column that is aggregated, and then each state: a column for
 * each of its words, and one of bytes for its string or its list. A long list takes several rows. */
#pragma once

#include "expr/accumulator.h"
#include "plan/plan.h"

typedef struct {
    int column_count; /* of the input */
    const nk_field *fields;
    int key_count;
    const int *keys;
    int aggregation_count;
    const nk_aggregation *aggregations;
    bool ordered;         /* deliver the groups by first appearance */
    double expected_rows; /* of the input; 0 or less if unknown */
} nk_aggregator_spec;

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

struct nk_saved_layout {
    bool has_lists;
    bool is_ordered;  /* the last output is then the group's least ordinal */
    bool stays_saved; /* merging gives saved rows again, as few as can be, and finishes nothing */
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
};

NK_CHECKED nk_status nk_saved_layout_init(nk_ctx *ctx, nk_arena *arena, const nk_aggregator_spec *spec,
                                          nk_saved_layout *out);
/* Of a node that aggregates, or saves groups. */
nk_aggregator_spec nk_aggregator_spec_of(const nk_plan *plan);
