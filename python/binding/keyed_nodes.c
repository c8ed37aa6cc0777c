/* The engine's keys are columns, so keys that are computed get a projection below the node, and one above it
 * that drops them again. */
#include "keyed_nodes.h"

#include "expr/rewrite.h"
#include "expr/window.h"
#include "function.h"

const char *const nk_py_join_kinds[] = {
    [NK_JOIN_INNER] = "inner", [NK_JOIN_LEFT] = "left", [NK_JOIN_RIGHT] = "right", [NK_JOIN_FULL] = "full",
    [NK_JOIN_SEMI] = "semi",   [NK_JOIN_ANTI] = "anti", [NK_JOIN_MARK] = "mark",
};
const char *const nk_py_keeps[] = {
    [NK_KEEP_FIRST] = "first", [NK_KEEP_LAST] = "last", [NK_KEEP_UNIQUE] = "none"};

static nk_status choose(nk_ctx *ctx, const char *name, const char *const *names, int count, int *out)
{
    for (*out = 0; *out < count; ++*out)
        if (strcmp(name, names[*out]) == 0)
            return NK_OK;
    return NK_FAIL(ctx, NK_INVALID, "'%s' is not one of the choices", name);
}

/* The columns of `input` but for those in [gap, gap + gap_width) and from `end` on, and then `extra`. */
static nk_status reshape(nk_ctx *ctx, nk_plan *input, int gap, int gap_width, int end, int extra_count,
                         nk_expr *const *extra, nk_plan **out)
{
    if (gap_width == 0 && end == input->column_count && extra_count == 0) {
        *out = nk_plan_ref(input);
        return NK_OK;
    }
    nk_expr **exprs;
    NK_SCRATCH(ctx, exprs, end + extra_count);
    NK_PY_AUTO *held = PyList_New(0);
    int count = 0;
    for (int column = 0; column < end; column++) {
        if (column >= gap && column < gap + gap_width)
            continue;
        NK_PY_AUTO *expr = held ? nk_py_column_expr(column, input->fields[column].type) : NULL;
        if (!expr || PyList_Append(held, expr) < 0)
            return NK_PY_RAISED;
        exprs[count++] = ((nk_py_expr *)expr)->expr;
    }
    for (int i = 0; i < extra_count; i++)
        exprs[count++] = extra[i];
    return nk_plan_project(ctx, input, count, exprs, NULL, out);
}

static nk_status first_columns(nk_ctx *ctx, nk_plan *input, int count, nk_plan **out)
{
    return reshape(ctx, input, 0, 0, count, 0, NULL, out);
}

/* `input` with a column for each key that is not one already, and where each key is. A NULL key is at -1. */
static nk_status with_keys(nk_ctx *ctx, nk_plan *input, int count, nk_expr *const *keys, int **positions,
                           nk_plan **out)
{
    nk_expr **computed;
    NK_SCRATCH(ctx, computed, count);
    NK_SCRATCH(ctx, *positions, count);
    int computed_count = 0;
    for (int i = 0; i < count; i++) {
        if (!keys[i] || keys[i]->kind == NK_EXPR_COLUMN) {
            (*positions)[i] = keys[i] ? keys[i]->column : -1;
            continue;
        }
        int place = 0;
        while (place < computed_count && !nk_expr_equal(computed[place], keys[i]))
            place++;
        if (place == computed_count)
            computed[computed_count++] = keys[i];
        (*positions)[i] = input->column_count + place;
    }
    return reshape(ctx, input, 0, 0, input->column_count, computed_count, computed, out);
}

static nk_status with_listed_keys(nk_ctx *ctx, nk_plan *input, PyObject *sequence, int *count,
                                  int **positions, nk_plan **out)
{
    NK_PY_AUTO *tuple = NULL;
    nk_expr **keys;
    NK_TRY(nk_py_tuple(sequence, &nk_py_expr_class, &tuple));
    NK_TRY(nk_py_unwrap_exprs(ctx, tuple, &keys));
    *count = (int)PyTuple_GET_SIZE(tuple);
    return with_keys(ctx, input, *count, keys, positions, out);
}

