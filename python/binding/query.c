/* Running and explaining plans without the GIL, and the engine's process-wide settings. */
#include "query.h"

#include <unistd.h>

#include "base/cpu.h"
#include "base/machine.h"
#include "base/sharing.h"
#include "base/workload.h"
#include "exec/matrix.h"
#include "expr/zone.h"
#include "fs/temporary.h"
#include "ranks.h"

static int64_t spill_bytes; /* for tests; under the GIL */

enum {
    REDRAW_NANOSECONDS = 100 * 1000 * 1000
};

static PyObject *progress_bar;
static int64_t progress_delay;

static bool show_progress(nk_py_query *query)
{
    const int64_t now = nk_clock_nanoseconds();
    const double share = nk_progress_share(&query->control);
    if (!progress_bar || share < 0 || now < query->next_drawing)
        return true;
    query->next_drawing = now + REDRAW_NANOSECONDS;
    if (!query->bar)
        query->bar = PyObject_CallNoArgs(progress_bar);
    NK_PY_AUTO *result =
        query->bar ? PyObject_CallMethod(query->bar, "draw", "dd", share, (double)(now - query->start) / 1e9)
                   : NULL;
    return result != NULL;
}

void nk_py_query_destroy(nk_py_query *query)
{
    nk_ctx_destroy(&query->ctx);
    if (!query->bar)
        return;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    NK_PY_AUTO *bar = query->bar;
    NK_PY_AUTO *result = PyObject_CallMethod(bar, "erase", NULL);
    if (!result)
        PyErr_WriteUnraisable(bar);
    PyErr_Restore(type, value, traceback);
}

/* Python runs signal handlers only on the main thread, and only while that holds the GIL. */
static bool run_signal_handlers(void *host)
{
    nk_py_query *query = host;
    if (!query->raised) {
        PyEval_RestoreThread(query->thread);
        query->raised = PyErr_CheckSignals() < 0 || !show_progress(query);
        query->thread = PyEval_SaveThread();
    }
    return query->raised;
}

void nk_py_query_init(nk_py_query *query, nk_settings settings)
{
    query->control.interrupted = gettid() == getpid() ? run_signal_handlers : NULL;
    query->control.host = query;
    query->start = nk_clock_nanoseconds();
    query->next_drawing = query->start + progress_delay;
    nk_ctx_init(&query->ctx, nk_py_data_pool(), settings, &query->control);
}

int nk_py_read_settings(PyObject *tuple, void *out)
{
    nk_py_query *query = out;
    int threads, optimize;
    long long batch_rows, morsel_rows;
    if (!PyArg_ParseTuple(tuple, "iLLp:settings", &threads, &batch_rows, &morsel_rows, &optimize))
        return 0;
    if (threads < 1 || threads > NK_MAX_THREADS || batch_rows < 1 || batch_rows > NK_MAX_BATCH_ROWS ||
        morsel_rows < 1) {
        PyErr_SetString(PyExc_ValueError, "a setting is out of range");
        return 0;
    }
    query->options.optimize = optimize;
    const nk_settings settings = {threads,     batch_rows,      morsel_rows,
                                  spill_bytes, nk_py_cluster(), nk_py_least_shared_rows()};
    nk_py_query_init(query, settings);
    return 1;
}

static PyObject *wrap_table(nk_table *table)
{
    NK_PY_AUTO *arrays = PyList_New(table->column_count);
    for (int i = 0; arrays && i < table->column_count; i++) {
        nk_py_array *array = nk_py_array_wrap(table, i, Py_None);
        if (!array)
            return NULL;
        PyList_SET_ITEM(arrays, i, (PyObject *)array);
    }
    return arrays ? Py_BuildValue("(LO)", (long long)table->rows, arrays) : NULL;
}

/* Takes over the tables, even on failure. */
static PyObject *wrap_tables(int count, nk_table *const *tables)
{
    NK_PY_AUTO *results = PyList_New(0);
    for (int i = 0; i < count; i++) {
        NK_PY_AUTO *result = results ? wrap_table(tables[i]) : NULL;
        if (!result || PyList_Append(results, result) < 0)
            Py_CLEAR(results);
        nk_table_unref(tables[i]);
    }
    return NK_PY_MOVE(results);
}

