/* Stages: a placed plan, cut up for a carrier such as Apache Beam, whose workers cannot talk to each other.
 * It can only bring the messages with one label together, and show every worker a few messages.
 *
 * A whole stage runs once. A split stage runs for each piece of each source that it splits, and for each part
 * of what is shuffled to it; its other such inputs are then empty. Pieces and parts are numbered in the order
 * of their rows, and are to the partitioning pass what ranks are. A run's output depends only on its inputs
 * and its number, so runs may be repeated and come in any order. */
#pragma once

#include "plan/plan.h"

enum {
    NK_MOST_PIECES = 1 << 14, /* of one source, and parts of one shuffle */
    NK_PIECE_SHIFT = 40,
};

typedef enum {
    /* What `stage` has labelled with this part, in the order of the runs that sent it. Output without labels
     * is for part 0, and a whole stage is that part. */
    NK_PORT_SHUFFLED,
    NK_PORT_SIDE, /* all the output of `stage`, in the order of its runs */
    /* One int64: the sum of the one that `stage` gave in each run with a lower number. */
    NK_PORT_ROWS_BEFORE,
    NK_PORT_FIRST_NUMBER, /* one int64: the run's number, shifted left by NK_PIECE_SHIFT */
    NK_PORT_ONCE,         /* a row without columns in part 0, which must be run, and otherwise none */
} nk_port_kind;

/* An input of a stage that is not one of the original plan's datasets. */
typedef struct {
    nk_port_kind kind;
    int stage;           /* an earlier one, or -1 */
    nk_dataset *dataset; /* what stands for it in the stage's plan; it has no rows */
} nk_port;

typedef struct {
    nk_plan *plan; /* not to be optimised */
    bool is_split;
    bool has_labels; /* its last column is each row's part, an int64 that ascends */
    /* If all of a split input comes to one of its runs: the step that needs that. */
    const char *gathers_for;
    int port_count;
    nk_port *ports;
} nk_stage;

typedef struct {
    const nk_dataset *dataset;
    /* Its rows have no order, and come in pieces that cannot be numbered. Where an order or a position is
     * observed, they are shuffled and sorted by all their values, which gives the same one every time. */
    bool is_unordered;
} nk_source;

typedef struct {
    int parts; /* of each shuffle */
    int source_count;
    const nk_source *sources; /* the datasets that may be split; every worker has all of any other */
    bool collects;            /* each plan's rows are wanted whole and in order, and not as they come */
} nk_staging;

typedef struct {
    nk_stage *stages; /* each after those that it reads */
    int count;
    int *results; /* the stage that gives each plan's rows */
    nk_arena arena;
} nk_stages;

void nk_stages_destroy(nk_stages *stages);
/* `NK_AUTO_STAGES stages = {0};` */
#define NK_AUTO_STAGES __attribute__((cleanup(nk_stages_destroy))) nk_stages

/* Optimises, places and cuts the plans. NK_VALUE if a step depends on the order of rows that have none.
 * `out` starts zeroed, and needs destroying even if this fails. */
NK_CHECKED nk_status nk_cut_stages(nk_ctx *ctx, int count, nk_plan *const *plans, const nk_staging *how,
                                   nk_stages *out);
