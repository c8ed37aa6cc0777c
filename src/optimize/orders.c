/* Order elision. Two demands flow down each tree: whether the order of a node's rows is observed, and whether
 * repeats among them are. A sort or a distinct that meets no demand for its work is dropped. */
#include "expr/window.h"
#include "optimize/rules.h"

enum {
    MAX_MERGED_KEYS = 64
};

typedef struct {
    bool order;
    bool repeats;
    bool cut_short;
} demand;

static bool has_sort_key(const nk_ir *sort, int id)
{
    for (int k = 0; k < sort->sort_keys.count; k++)
        if (sort->sort_keys.items[k].column == id)
            return true;
    return false;
}

/* A stable sort of sorted rows is one sort, by its own keys and then the earlier ones. */
nk_status nk_absorb_sorts(nk_optimizer *o, nk_ir *sort)
{
    for (nk_ir **slot = &sort->inputs[0]; !sort->tieless;) {
        const nk_ir *below = *slot;
        if (below->kind == NK_IR_MAP || below->kind == NK_IR_FILTER) {
            slot = &(*slot)->inputs[0];
            continue;
        }
        if (below->kind != NK_IR_SORT || below->limit >= 0 ||
            sort->sort_keys.count + below->sort_keys.count > MAX_MERGED_KEYS)
            break;
        for (int k = 0; k < below->sort_keys.count; k++)
            if (!has_sort_key(sort, below->sort_keys.items[k].column))
                NK_PUSH(o, sort->sort_keys, below->sort_keys.items[k]);
        sort->tieless = below->tieless;
        *slot = below->inputs[0];
    }
    return NK_OK;
}

static bool only_removes_repeats(nk_optimizer *o, const nk_ir *node)
{
    if (node->kind == NK_IR_AGGREGATE)
        return node->aggregations.count == 0 && node->keys.count > 0;
    if (node->kind != NK_IR_DISTINCT || node->keep == NK_KEEP_UNIQUE || node->keys.count == 0)
        return false;
    nk_ir_mark(o, &node->keys);
    return nk_ir_all_marked(o, &node->columns);
}

static bool is_unobserved(nk_optimizer *o, const nk_ir *node, demand above)
{
    if (node->kind == NK_IR_SORT)
        return node->limit < 0 && (!above.order || node->sort_keys.count == 0);
    return !above.repeats && only_removes_repeats(o, node);
}

bool nk_ir_aggregates_in_order(const nk_ir *node)
{
    for (int a = 0; a < node->aggregations.count; a++)
        if (nk_aggregate_needs_order(node->aggregations.items[a].function))
            return true;
    return false;
}

static bool computes_in_order(const nk_ir *window)
{
    for (int i = 0; i < window->exprs.count; i++)
        if (!window->exprs.items[i]->function->window->ignores_tie_order)
            return true;
    return false;
}

static demand demand_on_input(const nk_ir *node, int input, demand above)
{
    switch (node->kind) {
    case NK_IR_JOIN:
        if (input == 0)
            return above;
        if (!nk_join_has_right(node->join))
            return (demand){0};
        return (demand){.order = above.order && (!node->tieless || node->join == NK_JOIN_FULL),
                        .repeats = above.repeats};
    case NK_IR_AGGREGATE:
        return (demand){.order = (above.order && node->keys.count > 0) || nk_ir_aggregates_in_order(node),
                        .repeats = node->aggregations.count > 0 || above.order};
    case NK_IR_DISTINCT:
        return (demand){.order = above.order || node->keep != NK_KEEP_UNIQUE, .repeats = true};
    case NK_IR_SORT:
        return (demand){.order = !node->tieless, .repeats = true};
    case NK_IR_LIMIT:
        return (demand){.order = true, .repeats = true, .cut_short = true};
    case NK_IR_ROW_NUMBER:
        return (demand){.order = true, .repeats = true};
    case NK_IR_WINDOW:
        return (demand){.order = above.order || computes_in_order(node), .repeats = true};
    default:
        return above;
    }
}

static nk_status elide(nk_optimizer *o, nk_ir **slot, demand above)
{
    while (is_unobserved(o, *slot, above)) {
        *slot = (*slot)->inputs[0];
        o->changed = true;
    }
    nk_ir *node = *slot;
    node->ordered = above.order;
    node->cut_short = above.cut_short;
    if (node->kind == NK_IR_SORT)
        NK_TRY(nk_absorb_sorts(o, node));
    /* An aggregate delivers the same keys without tracking which row came first. */
    if (node->kind == NK_IR_DISTINCT && !above.order && only_removes_repeats(o, node))
        node->kind = NK_IR_AGGREGATE;
    if (node->kind == NK_IR_REFERENCE)
        node->tree->ordered |= above.order;
    for (int i = 0; i < node->input_count; i++)
        NK_TRY(elide(o, &node->inputs[i], demand_on_input(node, i, above)));
    return NK_OK;
}

nk_status nk_elide_orders(nk_optimizer *o)
{
    for (int t = 0; t < o->trees.count; t++)
        o->trees.items[t]->ordered &= o->trees.items[t]->is_result;
    for (int t = o->trees.count - 1; t >= 0; t--) {
        nk_ir_tree *tree = o->trees.items[t];
        if (nk_ir_tree_is_live(tree))
            NK_TRY(elide(o, &tree->root, (demand){.order = tree->ordered, .repeats = true}));
    }
    return NK_OK;
}
