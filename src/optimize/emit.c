/* From the forest back to plans, whose columns go by position. */
#include <math.h>
#include <string.h>

#include "optimize/exprs.h"
#include "optimize/rules.h"

/* A plan, which the optimiser owns, and the id at each of its positions (-1 where nothing reads it). */
typedef struct {
    nk_plan *plan;
    nk_ids layout;
} emitted;

static nk_status emit(nk_optimizer *o, const nk_ir *node, emitted *out);

static nk_status remember(nk_optimizer *o, nk_plan *plan)
{
    NK_PUSH(o, o->plans, plan);
    return NK_OK;
}

/* Takes over a plan that was just built for `node`. */
static nk_status own(nk_optimizer *o, const nk_ir *node, nk_plan *plan)
{
    plan->any_order = !node->ordered;
    plan->estimated_rows = plan->exact_rows >= 0 ? (double)plan->exact_rows : ceil(node->rows);
    const nk_status status = remember(o, plan);
    if (status != NK_OK)
        nk_plan_unref(plan);
    return status;
}

static void place(nk_optimizer *o, const nk_ids *layout, int first)
{
    for (int c = 0; c < layout->count; c++)
        if (layout->items[c] >= 0)
            o->positions[layout->items[c]] = first + c;
}

static nk_status positions_of(nk_optimizer *o, const nk_ids *ids, int **out)
{
    NK_ARENA_NEW(o->ctx, &o->arena, *out, ids->count);
    for (int c = 0; c < ids->count; c++)
        (*out)[c] = o->positions[ids->items[c]];
    return NK_OK;
}

static nk_status emit_predicate(nk_optimizer *o, const nk_exprs *conjuncts, nk_expr **out)
{
    nk_exprs ordered = {0};
    for (int can_fail = 0; can_fail < 2; can_fail++)
        for (int i = 0; i < conjuncts->count; i++)
            if (conjuncts->items[i]->can_fail == can_fail)
                NK_PUSH(o, ordered, conjuncts->items[i]);
    NK_TRY(nk_conjuncts_join(o, "and", &ordered, out));
    return nk_ir_renumber(o, *out, o->positions, out);
}

/* Projects `*result` to `columns`; those that `node` defines, if it is a map, are computed. */
static nk_status project(nk_optimizer *o, const nk_ir *node, const nk_ids *columns, const nk_field *named,
                         emitted *result)
{
    nk_expr **exprs;
    const char **names;
    NK_ARENA_NEW(o->ctx, &o->arena, exprs, columns->count);
    NK_ARENA_NEW(o->ctx, &o->arena, names, columns->count);
    place(o, &result->layout, 0);
    if (node->kind == NK_IR_MAP)
        nk_ir_set_replacements(o, node, true);
    for (int c = 0; c < columns->count; c++) {
        const int id = columns->items[c];
        names[c] = named ? named[c].name : o->fields[id].name;
        if (o->replacements[id]) {
            NK_TRY(nk_ir_renumber(o, o->replacements[id], o->positions, &exprs[c]));
        } else {
            NK_TRY(nk_expr_column(o->ctx, o->positions[id], o->fields[id].type, &exprs[c]));
            NK_TRY(nk_ir_own(o, exprs[c]));
        }
    }
    if (node->kind == NK_IR_MAP)
        nk_ir_set_replacements(o, node, false);
    NK_TRY(nk_plan_project(o->ctx, result->plan, columns->count, exprs, names, &result->plan));
    result->layout = *columns;
    return own(o, node, result->plan);
}

static bool has_layout(const emitted *result, const nk_ids *columns, const nk_field *named)
{
    if (result->layout.count != columns->count)
        return false;
    for (int c = 0; c < columns->count; c++)
        if (result->layout.items[c] != columns->items[c] ||
            (named && strcmp(named[c].name, result->plan->fields[c].name) != 0))
            return false;
    return true;
}

