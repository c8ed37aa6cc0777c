/* The nodes that make or read the order of all the rows: sorts, limits, row numbers and concatenations. */
#include "distribute/steps.h"
#include "scan/served.h"

static nk_status sort_in_place(nk_placer *p, const nk_plan *node, int key_count, const nk_sort_key *keys,
                               int64_t limit, nk_placed *rows)
{
    NK_MAKE(p, node, &rows->plan, nk_plan_sort(p->ctx, rows->plan, key_count, keys, limit, &rows->plan));
    nk_plan *made = rows->plan;
    made->sort.group_key_count = node->sort.group_key_count;
    made->sort.group_limit = node->sort.group_limit;
    NK_ASSIGN_MEMORY(made->sort.group_keys, nk_arena_copy(p->ctx, &made->memory, node->sort.group_keys,
                                                          made->sort.group_key_count * (int64_t)sizeof(int)));
    return NK_OK;
}

static nk_status number_across(nk_placer *p, const nk_plan *like, nk_placed *rows)
{
    NK_TRY(nk_move_into_order(p, rows));
    NK_MAKE(p, like, &rows->plan, nk_plan_row_number(p->ctx, rows->plan, true, &rows->plan));
    rows->plan->spans_ranks = rows->plan->is_joint = true;
    return NK_OK;
}

/* Keeps the split rows from `first` up to `end`, where they are. */
static nk_status slice_across(nk_placer *p, const nk_plan *like, int64_t first, int64_t end, nk_placed *rows)
{
    NK_TRY(number_across(p, rows->plan, rows));
    nk_expr *number = nk_make_column(p, rows->plan, rows->width);
    nk_expr *is_inside =
        nk_make_binary(p, "and", nk_make_binary(p, "greater_equal", number, nk_make_integer(p, first)),
                       nk_make_binary(p, "less", number, nk_make_integer(p, end)));
    NK_TRY(nk_make_filter(p, rows->plan, is_inside, &rows->plan));
    rows->plan->estimated_rows = like->estimated_rows;
    return nk_drop_ordinals(p, rows);
}

nk_status nk_place_sort(nk_placer *p, const nk_plan *node, nk_wish wish, nk_placed *out)
{
    const int64_t limit = node->sort.limit;
    nk_sort_key *keys;
    NK_TRY(nk_place(p, node->inputs[0], (nk_wish){0}, out));
    NK_TRY(nk_keys_with_ordinals(p, out, node->sort.key_count, node->sort.keys, &keys));
    const int key_count = node->sort.key_count + out->ordinals;
    const bool is_split = out->plan->is_split;
    /* Each rank first drops the rows that cannot make it. */
    if (is_split && (limit >= 0 || node->sort.group_key_count))
        NK_TRY(sort_in_place(p, node, key_count, keys, limit, out));
    const bool is_gathered = limit >= 0 && limit <= p->few_rows;
    const nk_exchange by_ranges = {NK_ROUTE_RANGES, true, .order_count = key_count, .order = keys};
    if (is_split && is_gathered)
        NK_TRY(nk_make_exchange(p, out->plan, &(nk_exchange){NK_ROUTE_EVERYWHERE, true}, &out->plan));
    else if (is_split && key_count)
        NK_TRY(nk_make_exchange(p, out->plan, &by_ranges, &out->plan));
    NK_TRY(sort_in_place(p, node, key_count, keys, limit, out));
    out->keying = (nk_keying){0};
    NK_TRY(nk_drop_ordinals(p, out));
    return out->plan->is_split && limit >= 0 ? slice_across(p, node, 0, limit, out) : NK_OK;
}

/* Whether a limit over it reads only the rows that it gives. */
static bool is_plain_scan(const nk_plan *plan)
{
    while (plan->kind == NK_PLAN_PROJECT)
        plan = plan->inputs[0];
    return plan->kind == NK_PLAN_SCAN && !plan->scan.predicate && !nk_dataset_is_served(plan->scan.dataset);
}

