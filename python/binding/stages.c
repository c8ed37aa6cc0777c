/* Plans for other processes. python/nock/_native.pyi describes the tuples. */
#include "stages.h"

#include "dataset.h"
#include "exec/piece.h"
#include "plan/ranks.h"
#include "plan/rebuild.h"
#include "plan/serial.h"
#include "query.h"
#include "scan/format.h"
#include "stage/stages.h"

static nk_plan *plan_in(PyObject *object)
{
    return ((nk_py_plan *)object)->plan;
}

static nk_dataset *dataset_in(PyObject *object)
{
    return ((nk_py_dataset *)object)->dataset;
}

/* Takes over `item`, which may be a failure's NULL. */
static bool append(PyObject *list, PyObject *item)
{
    NK_PY_AUTO *own = item;
    return list && own && PyList_Append(list, own) == 0;
}

static PyObject *used_columns(const nk_serial_input *input)
{
    NK_PY_AUTO *columns = PyList_New(0);
    for (int c = 0; c < nk_dataset_column_count(input->dataset); c++) {
        if (input->used[c] && !append(columns, PyLong_FromLong(c)))
            return NULL;
    }
    return NK_PY_MOVE(columns);
}

/* The datasets borrow memory that `owner` keeps alive. */
static PyObject *wrap_serial(const nk_serial *serial, PyObject *owner)
{
    NK_PY_AUTO *inputs = PyList_New(0);
    NK_PY_AUTO *tags = PyList_New(0);
    for (const nk_serial_input *input = serial->inputs; input < serial->inputs + serial->input_count;
         input++) {
        if (input->dataset &&
            !append(inputs, Py_BuildValue("(NNN)", nk_py_dataset_wrap(nk_dataset_ref(input->dataset), owner),
                                          PyBool_FromLong(input->is_split), used_columns(input))))
            return NULL;
    }
    for (int64_t i = 0; i < serial->tag_count; i++) {
        if (!append(tags, PyLong_FromLong(serial->tags[i])))
            return NULL;
    }
    return Py_BuildValue("(y#OO)", serial->bytes, (Py_ssize_t)serial->length, inputs, tags);
}

static PyObject *serialize(PyObject *module, PyObject *args)
{
    PyObject *plan, *given;
    if (!PyArg_ParseTuple(args, "O!O:serialize", &nk_py_plan_class, &plan, &given))
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    NK_PY_AUTO *tuple = NULL;
    NK_AUTO_SERIAL serial = {0};
    nk_plan **stops;
    if (nk_py_tuple(given, &nk_py_plan_class, &tuple) != NK_OK ||
        nk_py_unwrap_plans(ctx, tuple, &stops) != NK_OK ||
        nk_plan_serialize(ctx, plan_in(plan), (int)PyTuple_GET_SIZE(tuple), stops, &serial) != NK_OK)
        return nk_py_plan_error(ctx);
    return wrap_serial(&serial, plan);
}

static nk_status bind_inputs(nk_ctx *ctx, PyObject *datasets, PyObject *ranges, nk_bound_input **out)
{
    NK_SCRATCH(ctx, *out, PyTuple_GET_SIZE(datasets));
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(datasets); i++) {
        long long first = 0, end = INT64_MAX;
        NK_PY_AUTO *range = ranges == Py_None ? NULL : PySequence_GetItem(ranges, i);
        if (ranges != Py_None && !(range && PyArg_Parse(range, "(LL)", &first, &end)))
            return NK_PY_RAISED;
        (*out)[i] = (nk_bound_input){dataset_in(PyTuple_GET_ITEM(datasets, i)), first, end};
    }
    return NK_OK;
}

/* A plan's inputs are plans, so it holds each dataset through a scan of none of its columns. */
static PyObject *scans_of(PyObject *datasets)
{
    NK_PY_AUTO *scans = PyList_New(0);
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(datasets); i++) {
        if (!append(scans, PyObject_CallMethod(PyTuple_GET_ITEM(datasets, i), "scan", "([])")))
            return NULL;
    }
    return scans ? PyList_AsTuple(scans) : NULL;
}