/* Emits `node` with exactly these columns, and with the names of `named` unless that is NULL. */
static nk_status emit_as(nk_optimizer *o, const nk_ir *node, const nk_ids *columns, const nk_field *named,
                         emitted *out)
{
    NK_TRY(emit(o, node->kind == NK_IR_MAP ? node->inputs[0] : node, out));
    if (node->kind != NK_IR_MAP && has_layout(out, columns, named))
        return NK_OK;
    return project(o, node, columns, named, out);
}

/* For the inputs that are held or copied whole: no column that nothing reads. */
static nk_status emit_narrow(nk_optimizer *o, const nk_ir *node, emitted *out)
{
    NK_TRY(emit(o, node, out));
    return out->layout.count == node->columns.count ? NK_OK : project(o, node, &node->columns, NULL, out);
}

static nk_status emit_scan(nk_optimizer *o, const nk_ir *node, emitted *out)
{
    nk_ids ids = {0};
    NK_TRY(nk_ids_append(o, &ids, &node->columns));
    nk_ir_mark(o, &ids);
    for (int c = 0; c < node->defines.count; c++) {
        o->positions[node->defines.items[c]] = node->sources[0].items[c];
        if (!nk_ir_is_marked(o, node->defines.items[c]))
            NK_PUSH(o, ids, node->defines.items[c]);
    }
    int *columns;
    NK_TRY(positions_of(o, &ids, &columns));
    nk_scan scan = {node->dataset, ids.count, columns, node->columns.count, NULL};
    place(o, &ids, 0);
    if (node->exprs.count)
        NK_TRY(emit_predicate(o, &node->exprs, &scan.predicate));
    NK_TRY(nk_plan_scan(o->ctx, &scan, &out->plan));
    out->layout = node->columns;
    return own(o, node, out->plan);
}

static nk_status emit_reference(nk_optimizer *o, const nk_ir *node, emitted *out)
{
    const nk_ids *inner = &node->tree->outputs;
    *out = (emitted){.plan = node->tree->emitted};
    for (int c = 0; c < inner->count; c++)
        NK_PUSH(o, out->layout, -1);
    place(o, inner, 0);
    for (int c = 0; c < node->defines.count; c++)
        out->layout.items[o->positions[node->sources[0].items[c]]] = node->defines.items[c];
    return NK_OK;
}

static nk_status emit_filter(nk_optimizer *o, const nk_ir *node, emitted *out)
{
    NK_TRY(emit_narrow(o, node->inputs[0], out));
    place(o, &out->layout, 0);
    nk_expr *predicate;
    NK_TRY(emit_predicate(o, &node->exprs, &predicate));
    NK_TRY(nk_plan_filter(o->ctx, out->plan, predicate, &out->plan));
    return own(o, node, out->plan);
}

static nk_status emit_map(nk_optimizer *o, const nk_ir *node, emitted *out)
{
    return emit_as(o, node, &node->columns, NULL, out);
}

static nk_status emit_join(nk_optimizer *o, const nk_ir *node, emitted *out)
{
    emitted left;
    emitted right;
    NK_TRY((node->build_left ? emit_narrow : emit)(o, node->inputs[0], &left));
    NK_TRY((node->build_left ? emit : emit_narrow)(o, node->inputs[1], &right));
    int *left_keys;
    int *right_keys;
    int *outputs;
    place(o, &right.layout, 0);
    NK_TRY(positions_of(o, &node->right_keys, &right_keys));
    place(o, nk_join_has_right(node->join) ? &right.layout : &node->defines, left.layout.count);
    place(o, &left.layout, 0);
    NK_TRY(positions_of(o, &node->keys, &left_keys));
    NK_TRY(positions_of(o, &node->columns, &outputs));
    const nk_join join = {.kind = node->join,
                          .key_count = node->keys.count,
                          .left_keys = left_keys,
                          .right_keys = right_keys,
                          .nulls_equal = node->nulls_equal,
                          .build_left = node->build_left,
                          .outputs = outputs,
                          .output_count = node->columns.count};
    NK_TRY(nk_plan_join(o->ctx, left.plan, right.plan, &join, &out->plan));
    out->layout = node->columns;
    return own(o, node, out->plan);
}