nk_status nk_py_build_join(nk_ctx *ctx, nk_plan *left, nk_plan *right, const char *kind_name,
                           PyObject *left_keys, PyObject *right_keys, bool nulls_equal, nk_plan **out)
{
    NK_AUTO(nk_plan) *keyed_left = NULL;
    NK_AUTO(nk_plan) *keyed_right = NULL;
    NK_AUTO(nk_plan) *joined = NULL;
    int kind, count, right_count;
    int *left_positions, *right_positions;
    NK_TRY(choose(ctx, kind_name, nk_py_join_kinds, NK_COUNT(nk_py_join_kinds), &kind));
    NK_TRY(with_listed_keys(ctx, left, left_keys, &count, &left_positions, &keyed_left));
    NK_TRY(with_listed_keys(ctx, right, right_keys, &right_count, &right_positions, &keyed_right));
    if (count != right_count)
        return NK_FAIL(ctx, NK_INVALID, "a join has %d left keys and %d right ones", count, right_count);
    const nk_join join = {.kind = kind,
                          .key_count = count,
                          .left_keys = left_positions,
                          .right_keys = right_positions,
                          .nulls_equal = nulls_equal};
    NK_TRY(nk_plan_join(ctx, keyed_left, keyed_right, &join, &joined));
    const int end = nk_join_width(kind, keyed_left->column_count, right->column_count);
    return reshape(ctx, joined, left->column_count, keyed_left->column_count - left->column_count, end, 0,
                   NULL, out);
}

static nk_status read_aggregation(nk_ctx *ctx, PyObject *pair, nk_aggregation *aggregation,
                                  nk_expr **argument)
{
    const char *name = "";
    PyObject *function, *expr;
    aggregation->option = 0;
    if (!PyArg_ParseTuple(pair, "OO|d:aggregate", &function, &expr, &aggregation->option))
        return NK_PY_RAISED;
    if (Py_IS_TYPE(function, &nk_py_function_class))
        aggregation->function = nk_user_aggregate(((nk_py_function *)function)->function);
    else if (PyArg_Parse(function, "s", &name))
        aggregation->function = nk_aggregate_find(name);
    else
        return NK_PY_RAISED;
    if (!aggregation->function)
        return NK_FAIL(ctx, NK_INVALID, "there is no aggregate '%s'", name);
    *argument = NULL;
    if (expr != Py_None) {
        NK_TRY(nk_py_expect(expr, &nk_py_expr_class));
        *argument = ((nk_py_expr *)expr)->expr;
    }
    return NK_OK;
}

nk_status nk_py_build_aggregate(nk_ctx *ctx, nk_plan *input, PyObject *given_keys, PyObject *given_pairs,
                                nk_plan **out)
{
    NK_PY_AUTO *keys = NULL;
    NK_PY_AUTO *pairs = NULL;
    NK_TRY(nk_py_tuple(given_keys, &nk_py_expr_class, &keys));
    NK_TRY(nk_py_tuple(given_pairs, &PyTuple_Type, &pairs));
    const int key_count = (int)PyTuple_GET_SIZE(keys), count = (int)PyTuple_GET_SIZE(pairs);
    nk_expr **operands;
    nk_aggregation *aggregations;
    NK_SCRATCH(ctx, operands, key_count + count);
    NK_SCRATCH(ctx, aggregations, count);
    for (int i = 0; i < key_count; i++)
        operands[i] = ((nk_py_expr *)PyTuple_GET_ITEM(keys, i))->expr;
    for (int i = 0; i < count; i++)
        NK_TRY(read_aggregation(ctx, PyTuple_GET_ITEM(pairs, i), &aggregations[i], &operands[key_count + i]));

    NK_AUTO(nk_plan) *keyed = NULL;
    int *positions;
    NK_TRY(with_keys(ctx, input, key_count + count, operands, &positions, &keyed));
    for (int i = 0; i < count; i++)
        aggregations[i].column = positions[key_count + i];
    return nk_plan_aggregate(ctx, keyed, key_count, positions, count, aggregations, out);
}

nk_status nk_py_build_distinct(nk_ctx *ctx, nk_plan *input, PyObject *keys, const char *keep_name,
                               nk_plan **out)
{
    NK_AUTO(nk_plan) *keyed = NULL;
    NK_AUTO(nk_plan) *distinct = NULL;
    int keep, count;
    int *positions;
    NK_TRY(choose(ctx, keep_name, nk_py_keeps, NK_COUNT(nk_py_keeps), &keep));
    NK_TRY(with_listed_keys(ctx, input, keys, &count, &positions, &keyed));
    NK_TRY(nk_plan_distinct(ctx, keyed, count, positions, keep, &distinct));
    return first_columns(ctx, distinct, input->column_count, out);
}

/* The keys' columns are left for the caller to set. */
static nk_status read_sort_keys(nk_ctx *ctx, PyObject *triples, nk_expr **exprs, nk_sort_key **keys)
{
    NK_SCRATCH(ctx, *keys, PyTuple_GET_SIZE(triples));
    for (int i = 0; i < PyTuple_GET_SIZE(triples); i++) {
        nk_py_expr *expr;
        int descending, nulls_first;
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(triples, i), "O!pp:sort", &nk_py_expr_class, &expr,
                              &descending, &nulls_first))
            return NK_PY_RAISED;
        exprs[i] = expr->expr;
        (*keys)[i] = (nk_sort_key){.descending = descending, .nulls_first = nulls_first};
    }
    return NK_OK;
}

