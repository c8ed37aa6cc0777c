/* The walk, and the nodes that work on each row where it is.
 *
 * Wishes flow down from the roots and placements flow up from the scans, and an exchange is cut only where a
 * placement does not meet a node's need. Plans have no cycles, so one walk reaches the fixed point. */
#include "distribute/distribute.h"

#include "cluster/cluster.h"
#include "distribute/steps.h"
#include "scan/served.h"

enum {
    FEWEST_FEW_ROWS = 16,
    /* A result with a row for every so many of a table in memory is made sooner than it is passed round. */
    ROWS_PER_RESULT_ROW = 4,
};

nk_status nk_keying_through(nk_placer *p, nk_keying in, int count, const int *sources, nk_keying *out)
{
    int *slots;
    NK_PLACER_NEW(p, slots, count);
    for (int c = 0; c < count; c++)
        slots[c] = in.count && sources[c] >= 0 ? in.slots[sources[c]] : -1;
    *out = (nk_keying){in.count, slots, in.borders};
    return NK_OK;
}

nk_status nk_wish_through(nk_placer *p, nk_wish wish, const int *sources, nk_wish *out)
{
    int *keys;
    NK_PLACER_NEW(p, keys, wish.key_count);
    *out = (nk_wish){wish.split, 0, keys};
    for (int k = 0; k < wish.key_count; k++) {
        if (sources[wish.keys[k]] >= 0)
            keys[out->key_count++] = sources[wish.keys[k]];
    }
    return NK_OK;
}

nk_status nk_kept_sources(nk_placer *p, int kept, int width, int **out)
{
    NK_TRY(nk_make_sequence(p, 0, width, out));
    for (int c = kept; c < width; c++)
        (*out)[c] = -1;
    return NK_OK;
}

nk_status nk_place_appended(nk_placer *p, const nk_placed *in, nk_plan *plan, nk_placed *out)
{
    const nk_placed before = *in;
    const int width = plan->column_count - before.ordinals;
    int *columns;
    NK_TRY(nk_make_sequence(p, 0, plan->column_count, &columns));
    for (int c = before.width; c < plan->column_count; c++)
        columns[c] = c < width ? c + before.ordinals : c - width + before.width;
    *out = before;
    out->width = width;
    NK_TRY(nk_make_selection(p, plan, plan->column_count, columns, &out->plan));
    NK_TRY(nk_kept_sources(p, before.width, width, &columns));
    return nk_keying_through(p, before.keying, width, columns, &out->keying);
}

/* The hosts of a served table share its rows out among themselves, when it is scanned. */
static nk_status place_scan(nk_placer *p, const nk_plan *node, nk_wish wish, nk_placed *out)
{
    const nk_dataset *dataset = node->scan.dataset;
    const bool is_served = nk_dataset_is_served(dataset);
    *out = (nk_placed){(nk_plan *)node, node->column_count};
    if (!is_served && !wish.split && nk_dataset_rows(dataset) < p->ctx->settings.least_shared_rows)
        return NK_OK;
    NK_MAKE(p, node, &out->plan, nk_plan_scan(p->ctx, &node->scan, &out->plan));
    out->plan->is_split = true;
    out->plan->exact_rows = -1;
    out->plan->is_joint = is_served;
    if (is_served)
        return NK_OK;
    int64_t *shares;
    NK_ARENA_NEW(p->ctx, &out->plan->memory, shares, p->ranks + 1);
    out->plan->shares = shares;
    return nk_scan_share_out(p->ctx, &node->scan, p->ranks, shares);
}

static nk_status place_filter(nk_placer *p, const nk_plan *node, nk_wish wish, nk_placed *out)
{
    NK_TRY(nk_place(p, node->inputs[0], wish, out));
    NK_MAKE(p, node, &out->plan, nk_plan_filter(p->ctx, out->plan, node->filter.predicate, &out->plan));
    return NK_OK;
}

static nk_status place_project(nk_placer *p, const nk_plan *node, nk_wish wish, nk_placed *out)
{
    const int width = node->column_count;
    int *sources;
    NK_PLACER_NEW(p, sources, width);
    for (int c = 0; c < width; c++)
        sources[c] = node->project.exprs[c]->kind == NK_EXPR_COLUMN ? node->project.exprs[c]->column : -1;
    NK_TRY(nk_wish_through(p, wish, sources, &wish));
    NK_TRY(nk_place(p, node->inputs[0], wish, out));
    const int count = width + (node->any_order ? 0 : out->ordinals);
    nk_expr **exprs;
    const char **names;
    NK_PLACER_NEW(p, exprs, count);
    NK_PLACER_NEW(p, names, count);
    for (int c = 0; c < count; c++) {
        names[c] = c < width ? node->fields[c].name : NULL;
        NK_ASSIGN_MEMORY(exprs[c], c < width ? node->project.exprs[c]
                                             : nk_make_column(p, out->plan, out->width + c - width));
    }
    NK_MAKE(p, node, &out->plan, nk_plan_project(p->ctx, out->plan, count, exprs, names, &out->plan));
    out->width = width;
    out->ordinals = count - width;
    return nk_keying_through(p, out->keying, width, sources, &out->keying);
}

