/* What a plan's top node does, for Python code that rebuilds it over other inputs. */
#include "steps.h"

#include "keyed_nodes.h"

typedef PyObject *(*describe_item)(const nk_plan *node, const void *items, int place);

static PyObject *tuple_of(const nk_plan *node, const void *items, int count, describe_item describe)
{
    NK_PY_AUTO *tuple = PyTuple_New(count);
    for (int place = 0; tuple && place < count; place++) {
        PyObject *item = describe(node, items, place);
        if (!item)
            return NULL;
        PyTuple_SET_ITEM(tuple, place, item);
    }
    return NK_PY_MOVE(tuple);
}

static PyObject *expr_item(const nk_plan *node, const void *exprs, int place)
{
    return nk_py_expr_wrap(nk_expr_ref(((nk_expr *const *)exprs)[place]));
}

static PyObject *number_item(const nk_plan *node, const void *numbers, int place)
{
    return PyLong_FromLong(((const int *)numbers)[place]);
}

static PyObject *column_item(const nk_plan *node, const void *columns, int place)
{
    const int column = ((const int *)columns)[place];
    return column < 0 ? Py_NewRef(Py_None) : nk_py_column_expr(column, node->fields[column].type);
}

static PyObject *order_item(const nk_plan *node, const void *keys, int place)
{
    const nk_sort_key *key = (const nk_sort_key *)keys + place;
    return Py_BuildValue("(NNN)", column_item(node, &key->column, 0), PyBool_FromLong(key->descending),
                         PyBool_FromLong(key->nulls_first));
}

static PyObject *aggregation_item(const nk_plan *node, const void *aggregations, int place)
{
    const nk_aggregation *own = (const nk_aggregation *)aggregations + place;
    return Py_BuildValue("(sNdN)", nk_aggregate_name(own->function), column_item(node, &own->column, 0),
                         own->option, PyBool_FromLong(nk_aggregate_needs_order(own->function)));
}

static PyObject *call_item(const nk_plan *node, const void *calls, int place)
{
    const nk_window_method *method = ((nk_expr *const *)calls)[place]->function->window;
    return Py_BuildValue("(NN)", expr_item(node, calls, place),
                         PyBool_FromLong(method->marks != NK_MARKS_LONE && !method->ignores_tie_order));
}

static PyObject *details_of(const nk_plan *node)
{
    const nk_plan *input = node->input_count ? node->inputs[0] : node;
    const nk_join *join = &node->join;
    const nk_window *window = &node->window;
    switch (node->kind) {
    case NK_PLAN_SCAN:
        return Py_BuildValue("(N)", tuple_of(node, node->scan.columns, node->column_count, number_item));
    case NK_PLAN_FILTER:
        return tuple_of(input, (const void *)&node->filter.predicate, 1, expr_item);
    case NK_PLAN_PROJECT:
        return tuple_of(input, (const void *)node->project.exprs, node->column_count, expr_item);
    case NK_PLAN_EXPLODE:
        return tuple_of(input, (const void *)node->explode.lists, node->explode.list_count, expr_item);
    case NK_PLAN_SORT:
        return tuple_of(input, node->sort.keys, node->sort.key_count, order_item);
    case NK_PLAN_LIMIT:
        return Py_BuildValue("(LL)", (long long)node->limit.offset, (long long)node->limit.count);
    case NK_PLAN_JOIN:
        return Py_BuildValue("(sNNNN)", nk_py_join_kinds[join->kind],
                             tuple_of(input, join->left_keys, join->key_count, column_item),
                             tuple_of(node->inputs[1], join->right_keys, join->key_count, column_item),
                             PyBool_FromLong(join->nulls_equal),
                             join->outputs ? tuple_of(node, join->outputs, join->output_count, number_item)
                                           : Py_NewRef(Py_None));
    case NK_PLAN_AGGREGATE:
        return Py_BuildValue("(NN)",
                             tuple_of(input, node->aggregate.keys, node->aggregate.key_count, column_item),
                             tuple_of(input, node->aggregate.aggregations, node->aggregate.aggregation_count,
                                      aggregation_item));
    case NK_PLAN_DISTINCT:
        return Py_BuildValue("(Ns)",
                             tuple_of(input, node->distinct.keys, node->distinct.key_count, column_item),
                             nk_py_keeps[node->distinct.keep]);
    case NK_PLAN_WINDOW:
        return Py_BuildValue("(NNN)", tuple_of(input, window->keys, window->key_count, column_item),
                             tuple_of(input, window->order, window->order_count, order_item),
                             tuple_of(input, (const void *)window->calls, window->call_count, call_item));
    default:
        return PyTuple_New(0);
    }
}

static PyObject *describe_step(PyObject *module, PyObject *plan)
{
    if (nk_py_expect(plan, &nk_py_plan_class) != NK_OK)
        return NULL;
    const nk_plan *node = ((nk_py_plan *)plan)->plan;
    NK_PY_AUTO *inputs = PyTuple_New(node->input_count);
    for (int i = 0; inputs && i < node->input_count; i++) {
        PyObject *input = nk_py_plan_wrap(nk_plan_ref(node->inputs[i]), PyTuple_Pack(1, plan), NULL);
        if (!input)
            return NULL;
        PyTuple_SET_ITEM(inputs, i, input);
    }
    return inputs ? Py_BuildValue("(NON)", PyLong_FromVoidPtr((void *)node), inputs, details_of(node)) : NULL;
}

int nk_py_add_steps(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"describe_step", describe_step, METH_O},
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