static PyObject *deserialize(PyObject *module, PyObject *args)
{
    const char *bytes;
    Py_ssize_t length;
    PyObject *given, *ranges = Py_None;
    if (!PyArg_ParseTuple(args, "y#O|O:deserialize", &bytes, &length, &given, &ranges))
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    NK_PY_AUTO *datasets = NULL;
    nk_bound_input *inputs;
    nk_plan *plan;
    if (nk_py_tuple(given, &nk_py_dataset_class, &datasets) != NK_OK ||
        bind_inputs(ctx, datasets, ranges, &inputs) != NK_OK ||
        nk_plan_deserialize(ctx, bytes, length, (int)PyTuple_GET_SIZE(datasets), inputs, &plan) != NK_OK)
        return nk_py_plan_error(ctx);
    return nk_py_plan_wrap(plan, scans_of(datasets), NULL);
}

static PyObject *save_groups(PyObject *module, PyObject *aggregate)
{
    if (nk_py_expect(aggregate, &nk_py_plan_class) != NK_OK)
        return NULL;
    const nk_plan *node = plan_in(aggregate);
    if (node->kind != NK_PLAN_AGGREGATE)
        return PyErr_Format(PyExc_TypeError, "the plan does not end in an aggregation");
    NK_PY_CONTEXT(ctx, nk_pool_process());
    const nk_plan unordered = {.any_order = true, .aggregate = node->aggregate};
    nk_plan *plan;
    if (nk_plan_save_groups(ctx, node->inputs[0], &unordered, &plan) != NK_OK)
        return nk_py_plan_error(ctx);
    return nk_py_plan_wrap(plan, Py_NewRef(((nk_py_plan *)aggregate)->inputs), NULL);
}

static PyObject *merge_groups(PyObject *module, PyObject *args)
{
    PyObject *states, *saved;
    int finishes = true;
    if (!PyArg_ParseTuple(args, "O!O!|p:merge_groups", &nk_py_plan_class, &states, &nk_py_plan_class, &saved,
                          &finishes))
        return NULL;
    if (plan_in(saved)->kind != NK_PLAN_SAVE_GROUPS)
        return PyErr_Format(PyExc_TypeError, "the plan does not save groups");
    NK_PY_CONTEXT(ctx, nk_pool_process());
    nk_plan *plan;
    if ((finishes ? nk_plan_merge_states : nk_plan_compact_states)(ctx, plan_in(states), plan_in(saved),
                                                                   &plan) != NK_OK)
        return nk_py_plan_error(ctx);
    return nk_py_plan_wrap(plan, PyTuple_Pack(1, states), NULL);
}

static PyObject *wrap_stage(const nk_stage *stage, PyObject *plans)
{
    static const char *const KINDS[] = {
        [NK_PORT_SHUFFLED] = "shuffled",
        [NK_PORT_SIDE] = "side",
        [NK_PORT_ROWS_BEFORE] = "rows_before",
        [NK_PORT_FIRST_NUMBER] = "first_number",
        [NK_PORT_ONCE] = "once",
    };
    NK_PY_AUTO *ports = PyList_New(0);
    for (const nk_port *port = stage->ports; port < stage->ports + stage->port_count; port++) {
        if (!append(ports, Py_BuildValue("(siN)", KINDS[port->kind], port->stage,
                                         nk_py_dataset_wrap(nk_dataset_ref(port->dataset), Py_None))))
            return NULL;
    }
    return Py_BuildValue("(NNNzO)", nk_py_plan_wrap(nk_plan_ref(stage->plan), Py_NewRef(plans), NULL),
                         PyBool_FromLong(stage->is_split), PyBool_FromLong(stage->has_labels),
                         stage->gathers_for, ports);
}

static PyObject *wrap_stages(const nk_stages *stages, PyObject *plans)
{
    NK_PY_AUTO *list = PyList_New(0);
    NK_PY_AUTO *results = PyList_New(0);
    for (int i = 0; i < stages->count; i++) {
        if (!append(list, wrap_stage(&stages->stages[i], plans)))
            return NULL;
    }
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(plans); i++) {
        if (!append(results, PyLong_FromLong(stages->results[i])))
            return NULL;
    }
    return Py_BuildValue("(OO)", list, results);
}

