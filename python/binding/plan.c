/* `Plan`, and the methods that build nodes. */
#include "engine.h"
#include "expr/rewrite.h"
#include "keyed_nodes.h"

static nk_plan *plan_in(PyObject *self)
{
    return ((nk_py_plan *)self)->plan;
}

PyObject *nk_py_plan_wrap(nk_plan *plan, PyObject *inputs, PyObject *dataset)
{
    nk_py_plan *object = inputs ? PyObject_New(nk_py_plan, &nk_py_plan_class) : NULL;
    if (!object) {
        nk_plan_unref(plan);
        Py_XDECREF(inputs);
        return NULL;
    }
    object->plan = plan;
    object->inputs = inputs;
    object->dataset = Py_XNewRef(dataset);
    object->columns = NULL;
    return (PyObject *)object;
}

/* The result of a builder with one input; `*plan` is read only once `status` is known. */
static PyObject *built_on(PyObject *input, const nk_ctx *ctx, nk_status status, nk_plan *const *plan)
{
    return status == NK_OK ? nk_py_plan_wrap(*plan, PyTuple_Pack(1, input), NULL) : nk_py_plan_error(ctx);
}

static PyObject *plan_filter(PyObject *self, PyObject *predicate)
{
    if (nk_py_expect(predicate, &nk_py_expr_class) != NK_OK)
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    nk_plan *plan;
    return built_on(self, ctx, nk_plan_filter(ctx, plan_in(self), ((nk_py_expr *)predicate)->expr, &plan),
                    &plan);
}

static nk_status build_project(nk_ctx *ctx, nk_plan *input, PyObject *sequence, nk_plan **out)
{
    NK_PY_AUTO *tuple = NULL;
    nk_expr **exprs;
    NK_TRY(nk_py_tuple(sequence, &nk_py_expr_class, &tuple));
    NK_TRY(nk_py_unwrap_exprs(ctx, tuple, &exprs));
    return nk_plan_project(ctx, input, (int)PyTuple_GET_SIZE(tuple), exprs, NULL, out);
}

static PyObject *plan_project(PyObject *self, PyObject *exprs)
{
    NK_PY_CONTEXT(ctx, nk_pool_process());
    nk_plan *plan;
    return built_on(self, ctx, build_project(ctx, plan_in(self), exprs, &plan), &plan);
}

static PyObject *plan_join(PyObject *self, PyObject *args)
{
    PyObject *right, *left_keys, *right_keys;
    const char *kind;
    int nulls_equal;
    if (!PyArg_ParseTuple(args, "O!sOOp:join", &nk_py_plan_class, &right, &kind, &left_keys, &right_keys,
                          &nulls_equal))
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    nk_plan *plan;
    if (nk_py_build_join(ctx, plan_in(self), plan_in(right), kind, left_keys, right_keys, nulls_equal,
                         &plan) != NK_OK)
        return nk_py_plan_error(ctx);
    return nk_py_plan_wrap(plan, PyTuple_Pack(2, self, right), NULL);
}

static PyObject *plan_aggregate(PyObject *self, PyObject *args)
{
    PyObject *keys, *aggregations;
    if (!PyArg_ParseTuple(args, "OO:aggregate", &keys, &aggregations))
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    nk_plan *plan;
    return built_on(self, ctx, nk_py_build_aggregate(ctx, plan_in(self), keys, aggregations, &plan), &plan);
}

static PyObject *plan_distinct(PyObject *self, PyObject *args)
{
    PyObject *keys;
    const char *keep;
    if (!PyArg_ParseTuple(args, "Os:distinct", &keys, &keep))
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    nk_plan *plan;
    return built_on(self, ctx, nk_py_build_distinct(ctx, plan_in(self), keys, keep, &plan), &plan);
}

static PyObject *plan_sort(PyObject *self, PyObject *keys)
{
    NK_PY_CONTEXT(ctx, nk_pool_process());
    nk_plan *plan;
    return built_on(self, ctx, nk_py_build_sort(ctx, plan_in(self), keys, &plan), &plan);
}

static PyObject *plan_window(PyObject *self, PyObject *args)
{
    PyObject *given_keys, *given_order, *given_calls;
    if (!PyArg_ParseTuple(args, "OOO:window", &given_keys, &given_order, &given_calls))
        return NULL;
    NK_PY_AUTO *keys = NULL;
    NK_PY_AUTO *order = NULL;
    NK_PY_AUTO *calls = NULL;
    if (nk_py_tuple(given_keys, &nk_py_expr_class, &keys) != NK_OK ||
        nk_py_tuple(given_order, &PyTuple_Type, &order) != NK_OK ||
        nk_py_tuple(given_calls, &nk_py_expr_class, &calls) != NK_OK)
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    nk_plan *plan;
    return built_on(self, ctx, nk_py_build_window(ctx, plan_in(self), keys, order, calls, &plan), &plan);
}

static PyObject *plan_explode(PyObject *self, PyObject *given)
{
    NK_PY_AUTO *tuple = NULL;
    if (nk_py_tuple(given, &nk_py_expr_class, &tuple) != NK_OK)
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    nk_expr **lists;
    nk_plan *plan = NULL;
    nk_status status = nk_py_unwrap_exprs(ctx, tuple, &lists);
    if (status == NK_OK)
        status = nk_plan_explode(ctx, plan_in(self), (int)PyTuple_GET_SIZE(tuple), lists, &plan);
    return built_on(self, ctx, status, &plan);
}