static nk_status run(nk_py_query *query, nk_ctx *ctx, PyObject *given_plans, PyObject *given_keep,
                     PyObject **out)
{
    NK_PY_AUTO *plan_tuple = NULL;
    NK_PY_AUTO *keep_tuple = NULL;
    nk_plan **plans, **keep;
    nk_table **tables;
    NK_TRY(nk_py_tuple(given_plans, &nk_py_plan_class, &plan_tuple));
    NK_TRY(nk_py_tuple(given_keep, &nk_py_plan_class, &keep_tuple));
    NK_TRY(nk_py_unwrap_plans(ctx, plan_tuple, &plans));
    NK_TRY(nk_py_unwrap_plans(ctx, keep_tuple, &keep));
    const int count = (int)PyTuple_GET_SIZE(plan_tuple);
    NK_SCRATCH(ctx, tables, count);
    query->options.keep_count = (int)PyTuple_GET_SIZE(keep_tuple);
    query->options.keep = keep;

    query->thread = PyEval_SaveThread();
    const nk_status status = nk_execute(&query->ctx, count, plans, &query->options, tables);
    PyEval_RestoreThread(query->thread);
    if (status != NK_OK) {
        ctx->error = query->ctx.error;
        return status;
    }
    if (query->raised) {
        for (int i = 0; i < count; i++)
            nk_table_unref(tables[i]);
        return NK_PY_RAISED;
    }
    *out = wrap_tables(count, tables);
    return *out ? NK_OK : NK_PY_RAISED;
}

static PyObject *execute(PyObject *module, PyObject *args)
{
    PyObject *plans, *keep;
    NK_PY_AUTO_QUERY query = {0};
    if (!PyArg_ParseTuple(args, "OOO&:execute", &plans, &keep, nk_py_read_settings, &query))
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    PyObject *results = NULL;
    if (run(&query, ctx, plans, keep, &results) != NK_OK)
        return nk_py_engine_error(ctx);
    return Py_BuildValue("(NL)", results, (long long)query.control.bytes_read);
}

static PyObject *execute_matrix(PyObject *module, PyObject *args)
{
    nk_py_plan *plan;
    int in_shares;
    NK_PY_AUTO_QUERY query = {0};
    if (!PyArg_ParseTuple(args, "O!pO&:execute_matrix", &nk_py_plan_class, &plan, &in_shares,
                          nk_py_read_settings, &query))
        return NULL;
    query.options.in_shares = in_shares;
    NK_AUTO(nk_table) *table = NULL;
    query.thread = PyEval_SaveThread();
    const nk_status status = nk_execute_matrix(&query.ctx, plan->plan, &query.options, &table);
    PyEval_RestoreThread(query.thread);
    if (status != NK_OK || query.raised)
        return nk_py_engine_error(&query.ctx);
    return Py_BuildValue("(NL)", nk_py_array_wrap(table, 0, Py_None), (long long)query.control.bytes_read);
}

static PyObject *explain(PyObject *module, PyObject *args)
{
    nk_py_plan *plan;
    int analyze;
    NK_PY_AUTO_QUERY query = {0};
    if (!PyArg_ParseTuple(args, "O!pO&:explain", &nk_py_plan_class, &plan, &analyze, nk_py_read_settings,
                          &query))
        return NULL;
    NK_AUTO_FREE char *text = NULL;
    query.thread = PyEval_SaveThread();
    const nk_status status = nk_explain(&query.ctx, plan->plan, &query.options, analyze, &text);
    PyEval_RestoreThread(query.thread);
    if (status != NK_OK || query.raised)
        return nk_py_engine_error(&query.ctx);
    return Py_BuildValue("(NL)", PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace"),
                         (long long)query.control.bytes_read);
}

static PyObject *default_settings(PyObject *module, PyObject *unused)
{
    const nk_settings settings = nk_py_default_settings();
    return Py_BuildValue("(iLL)", settings.threads, (long long)settings.batch_rows,
                         (long long)settings.morsel_rows);
}

static PyObject *memory(PyObject *module, PyObject *unused)
{
    const nk_pool *pool = nk_py_data_pool();
    return Py_BuildValue("(LL)", (long long)nk_pool_current(pool), (long long)nk_pool_peak(pool));
}

static PyObject *query_memory(PyObject *module, PyObject *unused)
{
    NK_PY_CONTEXT(ctx, nk_pool_process());
    NK_AUTO_FREE nk_query_usage *entries = NULL;
    int64_t count = 0;
    for (int64_t capacity = -1; count > capacity;
         count = nk_list_queries(nk_py_data_pool(), entries, capacity)) {
        capacity = 2 * count;
        nk_free(entries);
        if (!(entries = nk_alloc(ctx, capacity, sizeof *entries)))
            return nk_py_plan_error(ctx);
    }
    NK_PY_AUTO *list = PyList_New(count);
    for (int64_t i = 0; list && i < count; i++) {
        const nk_pool_usage *pool = &entries[i].pool;
        PyObject *item =
            Py_BuildValue("(isLLLi)", pool->depth, pool->name, (long long)pool->current,
                          (long long)pool->peak, (long long)pool->spilled, entries[i].is_running);
        if (!item)
            return NULL;
        PyList_SET_ITEM(list, i, item);
    }
    return NK_PY_MOVE(list);
}

