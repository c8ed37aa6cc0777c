/* The columns that a result takes unchanged from a table in memory do not travel through the filters and
 * joins on the way. Only the rows' positions do, and a last join picks the values, once it is known where
 * they go. */
#include "kernel/read_array.h"
#include "optimize/facts.h"
#include "optimize/rules.h"

static const double least_width = 2;
static const double most_shuffled_rows = 250e3; /* so that a column stays in the cache */

static bool can_be_picked(const nk_optimizer *o, const nk_ir *scan, int place)
{
    const int source = scan->sources[0].items[place];
    return source != NK_ROW_POSITION && nk_ir_is_marked(o, scan->defines.items[place]) &&
           nk_column_is_addressable(&nk_dataset_table(scan->dataset)->columns[source]);
}

static nk_status pick_late(nk_optimizer *o, nk_ir_tree *tree, nk_ir *scan)
{
    nk_ir_mark(o, &tree->outputs);
    double width = 0;
    for (int c = 0; c < scan->defines.count; c++)
        width += can_be_picked(o, scan, c) ? nk_column_width(o, scan->defines.items[c]) : 0;
    if (width < least_width)
        return NK_OK;
    nk_ir *join;
    nk_ir *picked;
    NK_TRY(nk_ir_new(o, NK_IR_JOIN, 2, &join));
    NK_TRY(nk_ir_new(o, NK_IR_SCAN, 0, &picked));
    picked->dataset = scan->dataset;
    for (int c = 0; c < scan->defines.count; c++) {
        if (!can_be_picked(o, scan, c))
            continue;
        /* The scan keeps the column too, in case something on the way reads it. */
        int copy;
        NK_TRY(nk_ir_new_column(o, o->fields[scan->defines.items[c]], &copy));
        NK_PUSH(o, picked->defines, copy);
        NK_PUSH(o, picked->sources[0], scan->sources[0].items[c]);
        for (int i = 0; i < tree->outputs.count; i++)
            if (tree->outputs.items[i] == scan->defines.items[c])
                tree->outputs.items[i] = copy;
    }
    int wanted;
    int offered;
    NK_TRY(nk_ir_scan_position(o, scan, &wanted));
    NK_TRY(nk_ir_scan_position(o, picked, &offered));
    NK_PUSH(o, join->keys, wanted);
    NK_PUSH(o, join->right_keys, offered);
    join->join = NK_JOIN_LEFT;
    join->ordered = tree->root->ordered;
    join->inputs[0] = tree->root;
    join->inputs[1] = picked;
    tree->root = join;
    return NK_OK;
}

static bool picks_already(const nk_ir *join)
{
    const nk_ir *right = join->inputs[1];
    const int place = right->kind == NK_IR_SCAN && join->keys.count == 1
                          ? nk_ids_find(&right->defines, join->right_keys.items[0])
                          : -1;
    return place >= 0 && right->sources[0].items[place] == NK_ROW_POSITION;
}

/* `are_chosen` once some node above chooses or repeats rows. */
static nk_status visit(nk_optimizer *o, nk_ir_tree *tree, nk_ir *node, bool are_chosen)
{
    switch (node->kind) {
    case NK_IR_SCAN: {
        const nk_table *table = nk_dataset_table(node->dataset);
        const bool suits = table && table->rows > 0 && table->rows < UINT32_MAX;
        return suits && (are_chosen || node->exprs.count > 0) ? pick_late(o, tree, node) : NK_OK;
    }
    case NK_IR_JOIN:
        if (picks_already(node))
            return NK_OK;
        NK_TRY(visit(o, tree, node->inputs[0], are_chosen || node->join != NK_JOIN_MARK));
        return nk_join_has_right(node->join) ? visit(o, tree, node->inputs[1], true) : NK_OK;
    case NK_IR_FILTER:
    case NK_IR_EXPLODE:
        return visit(o, tree, node->inputs[0], true);
    case NK_IR_SORT:
        return node->inputs[0]->rows <= most_shuffled_rows ? visit(o, tree, node->inputs[0], true) : NK_OK;
    case NK_IR_MAP:
        return visit(o, tree, node->inputs[0], are_chosen);
    default:
        return NK_OK;
    }
}

nk_status nk_pick_results_late(nk_optimizer *o)
{
    o->changed = false;
    for (int t = 0; t < o->trees.count; t++) {
        nk_ir_tree *tree = o->trees.items[t];
        const nk_ir *root = tree->root;
        if (tree->is_result && 2 * root->rows > (double)o->ctx->settings.morsel_rows)
            NK_TRY(visit(o, tree, tree->root, false));
        o->changed |= tree->root != root;
    }
    return NK_OK;
}