static PyObject *plan_limit(PyObject *self, PyObject *args)
{
    /* More rows than any plan has, and safe to add to another such number. */
    const Py_ssize_t all = PY_SSIZE_T_MAX / 4;
    PyObject *given_offset, *given_count;
    if (!PyArg_ParseTuple(args, "OO:limit", &given_offset, &given_count))
        return NULL;
    const Py_ssize_t offset = PyNumber_AsSsize_t(given_offset, NULL);
    const Py_ssize_t count =
        given_count == Py_None || PyErr_Occurred() ? all : PyNumber_AsSsize_t(given_count, NULL);
    if (PyErr_Occurred())
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    nk_plan *plan;
    const nk_status status =
        nk_plan_limit(ctx, plan_in(self), NK_MIN(offset, all), NK_MIN(count, all), &plan);
    return built_on(self, ctx, status, &plan);
}

static PyObject *plan_row_number(PyObject *self, PyObject *unused)
{
    NK_PY_CONTEXT(ctx, nk_pool_process());
    nk_plan *plan;
    return built_on(self, ctx, nk_plan_row_number(ctx, plan_in(self), true, &plan), &plan);
}

static PyObject *plan_may_be_null(PyObject *self, PyObject *given)
{
    if (nk_py_expect(given, &nk_py_expr_class) != NK_OK)
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    const nk_expr *expr = ((nk_py_expr *)given)->expr;
    if (nk_py_check_columns(ctx, expr, plan_in(self)->column_count) != NK_OK)
        return nk_py_plan_error(ctx);
    return PyBool_FromLong(nk_expr_nullable(expr, plan_in(self)->fields));
}

static PyObject *concat(PyObject *module, PyObject *sequence)
{
    NK_PY_CONTEXT(ctx, nk_pool_process());
    NK_PY_AUTO *tuple = NULL;
    nk_plan **inputs, *plan;
    if (nk_py_tuple(sequence, &nk_py_plan_class, &tuple) != NK_OK ||
        nk_py_unwrap_plans(ctx, tuple, &inputs) != NK_OK ||
        nk_plan_concat(ctx, (int)PyTuple_GET_SIZE(tuple), inputs, &plan) != NK_OK)
        return nk_py_plan_error(ctx);
    return nk_py_plan_wrap(plan, NK_PY_MOVE(tuple), NULL);
}

static PyObject *get_columns(PyObject *self, void *closure)
{
    nk_py_plan *object = (nk_py_plan *)self;
    if (object->columns)
        return Py_NewRef(object->columns);
    NK_PY_AUTO *columns = PyTuple_New(object->plan->column_count);
    for (int i = 0; columns && i < object->plan->column_count; i++) {
        PyObject *column = nk_py_column_expr(i, object->plan->fields[i].type);
        if (!column)
            return NULL;
        PyTuple_SET_ITEM(columns, i, column);
    }
    Py_XSETREF(object->columns, Py_XNewRef(columns));
    return NK_PY_MOVE(columns);
}

static PyObject *get_is_aggregate(PyObject *self, void *Py_UNUSED(closure))
{
    return PyBool_FromLong(plan_in(self)->kind == NK_PLAN_AGGREGATE);
}

static PyObject *get_kind(PyObject *self, void *Py_UNUSED(closure))
{
    static const char *const NAMES[NK_PLAN_KIND_COUNT] = {
        "scan",   "filter",     "project", "join",    "aggregate", "distinct",    "sort",        "limit",
        "concat", "row_number", "window",  "explode", "exchange",  "save_groups", "merge_groups"};
    return PyUnicode_FromString(NAMES[plan_in(self)->kind]);
}

static PyObject *get_depth(PyObject *self, void *closure)
{
    return PyLong_FromLong(plan_in(self)->depth);
}

static PyObject *get_inputs(PyObject *self, void *closure)
{
    return Py_NewRef(((nk_py_plan *)self)->inputs);
}

static PyObject *get_dataset(PyObject *self, void *closure)
{
    PyObject *dataset = ((nk_py_plan *)self)->dataset;
    return Py_NewRef(dataset ? dataset : Py_None);
}

static void plan_free(PyObject *self)
{
    nk_py_plan *object = (nk_py_plan *)self;
    nk_plan_unref(object->plan);
    Py_DECREF(object->inputs);
    Py_XDECREF(object->dataset);
    Py_XDECREF(object->columns);
    PyObject_Free(self);
}

static PyGetSetDef attributes[] = {
    {"columns", get_columns},
    {"kind", get_kind},
    {"depth", get_depth},
    {"inputs", get_inputs},
    {"dataset", get_dataset},
    {"is_aggregate", get_is_aggregate},
    {0},
};

static PyMethodDef methods[] = {
    {"filter", plan_filter, METH_O},           {"project", plan_project, METH_O},
    {"join", plan_join, METH_VARARGS},         {"aggregate", plan_aggregate, METH_VARARGS},
    {"distinct", plan_distinct, METH_VARARGS}, {"sort", plan_sort, METH_O},
    {"limit", plan_limit, METH_VARARGS},       {"row_number", plan_row_number, METH_NOARGS},
    {"window", plan_window, METH_VARARGS},     {"explode", plan_explode, METH_O},
    {"may_be_null", plan_may_be_null, METH_O}, {0},
};

PyTypeObject nk_py_plan_class = {
    NK_PY_CLASS("Plan", nk_py_plan),
    .tp_dealloc = plan_free,
    .tp_getset = attributes,
    .tp_methods = methods,
};

static PyMethodDef functions[] = {
    {"concat", concat, METH_O},
    {0},
};

int nk_py_add_plans(PyObject *module)
{
    return PyModule_AddType(module, &nk_py_plan_class) < 0 ? -1 : PyModule_AddFunctions(module, functions);
}
