/* A top-k of a file reads only what ranks the rows. A second scan fetches the other columns of the few that
 * win, by their positions, which reach it as a run-time filter and let it skip nearly all its pages.
 * A top-k or a distinct of a table in memory does likewise, and picks the rows from their arrays if it can.
 */
#include "kernel/read_array.h"
#include "optimize/exprs.h"
#include "optimize/facts.h"
#include "optimize/rules.h"

static const double least_rows_per_winner = 20e3; /* about a page */
static const double least_rows_per_pick = 16;
static const double least_width = 2;
static const double least_width_to_hold = 4;

/* Marks the columns that a sort or a distinct and the nodes down to its scan read, and returns that scan, or
 * NULL. */
static nk_ir *mark_ranking_columns(nk_optimizer *o, const nk_ir *sort)
{
    nk_ir_mark(o, &sort->keys);
    for (int k = 0; k < sort->sort_keys.count; k++)
        o->columns[sort->sort_keys.items[k].column].mark = o->mark;
    for (nk_ir *node = sort->inputs[0];; node = node->inputs[0]) {
        if (node->kind != NK_IR_SCAN && node->kind != NK_IR_MAP && node->kind != NK_IR_FILTER)
            return NULL;
        for (int i = 0; i < node->exprs.count; i++)
            nk_ir_mark_reads(o, node->exprs.items[i]);
        if (node->kind == NK_IR_SCAN)
            return node;
    }
}

static bool can_wait(const nk_optimizer *o, const nk_ir *scan, int place)
{
    return !nk_ir_is_marked(o, scan->defines.items[place]) &&
           scan->sources[0].items[place] != NK_ROW_POSITION;
}

/* Moves the columns that can wait to a new scan. */
static nk_status split_scan(nk_optimizer *o, nk_ir *scan, nk_ir **out)
{
    NK_TRY(nk_ir_new(o, NK_IR_SCAN, 0, out));
    (*out)->dataset = scan->dataset;
    int kept = 0;
    for (int c = 0; c < scan->defines.count; c++) {
        if (can_wait(o, scan, c)) {
            NK_PUSH(o, (*out)->defines, scan->defines.items[c]);
            NK_PUSH(o, (*out)->sources[0], scan->sources[0].items[c]);
        } else {
            scan->defines.items[kept] = scan->defines.items[c];
            scan->sources[0].items[kept++] = scan->sources[0].items[c];
        }
    }
    scan->defines.count = kept;
    scan->sources[0].count = kept;
    return NK_OK;
}

static nk_status fetch_late(nk_optimizer *o, nk_ir **slot, nk_ir *scan, bool picks)
{
    const nk_ir *top = *slot;
    nk_ir *join;
    int fetched;
    int ranked;
    NK_TRY(nk_ir_new(o, NK_IR_JOIN, 2, &join));
    NK_TRY(split_scan(o, scan, &join->inputs[picks]));
    NK_TRY(nk_ir_scan_position(o, join->inputs[picks], &fetched));
    NK_TRY(nk_ir_scan_position(o, scan, &ranked));
    NK_PUSH(o, join->keys, picks ? ranked : fetched);
    NK_PUSH(o, join->right_keys, picks ? fetched : ranked);
    join->join = picks ? NK_JOIN_LEFT : NK_JOIN_INNER; /* a left join passes on the count of its rows */
    join->inputs[!picks] = *slot;
    *slot = join;
    if (picks || top->kind == NK_IR_DISTINCT)
        return NK_OK; /* the join keeps the order */

    NK_TRY(nk_ir_wrap(o, NK_IR_SORT, slot));
    for (int k = 0; k < top->sort_keys.count; k++)
        NK_PUSH(o, (*slot)->sort_keys, top->sort_keys.items[k]);
    NK_PUSH(o, (*slot)->sort_keys, (nk_sort_key){.column = ranked});
    (*slot)->tieless = true;
    return NK_OK;
}

static nk_status visit(nk_optimizer *o, nk_ir **slot)
{
    nk_ir *node = *slot;
    for (int i = 0; i < node->input_count; i++)
        NK_TRY(visit(o, &node->inputs[i]));
    const bool is_top = node->kind == NK_IR_SORT && node->limit >= 0 && node->sort_keys.count > 0;
    nk_ir *scan = is_top || node->kind == NK_IR_DISTINCT ? mark_ranking_columns(o, node) : NULL;
    if (!scan)
        return NK_OK;
    const nk_table *table = nk_dataset_table(scan->dataset);
    bool picks = table;
    double width = 0;
    for (int c = 0; c < scan->defines.count; c++) {
        if (!can_wait(o, scan, c))
            continue;
        width += nk_column_width(o, scan->defines.items[c]);
        picks = picks && nk_column_is_addressable(&table->columns[scan->sources[0].items[c]]);
    }
    const double least_rows = (picks ? least_rows_per_pick : least_rows_per_winner) * (double)node->limit;
    if (is_top ? least_rows > scan->rows : !table)
        return NK_OK;
    return width >= (table ? least_width_to_hold : least_width) ? fetch_late(o, slot, scan, picks) : NK_OK;
}

nk_status nk_fetch_columns_late(nk_optimizer *o)
{
    for (int t = 0; t < o->trees.count; t++)
        if (nk_ir_tree_is_live(o->trees.items[t]))
            NK_TRY(visit(o, &o->trees.items[t]->root));
    return NK_OK;
}
