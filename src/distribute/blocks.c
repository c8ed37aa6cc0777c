/* Windows without keys, for ranks that can only shuffle. The rows are numbered and cut into blocks. Each
 * block is a partition, with copies of its neighbours' rows that are within reach. */
#include "distribute/steps.h"
#include "expr/window.h"

enum {
    FARTHEST_REACH = 1 << 20,
    BLOCK_OVER_COPIES = 8, /* at least */
};

/* Whether each call reaches only a short way, which is counted in rows. */
static bool find_reach(const nk_window *window, nk_reach *out)
{
    *out = (nk_reach){0};
    for (int i = 0; i < window->call_count; i++) {
        const nk_window_method *method = window->calls[i]->function->window;
        if (!method->reach)
            return false;
        const nk_reach own = method->reach(window->calls[i]);
        if (own.along >= 0)
            return false;
        out->before = NK_MAX(out->before, own.before);
        out->after = NK_MAX(out->after, own.after);
    }
    return out->before <= FARTHEST_REACH && out->after <= FARTHEST_REACH;
}

bool nk_fits_in_blocks(const nk_window *window)
{
    nk_reach reach;
    return window->key_count == 0 && window->order_count == 0 && find_reach(window, &reach);
}

static nk_expr *last_column(nk_placer *p, const nk_plan *plan)
{
    return nk_make_column(p, plan, plan->column_count - 1);
}

static nk_expr *block_of(nk_placer *p, nk_expr *position, int64_t length)
{
    return nk_make_binary(p, "floor_divide", position, nk_make_integer(p, length));
}

/* Appends the block of the row `distance` further on. Unless that is 0, keeps the rows for which it is
 * another block than their own. */
static nk_status for_block(nk_placer *p, nk_plan *numbered, int64_t distance, int64_t length, nk_plan **out)
{
    nk_expr *position = last_column(p, numbered);
    nk_expr *block = block_of(p, nk_make_binary(p, "add", position, nk_make_integer(p, distance)), length);
    *out = numbered;
    if (distance)
        NK_TRY(nk_make_filter(p, *out, nk_make_binary(p, "not_equal", block, block_of(p, position, length)),
                              out));
    return nk_make_projection(p, *out, numbered->column_count, 1, &block, out);
}

nk_status nk_place_in_blocks(nk_placer *p, const nk_plan *node, nk_placed *out)
{
    nk_reach reach;
    find_reach(&node->window, &reach);
    const int64_t length = NK_MAX(p->few_rows, BLOCK_OVER_COPIES * (reach.before + reach.after));
    const int position = node->inputs[0]->column_count;
    nk_plan *plan;
    NK_MAKE(p, node->inputs[0], &plan, nk_plan_row_number(p->ctx, node->inputs[0], true, &plan));
    plan->any_order = false;
    NK_TRY(nk_place(p, plan, (nk_wish){0}, out));
    NK_TRY(nk_drop_ordinals(p, out));

    nk_plan *parts[3];
    int count = 0;
    NK_TRY(for_block(p, out->plan, 0, length, &parts[count++]));
    if (reach.before)
        NK_TRY(for_block(p, out->plan, reach.before, length, &parts[count++]));
    if (reach.after)
        NK_TRY(for_block(p, out->plan, -reach.after, length, &parts[count++]));
    plan = parts[0];
    if (count > 1)
        NK_MAKE(p, node, &plan, nk_plan_concat(p->ctx, count, parts, &plan));

    int *block;
    NK_TRY(nk_make_sequence(p, position + 1, 1, &block));
    NK_TRY(nk_make_exchange(p, plan, &(nk_exchange){NK_ROUTE_KEYS, .key_count = 1, .keys = block}, &plan));
    NK_TRY(nk_make_sort(p, plan, 1, &(nk_sort_key){position}, &plan));
    nk_window window = node->window;
    window.key_count = 1;
    window.keys = block;
    NK_MAKE(p, node, &plan, nk_plan_window(p->ctx, plan, &window, &plan));
    nk_expr *own = block_of(p, nk_make_column(p, plan, position), length);
    NK_TRY(nk_make_filter(p, plan, nk_make_binary(p, "equal", own, nk_make_column(p, plan, *block)), &plan));

    int *columns;
    NK_TRY(nk_make_sequence(p, 0, node->column_count + 1, &columns));
    for (int c = position; c < node->column_count; c++)
        columns[c] += 2;
    columns[node->column_count] = position;
    *out = (nk_placed){.width = node->column_count, .ordinals = 1};
    return nk_make_selection(p, plan, node->column_count + 1, columns, &out->plan);
}
