/* Binding SQL over tables that Python supplies, and saving a plan as COPY asks. */
#include "sql/sql.h"

#include "function.h"
#include "output.h"
#include "query.h"

static const char *const KINDS[] = {
    [NK_SQL_QUERY] = "query", [NK_SQL_COPY] = "copy", [NK_SQL_EXPLAIN] = "explain"};

typedef struct {
    PyObject *table;
    PyObject *file;
    PyObject *functions; /* a dict */
    PyObject *inputs;    /* the Plans that those gave, which keep the rows alive */
} python_catalog;

/* The bytes of a str or of bytes, which last as long as it does. */
static nk_status text_of(PyObject *object, const char **out)
{
    return PyArg_Parse(object, PyBytes_Check(object) ? "y" : "s", out) ? NK_OK : NK_PY_RAISED;
}

static nk_status texts_of(nk_ctx *ctx, PyObject *tuple, const char ***out)
{
    NK_SCRATCH(ctx, *out, PyTuple_GET_SIZE(tuple));
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); i++)
        NK_TRY(text_of(PyTuple_GET_ITEM(tuple, i), &(*out)[i]));
    return NK_OK;
}

static PyObject *wrap_settings(int count, const nk_file_setting *settings)
{
    NK_PY_AUTO *list = PyList_New(0);
    for (int i = 0; list && i < count; i++) {
        NK_PY_AUTO *pair = Py_BuildValue("(ss)", settings[i].name, settings[i].value);
        if (!pair || PyList_Append(list, pair) < 0)
            return NULL;
    }
    return NK_PY_MOVE(list);
}

/* Takes over `answer`, a Plan and the names of its columns, or a failure's NULL. */
static nk_status named_plan(nk_ctx *ctx, const python_catalog *catalog, PyObject *answer, nk_plan **out)
{
    NK_PY_AUTO *held = answer;
    PyObject *plan, *names;
    if (!held || !PyArg_ParseTuple(held, "O!O!", &nk_py_plan_class, &plan, &PyTuple_Type, &names) ||
        PyList_Append(catalog->inputs, plan) < 0)
        return NK_PY_RAISED;
    NK_PY_AUTO *columns = PyObject_GetAttrString(plan, "columns");
    if (!columns)
        return NK_PY_RAISED;
    if (PyTuple_GET_SIZE(columns) != PyTuple_GET_SIZE(names))
        return NK_FAIL(ctx, NK_INVALID, "a table needs a name for each column");
    NK_SCRATCH_SCOPE(ctx);
    const char **texts;
    nk_expr **exprs;
    NK_TRY(texts_of(ctx, names, &texts));
    NK_TRY(nk_py_unwrap_exprs(ctx, columns, &exprs));
    return nk_plan_project(ctx, ((nk_py_plan *)plan)->plan, (int)PyTuple_GET_SIZE(names), exprs, texts, out);
}

static nk_status find_table(nk_ctx *ctx, void *host, const char *name, nk_plan **out)
{
    const python_catalog *catalog = host;
    return named_plan(ctx, catalog, PyObject_CallFunction(catalog->table, "s", name), out);
}

static nk_status open_file(nk_ctx *ctx, void *host, const char *path, const nk_open_options *options,
                           nk_plan **out)
{
    const python_catalog *catalog = host;
    return named_plan(ctx, catalog,
                      PyObject_CallFunction(catalog->file, "sN", path,
                                            wrap_settings(options->setting_count, options->settings)),
                      out);
}

static const nk_user_function *find_function(void *host, const char *name)
{
    const python_catalog *catalog = host;
    PyObject *found = PyDict_GetItemString(catalog->functions, name);
    return found && Py_IS_TYPE(found, &nk_py_function_class) ? ((nk_py_function *)found)->function : NULL;
}

static nk_status read_parameters(nk_ctx *ctx, PyObject *tuple, nk_sql_request *into)
{
    nk_sql_parameter *parameters;
    NK_SCRATCH(ctx, parameters, PyTuple_GET_SIZE(tuple));
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); i++) {
        const nk_py_expr *value;
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(tuple, i), "zO!", &parameters[i].name, &nk_py_expr_class,
                              &value))
            return NK_PY_RAISED;
        parameters[i].value = value->expr->literal;
    }
    into->parameters = parameters;
    into->parameter_count = (int)PyTuple_GET_SIZE(tuple);
    return NK_OK;
}