static PyObject *bytes_spilled(PyObject *module, PyObject *unused)
{
    return PyLong_FromLongLong(nk_pool_spilled(nk_py_data_pool()));
}

static PyObject *default_memory_limit(PyObject *module, PyObject *unused)
{
    return PyLong_FromLongLong(nk_default_memory_limit());
}

static PyObject *set_spill_dir(PyObject *module, PyObject *folder)
{
    NK_PY_CONTEXT(ctx, nk_pool_process());
    NK_PY_AUTO *path = NULL;
    if (folder != Py_None && !PyUnicode_FSConverter(folder, &path))
        return NULL;
    if (nk_set_spill_folder(ctx, path ? PyBytes_AS_STRING(path) : NULL) == NK_OK)
        Py_RETURN_NONE;
    PyErr_SetString(PyExc_ValueError, ctx->error.message);
    return NULL;
}

static PyObject *reset_peak_memory(PyObject *module, PyObject *unused)
{
    nk_pool_reset_peak(nk_py_data_pool());
    Py_RETURN_NONE;
}

static PyObject *set_memory_limit(PyObject *module, PyObject *limit)
{
    const int64_t bytes = limit == Py_None ? INT64_MAX : PyLong_AsLongLong(limit);
    if (PyErr_Occurred())
        return NULL;
    nk_pool_set_limit(nk_py_data_pool(), bytes);
    Py_RETURN_NONE;
}

static PyObject *set_spill_bytes(PyObject *module, PyObject *bytes)
{
    spill_bytes = PyLong_AsLongLong(bytes);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *measure_workload(PyObject *module, PyObject *on)
{
    const nk_workload measured = nk_workload_measure(on == Py_True);
    return Py_BuildValue("LLL", (long long)measured.in_tasks, (long long)measured.longest_tasks,
                         (long long)measured.in_loops);
}

static PyObject *use_baseline_kernels(PyObject *module, PyObject *baseline)
{
    nk_cpu_limit_isa(baseline == Py_True ? NK_ISA_BASELINE : nk_cpu_best_isa());
    Py_RETURN_NONE;
}

static PyObject *set_zone_directories(PyObject *module, PyObject *directories)
{
    const char *path = PyBytes_AsString(directories);
    if (!path)
        return NULL;
    Py_INCREF(directories); /* for ever: a query on another thread may be reading it */
    nk_zone_set_directory(path);
    Py_RETURN_NONE;
}

static PyObject *set_progress_bar(PyObject *module, PyObject *args)
{
    PyObject *maker;
    double delay;
    if (!PyArg_ParseTuple(args, "Od:set_progress_bar", &maker, &delay))
        return NULL;
    Py_XSETREF(progress_bar, maker == Py_None ? NULL : Py_NewRef(maker));
    progress_delay = (int64_t)(delay * 1e9);
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"set_progress_bar", set_progress_bar, METH_VARARGS},
    {"execute", execute, METH_VARARGS},
    {"execute_matrix", execute_matrix, METH_VARARGS},
    {"explain", explain, METH_VARARGS},
    {"default_settings", default_settings, METH_NOARGS},
    {"memory", memory, METH_NOARGS},
    {"query_memory", query_memory, METH_NOARGS},
    {"bytes_spilled", bytes_spilled, METH_NOARGS},
    {"default_memory_limit", default_memory_limit, METH_NOARGS},
    {"set_spill_bytes", set_spill_bytes, METH_O},
    {"set_spill_dir", set_spill_dir, METH_O},
    {"reset_peak_memory", reset_peak_memory, METH_NOARGS},
    {"set_memory_limit", set_memory_limit, METH_O},
    {"set_zone_directories", set_zone_directories, METH_O},
    {"measure_workload", measure_workload, METH_O},
    {"use_baseline_kernels", use_baseline_kernels, METH_O},
    {0},
};

int nk_py_add_queries(PyObject *module)
{
    if (PyModule_AddIntConstant(module, "MAX_THREADS", NK_MAX_THREADS) < 0 ||
        PyModule_AddIntConstant(module, "MAX_BATCH_ROWS", NK_MAX_BATCH_ROWS) < 0)
        return -1;
    return PyModule_AddFunctions(module, functions);
}
