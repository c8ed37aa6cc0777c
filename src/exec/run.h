/* One execution of some plans: what is known and measured of each node. */
#pragma once

#include "exec/hold.h"

typedef struct {
    const nk_plan *plan;
    int uses_left; /* by its parents, and by the caller */
    bool shared;
    nk_hold *rows; /* of a shared node, between its first use and its last */
    nk_pool *pool; /* NULL until it runs */
    /* Set by a limit over a scan, for its next run: a plain one reads only these rows, and one with a
     * predicate may stop once end_row have passed. 0 and 0 for all. */
    int64_t first_row;
    int64_t end_row;
    int64_t work_left; /* its part in the query's progress */
    /* Measured only when analysing. */
    atomic_int_fast64_t delivered;
    int64_t nanoseconds;
    int key_filters;
    bool gave_up; /* a partial aggregation found that it does not pay */
} nk_node_run;

struct nk_run {
    nk_ticket *ticket;
    nk_pool *pool;        /* the query's */
    nk_ctx *ctx;          /* whose batches are shorter while it runs, if its rows are long */
    nk_settings settings; /* as they were */
    int64_t morsels;      /* the next one's number; each rank's follow those of the rank before */
    int64_t morsel_limit;
    nk_node_run *nodes; /* open addressing, by the node's address */
    int64_t capacity;
    int64_t count;
    bool analyze;
    int64_t work;         /* of all the nodes */
    nk_node_run *current; /* the innermost that is producing */
    /* The first thread takes part in all work, so the time it spends in each node adds up to the query's. */
    nk_node_run *timed;
    int64_t timed_since;
};

NK_CHECKED nk_status nk_run_new(nk_ctx *ctx, int count, nk_plan *const *plans, bool analyze, nk_run **out);
void nk_run_free(nk_run *run);
NK_DEFINE_AUTO(nk_run, nk_run_free)

nk_node_run *nk_run_node(const nk_run *run, const nk_plan *plan);
/* An nk_plan_annotate, for an analysed run. */
void nk_run_annotate(void *run, const nk_plan *plan, nk_text *text);