static nk_status emit_aggregate(nk_optimizer *o, const nk_ir *node, emitted *out)
{
    emitted input;
    NK_TRY(emit(o, node->inputs[0], &input));
    place(o, &input.layout, 0);
    int *keys;
    nk_aggregation *aggregations;
    NK_TRY(positions_of(o, &node->keys, &keys));
    NK_ARENA_NEW(o->ctx, &o->arena, aggregations, node->aggregations.count);
    for (int a = 0; a < node->aggregations.count; a++) {
        aggregations[a] = node->aggregations.items[a];
        if (aggregations[a].column >= 0)
            aggregations[a].column = o->positions[aggregations[a].column];
    }
    out->layout = (nk_ids){0};
    NK_TRY(nk_ids_append(o, &out->layout, &node->keys));
    NK_TRY(nk_ids_append(o, &out->layout, &node->defines));
    NK_TRY(nk_plan_aggregate(o->ctx, input.plan, node->keys.count, keys, node->aggregations.count,
                             aggregations, &out->plan));
    return own(o, node, out->plan);
}

static nk_status emit_distinct(nk_optimizer *o, const nk_ir *node, emitted *out)
{
    NK_TRY(emit_narrow(o, node->inputs[0], out));
    place(o, &out->layout, 0);
    int *keys;
    NK_TRY(positions_of(o, &node->keys, &keys));
    NK_TRY(nk_plan_distinct(o->ctx, out->plan, node->keys.count, keys, node->keep, &out->plan));
    return own(o, node, out->plan);
}

static nk_status placed_sort_keys(nk_optimizer *o, const nk_ir *node, nk_sort_key **out)
{
    NK_ARENA_NEW(o->ctx, &o->arena, *out, node->sort_keys.count);
    for (int k = 0; k < node->sort_keys.count; k++) {
        (*out)[k] = node->sort_keys.items[k];
        (*out)[k].column = o->positions[(*out)[k].column];
    }
    return NK_OK;
}

static nk_status emit_sort(nk_optimizer *o, const nk_ir *node, emitted *out)
{
    NK_TRY(emit_narrow(o, node->inputs[0], out));
    place(o, &out->layout, 0);
    nk_sort_key *keys;
    NK_TRY(placed_sort_keys(o, node, &keys));
    if (node->sort_keys.count == 0 && node->limit >= 0)
        NK_TRY(nk_plan_limit(o->ctx, out->plan, 0, node->limit, &out->plan));
    else
        NK_TRY(nk_plan_sort(o->ctx, out->plan, node->sort_keys.count, keys, node->limit, &out->plan));
    NK_TRY(own(o, node, out->plan));
    if (node->keys.count == 0)
        return NK_OK;
    int *group_keys;
    NK_TRY(positions_of(o, &node->keys, &group_keys));
    NK_ASSIGN_MEMORY(out->plan->sort.group_keys, nk_arena_copy(o->ctx, &out->plan->memory, group_keys,
                                                               node->keys.count * (int64_t)sizeof(int)));
    out->plan->sort.group_key_count = node->keys.count;
    out->plan->sort.group_limit = node->group_limit;
    return NK_OK;
}

static nk_status emit_limit(nk_optimizer *o, const nk_ir *node, emitted *out)
{
    NK_TRY(emit_narrow(o, node->inputs[0], out));
    NK_TRY(nk_plan_limit(o->ctx, out->plan, node->offset, node->limit, &out->plan));
    return own(o, node, out->plan);
}

static nk_status emit_concat(nk_optimizer *o, const nk_ir *node, emitted *out)
{
    nk_plan **inputs;
    NK_ARENA_NEW(o->ctx, &o->arena, inputs, node->input_count);
    for (int i = 0; i < node->input_count; i++) {
        NK_TRY(emit_as(o, node->inputs[i], &node->sources[i], NULL, out));
        inputs[i] = out->plan;
    }
    NK_TRY(nk_plan_concat(o->ctx, node->input_count, inputs, &out->plan));
    out->layout = node->defines;
    return own(o, node, out->plan);
}

