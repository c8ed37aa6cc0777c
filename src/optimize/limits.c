/* Limit pushdown. A bound on the rows that are wanted flows down through the nodes whose first n rows come
 * from the first n rows of an input, and stops at the lowest of them: a sort there becomes a top-k. */
#include "expr/window.h"
#include "optimize/rules.h"

static const int64_t unbounded = INT64_MAX;

static bool looks_only_back(const nk_ir *window)
{
    for (int i = 0; i < window->exprs.count; i++)
        if (nk_window_direction(window->exprs.items[i]) <= 0)
            return false;
    return window->sort_keys.count == 0;
}

static bool passes_bound(const nk_ir *node, int input, int64_t bound)
{
    if (node->kind == NK_IR_DISTINCT)
        return bound == 1 && node->keep == NK_KEEP_FIRST;
    if (node->kind == NK_IR_WINDOW)
        return looks_only_back(node);
    if (node->kind == NK_IR_JOIN)
        return input == 0 && (node->join == NK_JOIN_LEFT || node->join == NK_JOIN_MARK);
    return node->kind == NK_IR_MAP || node->kind == NK_IR_ROW_NUMBER || node->kind == NK_IR_CONCAT;
}

/* Makes `*slot` deliver at least its first `bound` rows. `*enforced` says whether it delivers no more. */
static nk_status bound_rows(nk_optimizer *o, nk_ir **slot, int64_t bound, bool *enforced)
{
    nk_ir *node = *slot;
    *enforced = true;
    if (node->kind == NK_IR_LIMIT) {
        node->limit = NK_MIN(node->limit, bound);
        bool below;
        NK_TRY(bound_rows(o, &node->inputs[0], node->offset + node->limit, &below));
        if (node->offset == 0 && below)
            *slot = node->inputs[0];
        else if (node->inputs[0]->kind == NK_IR_LIMIT && node->inputs[0]->offset == 0 &&
                 node->inputs[0]->limit == node->offset + node->limit)
            node->inputs[0] = node->inputs[0]->inputs[0];
        return NK_OK;
    }
    for (int i = 0; i < node->input_count; i++) {
        bool below;
        NK_TRY(bound_rows(o, &node->inputs[i], passes_bound(node, i, bound) ? bound : unbounded, &below));
        *enforced &= below;
    }
    if (bound == unbounded)
        return NK_OK;
    if (node->kind == NK_IR_SORT) {
        node->limit = node->limit < 0 ? bound : NK_MIN(node->limit, bound);
    } else if (passes_bound(node, 0, bound)) {
        *enforced &= node->kind != NK_IR_CONCAT && (node->kind != NK_IR_JOIN || node->join == NK_JOIN_MARK);
    } else {
        NK_TRY(nk_ir_wrap(o, NK_IR_LIMIT, slot));
        (*slot)->limit = bound;
    }
    return NK_OK;
}

nk_status nk_push_limits(nk_optimizer *o)
{
    for (int t = 0; t < o->trees.count; t++) {
        bool enforced;
        if (nk_ir_tree_is_live(o->trees.items[t]))
            NK_TRY(bound_rows(o, &o->trees.items[t]->root, unbounded, &enforced));
    }
    return NK_OK;
}