static nk_status place_explode(nk_placer *p, const nk_plan *node, nk_wish wish, nk_placed *out)
{
    nk_plan *plan;
    NK_TRY(nk_place(p, node->inputs[0], (nk_wish){wish.split}, out));
    NK_MAKE(p, node, &plan,
            nk_plan_explode(p->ctx, out->plan, node->explode.list_count, node->explode.lists, &plan));
    out->has_ties = true;
    return nk_place_appended(p, out, plan, out);
}

static nk_status (*const PLACERS[NK_PLAN_KIND_COUNT])(nk_placer *, const nk_plan *, nk_wish, nk_placed *) = {
    [NK_PLAN_SCAN] = place_scan,
    [NK_PLAN_FILTER] = place_filter,
    [NK_PLAN_PROJECT] = place_project,
    [NK_PLAN_JOIN] = nk_place_join,
    [NK_PLAN_AGGREGATE] = nk_place_aggregate,
    [NK_PLAN_DISTINCT] = nk_place_distinct,
    [NK_PLAN_SORT] = nk_place_sort,
    [NK_PLAN_LIMIT] = nk_place_limit,
    [NK_PLAN_CONCAT] = nk_place_concat,
    [NK_PLAN_ROW_NUMBER] = nk_place_row_number,
    [NK_PLAN_WINDOW] = nk_place_window,
    [NK_PLAN_EXPLODE] = place_explode,
};

nk_status nk_place(nk_placer *p, const nk_plan *node, nk_wish wish, nk_placed *out)
{
    nk_node_entry *entry = nk_node_map_find(&p->placed, node);
    if (!entry) {
        nk_placed *made;
        NK_PLACER_NEW(p, made, 1);
        NK_TRY(PLACERS[node->kind](p, node, wish, made));
        if (node->any_order)
            NK_TRY(nk_drop_ordinals(p, made));
        assert(made->width == node->column_count && made->plan->column_count == made->width + made->ordinals);
        NK_TRY(nk_node_map_insert(p->ctx, &p->arena, &p->placed, node, &entry));
        entry->pointer = made;
    }
    *out = *(const nk_placed *)entry->pointer;
    return NK_OK;
}

static nk_status place_root(nk_placer *p, const nk_plan *root, bool in_shares, nk_plan **out)
{
    nk_placed rows;
    NK_TRY(nk_place(p, root, (nk_wish){0}, &rows));
    if (!in_shares)
        NK_TRY(nk_move_everywhere(p, &rows, !root->any_order));
    else if (rows.plan->is_split)
        NK_TRY(nk_move_into_order(p, &rows));
    else
        NK_TRY(nk_make_exchange(p, rows.plan, &(nk_exchange){.from_copies = true}, &rows.plan));
    *out = rows.plan;
    return NK_OK;
}

static nk_status find_large_files(nk_placer *p, nk_node_map *seen, const nk_plan *node, bool *found)
{
    nk_node_entry *entry;
    NK_TRY(nk_node_map_insert(p->ctx, &p->arena, seen, node, &entry));
    if (entry->number++)
        return NK_OK;
    const nk_dataset *dataset = node->kind == NK_PLAN_SCAN ? node->scan.dataset : NULL;
    *found |=
        dataset && !nk_dataset_table(dataset) &&
        (nk_dataset_is_served(dataset) || nk_dataset_rows(dataset) >= p->ctx->settings.least_shared_rows);
    for (int i = 0; i < node->input_count; i++)
        NK_TRY(find_large_files(p, seen, node->inputs[i], found));
    return NK_OK;
}

static nk_status is_worth_sharing(nk_placer *p, int count, nk_plan *const *plans, bool *out)
{
    nk_node_map seen = {0};
    *out = p->ctx->settings.least_shared_rows == 0;
    for (int i = 0; i < count && !*out; i++) {
        *out = nk_likely_rows(plans[i]) * ROWS_PER_RESULT_ROW < (double)nk_plan_largest_input(plans[i]);
        NK_TRY(find_large_files(p, &seen, plans[i], out));
    }
    return NK_OK;
}

static nk_status place_all(nk_placer *p, int count, nk_plan *const *plans, bool in_shares, nk_plan **placed)
{
    bool is_worth_it = in_shares;
    bool is_joint = in_shares;
    if (!in_shares)
        NK_TRY(is_worth_sharing(p, count, plans, &is_worth_it));
    for (int i = 0; is_worth_it && i < count; i++) {
        NK_TRY(place_root(p, plans[i], in_shares, &placed[i]));
        is_joint |= placed[i]->is_joint;
    }
    for (int i = 0; !is_joint && i < count; i++)
        placed[i] = plans[i];
    return NK_OK;
}

nk_status nk_distribute(nk_ctx *ctx, int count, nk_plan *const *plans, bool in_shares, nk_plan **out)
{
    __attribute__((cleanup(nk_placer_destroy)))
    nk_placer p = {ctx, nk_ranks(ctx), NK_MAX(ctx->settings.least_shared_rows, FEWEST_FEW_ROWS)};
    nk_plan **placed;
    NK_PLACER_NEW(&p, placed, count);
    const nk_status status = place_all(&p, count, plans, in_shares, placed);
    /* If exchanges take a plan past the limit of depth, every rank runs it as it is. */
    if (status != NK_OK && (status != NK_UNSUPPORTED || in_shares))
        return status;
    for (int i = 0; i < count; i++)
        out[i] = nk_plan_ref(status == NK_OK ? placed[i] : plans[i]);
    return NK_OK;
}