static PyObject *wrap_statement(const nk_sql_statement *statement, PyObject *inputs)
{
    const nk_plan *plan = statement->plan;
    NK_PY_AUTO *names = PyList_New(plan->column_count);
    for (int i = 0; names && i < plan->column_count; i++) {
        PyObject *name = PyUnicode_FromString(plan->fields[i].name);
        if (!name)
            return NULL;
        PyList_SET_ITEM(names, i, name);
    }
    if (!names)
        return NULL;
    return Py_BuildValue("(sNOOzN)", KINDS[statement->kind],
                         nk_py_plan_wrap(nk_plan_ref(plan), PyList_AsTuple(inputs), NULL), names,
                         statement->analyze ? Py_True : Py_False, statement->path,
                         wrap_settings(statement->option_count, statement->options));
}

static PyObject *prepare_sql(PyObject *module, PyObject *args)
{
    NK_PY_AUTO *inputs = PyList_New(0);
    python_catalog catalog = {.inputs = inputs};
    int64_t offset = -1;
    nk_sql_request request = {
        .catalog = {&catalog, .table = find_table, .file = open_file, .find_function = find_function},
        .error_offset = &offset};
    PyObject *names, *parameters;
    if (!inputs ||
        !PyArg_ParseTuple(args, "sO!OOO!O!:prepare_sql", &request.text, &PyTuple_Type, &names, &catalog.table,
                          &catalog.file, &PyDict_Type, &catalog.functions, &PyTuple_Type, &parameters))
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    NK_AUTO(nk_sql_statement) *statement = NULL;
    const char **texts = NULL;
    if (texts_of(ctx, names, &texts) != NK_OK || read_parameters(ctx, parameters, &request) != NK_OK)
        return nk_py_engine_error(ctx);
    request.catalog.table_names = texts;
    request.catalog.table_count = (int)PyTuple_GET_SIZE(names);
    if (nk_sql_prepare(ctx, &request, &statement) == NK_OK)
        return wrap_statement(statement, inputs);
    ctx->error.tag = (int32_t)offset;
    return nk_py_engine_error(ctx);
}

static nk_status run_save(nk_py_query *query, nk_ctx *ctx, nk_plan *plan, const char *path, PyObject *words,
                          PyObject *target, int64_t *rows)
{
    const char **texts;
    nk_file_setting *settings;
    const int count = (int)(PyTuple_GET_SIZE(words) / 2);
    NK_TRY(texts_of(ctx, words, &texts));
    NK_SCRATCH(ctx, settings, count);
    for (int i = 0; i < count; i++)
        settings[i] = (nk_file_setting){texts[2 * i], texts[2 * i + 1]};
    const nk_save_options options = {count, settings, query->options};
    NK_AUTO(nk_output) *output = NULL;
    if (target != Py_None) {
        const nk_status opening = nk_py_output_open(&query->ctx, target, &output);
        ctx->error = query->ctx.error;
        NK_TRY(opening);
        output->path = path;
    }
    query->thread = PyEval_SaveThread();
    const nk_status status = output ? nk_save_output(&query->ctx, plan, output, &options, rows)
                                    : nk_save_path(&query->ctx, plan, path, &options, rows);
    PyEval_RestoreThread(query->thread);
    ctx->error = query->ctx.error;
    return status;
}

static PyObject *save(PyObject *module, PyObject *args)
{
    NK_PY_AUTO_QUERY query = {0};
    const nk_py_plan *plan;
    const char *path;
    PyObject *words, *target = Py_None;
    if (!PyArg_ParseTuple(args, "O!yO!O&|O:save", &nk_py_plan_class, &plan, &path, &PyTuple_Type, &words,
                          nk_py_read_settings, &query, &target))
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    int64_t rows = 0;
    if (run_save(&query, ctx, plan->plan, path, words, target, &rows) != NK_OK)
        return nk_py_engine_error(ctx);
    return Py_BuildValue("(LL)", (long long)rows, (long long)query.control.bytes_read);
}

static PyMethodDef functions[] = {
    {"prepare_sql", prepare_sql, METH_VARARGS},
    {"save", save, METH_VARARGS},
    {0},
};

int nk_py_add_sql(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
