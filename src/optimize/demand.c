/* What is worth keeping of a node that a query runs through. */
#include "optimize/facts.h"
#include "optimize/optimize.h"
#include "optimize/rules.h"

/* The whole of a node is asked for if it costs at most this many times as much, and has this few values. */
static const double affordable_factor = 1.25;
static const double affordable_values = 1 << 20;

typedef struct {
    double cost;
    double rows;
} estimate;

static nk_status estimate_part(nk_ctx *ctx, const nk_plan *node, const bool *needed, bool ordered,
                               estimate *out)
{
    NK_AUTO_GRAPH graph = {0};
    NK_AUTO_OPTIMIZER o = {.ctx = ctx};
    NK_TRY(nk_graph_build(ctx, 1, (nk_plan *[]){(nk_plan *)node}, needed, ordered, &graph));
    NK_TRY(nk_choices_start(ctx, &graph));
    NK_TRY(nk_plan_once(&o, &graph, &out->cost));
    out->rows = o.trees.items[o.trees.count - 1]->root->rows;
    return NK_OK;
}

static nk_status is_whole_affordable(nk_ctx *ctx, const nk_vertex *vertex, bool *out)
{
    estimate part;
    estimate whole;
    NK_TRY(estimate_part(ctx, vertex->plan, vertex->needed, vertex->ordered, &part));
    if (part.rows * vertex->plan->column_count > affordable_values)
        return NK_OK;
    NK_TRY(estimate_part(ctx, vertex->plan, NULL, true, &whole));
    *out = whole.cost <= affordable_factor * part.cost;
    return NK_OK;
}

/* `*out` is NULL unless `root` must compute the node. */
static nk_status find_vertex(nk_ctx *ctx, const nk_plan *root, const nk_plan *node, nk_graph *graph,
                             const nk_vertex **out)
{
    NK_TRY(nk_graph_build(ctx, 1, (nk_plan *[]){(nk_plan *)root}, NULL, true, graph));
    const nk_node_entry *entry = nk_node_map_find(&graph->by_plan, node);
    const nk_vertex *vertex = entry ? entry->pointer : NULL;
    *out = vertex && vertex->uses && !vertex->kept ? vertex : NULL;
    return NK_OK;
}

nk_status nk_optimize_demand(nk_ctx *ctx, const nk_plan *root, const nk_plan *node, bool *reached,
                             bool *needed, bool *ordered)
{
    NK_AUTO_GRAPH graph = {0};
    const nk_vertex *vertex;
    NK_TRY(find_vertex(ctx, root, node, &graph, &vertex));
    *reached = vertex != NULL;
    if (!vertex)
        return NK_OK;
    bool whole = false;
    const nk_status status = is_whole_affordable(ctx, vertex, &whole);
    if (status != NK_UNSUPPORTED)
        NK_TRY(status);
    for (int c = 0; c < node->column_count; c++)
        needed[c] |= whole || vertex->needed[c];
    *ordered = whole || vertex->ordered;
    return NK_OK;
}

nk_status nk_optimize_add_demand(nk_ctx *ctx, const nk_plan *root, const nk_plan *node, bool *needed,
                                 bool *ordered)
{
    NK_AUTO_GRAPH graph = {0};
    const nk_vertex *vertex;
    NK_TRY(find_vertex(ctx, root, node, &graph, &vertex));
    for (int c = 0; vertex && c < node->column_count; c++)
        needed[c] |= vertex->needed[c];
    *ordered |= vertex && vertex->ordered;
    return NK_OK;
}