/* For a node that appends its columns: the plan of its input, and its own layout. */
static nk_status emit_appending(nk_optimizer *o, const nk_ir *node, emitted *out)
{
    emitted input;
    NK_TRY(emit_narrow(o, node->inputs[0], &input));
    *out = (emitted){input.plan};
    NK_TRY(nk_ids_append(o, &out->layout, &input.layout));
    return nk_ids_append(o, &out->layout, &node->defines);
}

static nk_status emit_row_number(nk_optimizer *o, const nk_ir *node, emitted *out)
{
    NK_TRY(emit_appending(o, node, out));
    NK_TRY(nk_plan_row_number(o->ctx, out->plan, node->dense, &out->plan));
    return own(o, node, out->plan);
}

static nk_status placed_exprs(nk_optimizer *o, const nk_ir *node, nk_expr ***out)
{
    NK_ARENA_NEW(o->ctx, &o->arena, *out, node->exprs.count);
    for (int i = 0; i < node->exprs.count; i++)
        NK_TRY(nk_ir_renumber(o, node->exprs.items[i], o->positions, &(*out)[i]));
    return NK_OK;
}

static nk_status emit_window(nk_optimizer *o, const nk_ir *node, emitted *out)
{
    NK_TRY(emit_appending(o, node, out));
    place(o, &out->layout, 0);
    int *keys;
    nk_sort_key *order;
    nk_expr **calls;
    NK_TRY(positions_of(o, &node->keys, &keys));
    NK_TRY(placed_sort_keys(o, node, &order));
    NK_TRY(placed_exprs(o, node, &calls));
    const nk_window window = {node->keys.count, keys, node->sort_keys.count, order, node->exprs.count, calls};
    NK_TRY(nk_plan_window(o->ctx, out->plan, &window, &out->plan));
    return own(o, node, out->plan);
}

static nk_status emit_explode(nk_optimizer *o, const nk_ir *node, emitted *out)
{
    NK_TRY(emit_appending(o, node, out));
    place(o, &out->layout, 0);
    nk_expr **lists;
    NK_TRY(placed_exprs(o, node, &lists));
    NK_TRY(nk_plan_explode(o->ctx, out->plan, node->exprs.count, lists, &out->plan));
    return own(o, node, out->plan);
}

static nk_status (*const emitters[NK_IR_KIND_COUNT])(nk_optimizer *, const nk_ir *, emitted *) = {
    [NK_IR_SCAN] = emit_scan,
    [NK_IR_REFERENCE] = emit_reference,
    [NK_IR_FILTER] = emit_filter,
    [NK_IR_MAP] = emit_map,
    [NK_IR_JOIN] = emit_join,
    [NK_IR_AGGREGATE] = emit_aggregate,
    [NK_IR_DISTINCT] = emit_distinct,
    [NK_IR_SORT] = emit_sort,
    [NK_IR_LIMIT] = emit_limit,
    [NK_IR_CONCAT] = emit_concat,
    [NK_IR_ROW_NUMBER] = emit_row_number,
    [NK_IR_WINDOW] = emit_window,
    [NK_IR_EXPLODE] = emit_explode,
};

static nk_status emit(nk_optimizer *o, const nk_ir *node, emitted *out)
{
    return emitters[node->kind](o, node, out);
}

nk_status nk_emit(nk_optimizer *o, nk_plan *const *built, nk_plan **out)
{
    int results = 0;
    for (int t = 0; t < o->trees.count; t++) {
        nk_ir_tree *tree = o->trees.items[t];
        if (!nk_ir_tree_is_live(tree))
            continue;
        emitted root;
        NK_TRY(
            emit_as(o, tree->root, &tree->outputs, tree->is_result ? built[results++]->fields : NULL, &root));
        tree->emitted = root.plan;
    }
    for (int r = 0; r < results; r++)
        out[r] = nk_plan_ref(o->trees.items[o->trees.count - results + r]->emitted);
    return NK_OK;
}