nk_status nk_place_limit(nk_placer *p, const nk_plan *node, nk_wish wish, nk_placed *out)
{
    const int64_t end = node->limit.offset + node->limit.count;
    *out = (nk_placed){(nk_plan *)node, node->column_count};
    if (node->limit.count <= p->ctx->settings.least_shared_rows && is_plain_scan(node->inputs[0]))
        return NK_OK;
    NK_TRY(nk_place(p, node->inputs[0], (nk_wish){0}, out));
    if (out->plan->is_split) {
        NK_MAKE(p, node, &out->plan, nk_plan_limit(p->ctx, out->plan, 0, end, &out->plan));
        if (end > p->few_rows)
            return slice_across(p, node, node->limit.offset, end, out);
        NK_TRY(nk_move_everywhere(p, out, true));
    }
    NK_MAKE(p, node, &out->plan,
            nk_plan_limit(p->ctx, out->plan, node->limit.offset, node->limit.count, &out->plan));
    return NK_OK;
}

nk_status nk_place_row_number(nk_placer *p, const nk_plan *node, nk_wish wish, nk_placed *out)
{
    nk_plan *plan;
    NK_TRY(nk_place(p, node->inputs[0], (nk_wish){wish.split}, out));
    const bool is_split = out->plan->is_split;
    if (is_split && node->row_number.dense) {
        NK_TRY(number_across(p, node, out));
        return nk_place_appended(p, out, out->plan, out);
    }
    if (out->ordinals == 1 && !out->has_ties) {
        nk_expr *ordinal = nk_make_column(p, out->plan, out->width);
        NK_TRY(nk_make_projection(p, out->plan, out->width + 1, 1, &ordinal, &plan));
        return nk_place_appended(p, out, plan, out);
    }
    NK_TRY(nk_move_into_order(p, out));
    NK_MAKE(p, node, &plan, nk_plan_row_number(p->ctx, out->plan, !is_split, &plan));
    return nk_place_appended(p, out, plan, out);
}

/* Its ordinals become the input's number, its own, and zeros up to `ordinals`. */
static nk_status number_input(nk_placer *p, int index, int ordinals, nk_placed *rows)
{
    nk_expr **exprs;
    NK_PLACER_NEW(p, exprs, ordinals);
    for (int i = 0; i < ordinals; i++)
        exprs[i] = i > 0 && i <= rows->ordinals ? nk_make_column(p, rows->plan, rows->width + i - 1)
                                                : nk_make_integer(p, i ? 0 : index);
    return nk_make_projection(p, rows->plan, rows->width, ordinals, exprs, &rows->plan);
}

nk_status nk_place_concat(nk_placer *p, const nk_plan *node, nk_wish wish, nk_placed *out)
{
    nk_placed *inputs;
    nk_plan **plans;
    bool is_split = false;
    NK_PLACER_NEW(p, inputs, node->input_count);
    NK_PLACER_NEW(p, plans, node->input_count);
    wish.split |= nk_likely_rows(node) > (double)p->few_rows;
    for (int i = 0; i < node->input_count; i++) {
        NK_TRY(nk_place(p, node->inputs[i], wish, &inputs[i]));
        is_split |= inputs[i].plan->is_split;
    }
    *out = (nk_placed){.width = node->column_count};
    for (nk_placed *input = inputs; is_split && input < inputs + node->input_count; input++) {
        if (!input->plan->is_split)
            NK_TRY(nk_make_exchange(p, input->plan, &(nk_exchange){.from_copies = true}, &input->plan));
        NK_TRY(node->any_order ? nk_drop_ordinals(p, input) : nk_add_ordinals(p, input));
        out->ordinals = node->any_order ? 0 : NK_MAX(out->ordinals, input->ordinals + 1);
    }
    for (int i = 0; i < node->input_count; i++) {
        if (out->ordinals)
            NK_TRY(number_input(p, i, out->ordinals, &inputs[i]));
        plans[i] = inputs[i].plan;
    }
    NK_MAKE(p, node, &out->plan, nk_plan_concat(p->ctx, node->input_count, plans, &out->plan));
    return NK_OK;
}