nk_status nk_py_build_sort(nk_ctx *ctx, nk_plan *input, PyObject *sequence, nk_plan **out)
{
    NK_PY_AUTO *triples = NULL;
    NK_TRY(nk_py_tuple(sequence, &PyTuple_Type, &triples));
    const int count = (int)PyTuple_GET_SIZE(triples);
    nk_expr **exprs;
    nk_sort_key *keys;
    NK_SCRATCH(ctx, exprs, count);
    NK_TRY(read_sort_keys(ctx, triples, exprs, &keys));

    NK_AUTO(nk_plan) *keyed = NULL;
    NK_AUTO(nk_plan) *sorted = NULL;
    int *positions;
    NK_TRY(with_keys(ctx, input, count, exprs, &positions, &keyed));
    for (int i = 0; i < count; i++)
        keys[i].column = positions[i];
    NK_TRY(nk_plan_sort(ctx, keyed, count, keys, -1, &sorted));
    return first_columns(ctx, sorted, input->column_count, out);
}

typedef struct {
    nk_expr **items;
    int count;
} owned_exprs;

static void owned_exprs_destroy(owned_exprs *owned)
{
    for (int i = 0; i < owned->count; i++)
        nk_expr_unref(owned->items[i]);
}

/* Appends `call` to `owned`, with the columns at `positions` for operands. */
static nk_status call_on_columns(nk_ctx *ctx, const nk_expr *call, const int *positions, owned_exprs *owned)
{
    nk_expr *operands[NK_MAX_OPERANDS];
    __attribute__((cleanup(owned_exprs_destroy))) owned_exprs columns = {operands};
    for (; columns.count < call->function->operands; columns.count++)
        NK_TRY(nk_expr_column(ctx, positions[columns.count], nk_operand_type(call, columns.count),
                              &operands[columns.count]));
    NK_TRY(nk_expr_with_operands(ctx, call, operands, &owned->items[owned->count]));
    owned->count++;
    return NK_OK;
}

nk_status nk_py_build_window(nk_ctx *ctx, nk_plan *input, PyObject *keys, PyObject *triples,
                             PyObject *given_calls, nk_plan **out)
{
    nk_window window = {.key_count = (int)PyTuple_GET_SIZE(keys),
                        .order_count = (int)PyTuple_GET_SIZE(triples),
                        .call_count = (int)PyTuple_GET_SIZE(given_calls)};
    const int first_operand = window.key_count + window.order_count;
    const int count = first_operand + NK_MAX_OPERANDS * window.call_count;
    nk_expr **read, **calls;
    nk_sort_key *order;
    NK_SCRATCH_ZEROED(ctx, read, count);
    for (int k = 0; k < window.key_count; k++)
        read[k] = ((nk_py_expr *)PyTuple_GET_ITEM(keys, k))->expr;
    NK_TRY(read_sort_keys(ctx, triples, read + window.key_count, &order));
    NK_TRY(nk_py_unwrap_exprs(ctx, given_calls, &calls));
    for (int c = 0; c < window.call_count; c++) {
        if (!nk_expr_is_window(calls[c]))
            return NK_FAIL(ctx, NK_INVALID, "a window can only call window functions");
        for (int i = 0; i < calls[c]->function->operands; i++)
            read[first_operand + NK_MAX_OPERANDS * c + i] = calls[c]->arguments[i];
    }

    NK_AUTO(nk_plan) *keyed = NULL;
    NK_AUTO(nk_plan) *computed = NULL;
    __attribute__((cleanup(owned_exprs_destroy))) owned_exprs plain = {0};
    int *positions;
    NK_TRY(with_keys(ctx, input, count, read, &positions, &keyed));
    NK_SCRATCH(ctx, plain.items, window.call_count);
    for (int c = 0; c < window.call_count; c++)
        NK_TRY(call_on_columns(ctx, calls[c], &positions[first_operand + NK_MAX_OPERANDS * c], &plain));
    for (int k = 0; k < window.order_count; k++)
        order[k].column = positions[window.key_count + k];
    window.keys = positions;
    window.order = order;
    window.calls = plain.items;
    NK_TRY(nk_plan_window(ctx, keyed, &window, &computed));
    return reshape(ctx, computed, input->column_count, keyed->column_count - input->column_count,
                   computed->column_count, 0, NULL, out);
}