static nk_status read_sources(nk_ctx *ctx, PyObject *given, nk_staging *how)
{
    nk_source *sources;
    how->source_count = (int)PyTuple_GET_SIZE(given);
    NK_SCRATCH(ctx, sources, how->source_count);
    how->sources = sources;
    for (int i = 0; i < how->source_count; i++) {
        PyObject *dataset;
        int is_unordered;
        if (!PyArg_Parse(PyTuple_GET_ITEM(given, i), "(O!p)", &nk_py_dataset_class, &dataset, &is_unordered))
            return NK_PY_RAISED;
        sources[i] = (nk_source){dataset_in(dataset), is_unordered};
    }
    return NK_OK;
}

static PyObject *cut_stages(PyObject *module, PyObject *args)
{
    PyObject *given, *sources;
    nk_staging how = {0};
    long long least_rows;
    int collects;
    if (!PyArg_ParseTuple(args, "OO!iLp:cut_stages", &given, &PyTuple_Type, &sources, &how.parts, &least_rows,
                          &collects))
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    ctx->settings.least_shared_rows = least_rows;
    how.collects = collects;
    NK_PY_AUTO *tuple = NULL;
    NK_AUTO_STAGES stages = {0};
    nk_plan **plans;
    if (nk_py_tuple(given, &nk_py_plan_class, &tuple) != NK_OK ||
        nk_py_unwrap_plans(ctx, tuple, &plans) != NK_OK || read_sources(ctx, sources, &how) != NK_OK ||
        nk_cut_stages(ctx, (int)PyTuple_GET_SIZE(tuple), plans, &how, &stages) != NK_OK)
        return nk_py_engine_error(ctx);
    return wrap_stages(&stages, tuple);
}

static PyObject *execute_piece(PyObject *module, PyObject *args)
{
    PyObject *plan;
    int piece, pieces;
    NK_PY_AUTO_QUERY query = {0};
    if (!PyArg_ParseTuple(args, "O!iiO&:execute_piece", &nk_py_plan_class, &plan, &piece, &pieces,
                          nk_py_read_settings, &query))
        return NULL;
    query.ctx.settings.cluster = NULL;
    NK_AUTO(nk_table) *table = NULL;
    query.thread = PyEval_SaveThread();
    const nk_status status = nk_execute_piece(&query.ctx, plan_in(plan), piece, pieces, &table);
    PyEval_RestoreThread(query.thread);
    if (status != NK_OK || query.raised)
        return nk_py_engine_error(&query.ctx);
    NK_PY_AUTO *arrays = PyList_New(0);
    for (int c = 0; c < table->column_count; c++) {
        if (!append(arrays, (PyObject *)nk_py_array_wrap(table, c, Py_None)))
            return NULL;
    }
    return Py_BuildValue("(LO)", (long long)table->rows, arrays);
}

static PyObject *dataset_key(PyObject *module, PyObject *dataset)
{
    return nk_py_expect(dataset, &nk_py_dataset_class) == NK_OK ? PyLong_FromVoidPtr(dataset_in(dataset))
                                                                : NULL;
}

static PyObject *number_from(PyObject *module, PyObject *args)
{
    PyObject *dataset;
    long long first;
    if (!PyArg_ParseTuple(args, "O!L:number_from", &nk_py_dataset_class, &dataset, &first))
        return NULL;
    nk_dataset_number_from(dataset_in(dataset), first);
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"serialize", serialize, METH_VARARGS},
    {"deserialize", deserialize, METH_VARARGS},
    {"save_groups", save_groups, METH_O},
    {"merge_groups", merge_groups, METH_VARARGS},
    {"cut_stages", cut_stages, METH_VARARGS},
    {"execute_piece", execute_piece, METH_VARARGS},
    {"dataset_key", dataset_key, METH_O},
    {"number_from", number_from, METH_VARARGS},
    {0},
};

int nk_py_add_stages(PyObject *module)
{
    return PyModule_AddIntConstant(module, "MOST_PIECES", NK_MOST_PIECES) < 0 ||
                   PyModule_AddIntConstant(module, "PIECE_SHIFT", NK_PIECE_SHIFT) < 0
               ? -1
               : PyModule_AddFunctions(module, functions);
}
