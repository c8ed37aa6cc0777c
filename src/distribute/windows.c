/* Windows. With keys, each partition is brought to one rank. Without, the rows stay in their order across the
 * ranks, which lend each other those within reach, or hand on a running state. */
#include "distribute/steps.h"

static nk_status window_in_place(nk_placer *p, const nk_plan *node, nk_placed *rows)
{
    nk_plan *plan;
    NK_MAKE(p, node, &plan, nk_plan_window(p->ctx, rows->plan, &node->window, &plan));
    return nk_place_appended(p, rows, plan, rows);
}

static bool can_span_ranks(const nk_window *window)
{
    for (int i = 0; i < window->call_count; i++) {
        const nk_window_method *method = window->calls[i]->function->window;
        if (!method->reach && !method->resume)
            return false;
    }
    return window->order_count == 0;
}

static bool uses_halo(const nk_expr *call)
{
    const nk_window_method *method = call->function->window;
    return method->reach && !(method->resumes && method->resumes(call));
}

/* Appends the results of `calls`, after a column that is no longer of use. */
static nk_status compute_with_halo(nk_placer *p, int count, nk_expr **calls, nk_plan **plan)
{
    const int width = (*plan)->column_count;
    nk_reach *reaches;
    NK_PLACER_NEW(p, reaches, count);
    for (int i = 0; i < count; i++)
        reaches[i] = calls[i]->function->window->reach(calls[i]);
    NK_TRY(
        nk_make_exchange(p, *plan, &(nk_exchange){NK_ROUTE_HALO, true, .reach_count = count, reaches}, plan));
    NK_TRY(nk_make_window(p, *plan, count, calls, plan));
    return nk_make_filter(p, *plan, nk_make_column(p, *plan, width), plan);
}

static nk_status span_ranks(nk_placer *p, const nk_plan *node, nk_placed *rows)
{
    const nk_window *window = &node->window;
    NK_TRY(nk_move_into_order(p, rows));
    nk_plan *plan = rows->plan;
    int *columns;
    nk_expr **calls;
    NK_TRY(nk_make_sequence(p, 0, node->column_count, &columns));
    NK_PLACER_NEW(p, calls, window->call_count);
    for (int reaches = 0; reaches < 2; reaches++) {
        int count = 0;
        for (int i = 0; i < window->call_count; i++) {
            if (uses_halo(window->calls[i]) != reaches)
                continue;
            columns[rows->width + i] = plan->column_count + reaches + count;
            calls[count++] = window->calls[i];
        }
        if (count && reaches) {
            NK_TRY(compute_with_halo(p, count, calls, &plan));
        } else if (count) {
            NK_TRY(nk_make_window(p, plan, count, calls, &plan));
            plan->spans_ranks = plan->is_joint = true;
        }
    }
    NK_TRY(nk_make_selection(p, plan, node->column_count, columns, &plan));
    return nk_place_appended(p, rows, plan, rows);
}

/* A rewrite has put the rows in the window's order. */
static nk_status frame_across_ranks(nk_placer *p, const nk_plan *node, nk_placed *rows)
{
    nk_plan *plan;
    NK_TRY(nk_move_into_order(p, rows));
    NK_MAKE(p, node, &plan, nk_plan_window(p->ctx, rows->plan, &node->window, &plan));
    plan->spans_ranks = plan->is_joint = true;
    return nk_place_appended(p, rows, plan, rows);
}

nk_status nk_place_window(nk_placer *p, const nk_plan *node, nk_wish wish, nk_placed *out)
{
    const nk_window *window = &node->window;
    NK_TRY(nk_place(p, node->inputs[0], (nk_wish){false, window->key_count, window->keys}, out));
    if (!out->plan->is_split || nk_keying_suffices(&out->keying, window->key_count, window->keys, NULL))
        return window_in_place(p, node, out);
    if (node->spans_ranks)
        return frame_across_ranks(p, node, out);
    if (window->key_count == 0 && !p->only_shuffles && can_span_ranks(window))
        return span_ranks(p, node, out);
    if (p->only_shuffles && nk_fits_in_blocks(window))
        return nk_place_in_blocks(p, node, out);
    nk_plan *rewritten = NULL;
    if (window->key_count == 0 && !can_span_ranks(window))
        NK_TRY(nk_rewrite_window(p, node, &rewritten));
    if (rewritten)
        return nk_place(p, rewritten, wish, out);
    nk_exchange how;
    NK_TRY(nk_choose_exchange(p, out, window->key_count, window->keys, wish, &how));
    NK_TRY(nk_move_by_keys(p, out, how, nk_order_for(node, node->inputs[0])));
    return window_in_place(p, node, out);
}
