/* `Dataset`: Parquet files, or arrays in memory. */
#include "dataset.h"

static nk_dataset *dataset_in(PyObject *self)
{
    return ((nk_py_dataset *)self)->dataset;
}

PyObject *nk_py_dataset_wrap(nk_dataset *dataset, PyObject *owner)
{
    nk_py_dataset *object = PyObject_New(nk_py_dataset, &nk_py_dataset_class);
    if (!object) {
        nk_dataset_unref(dataset);
        return NULL;
    }
    object->dataset = dataset;
    object->owner = Py_NewRef(owner);
    return (PyObject *)object;
}

static nk_status open_arrays(nk_ctx *ctx, PyObject *arrays, int64_t rows, PyObject *names, nk_dataset **out)
{
    NK_AUTO(nk_table) *table = NULL;
    const int count = (int)PyTuple_GET_SIZE(arrays);
    NK_TRY(nk_table_new(ctx, rows, count, &table));
    for (int i = 0; i < count; i++) {
        const nk_py_array *array = (nk_py_array *)PyTuple_GET_ITEM(arrays, i);
        const nk_column *column = &array->table->columns[array->column];
        char numbered[24];
        const char *name = numbered;
        (void)snprintf(numbered, sizeof numbered, "column%d", i);
        if (names && i < PyTuple_GET_SIZE(names) && !PyArg_Parse(PyTuple_GET_ITEM(names, i), "s", &name))
            return NK_PY_RAISED;
        NK_TRY(nk_table_set_column(ctx, table, i, name, column->field.type, column->chunk_count,
                                   column->chunks));
    }
    return nk_dataset_of_table(ctx, table, out);
}

static PyObject *dataset_from_arrays(PyObject *unused, PyObject *args)
{
    PyObject *sequence, *names = NULL;
    long long rows;
    if (!PyArg_ParseTuple(args, "OL|O!:from_arrays", &sequence, &rows, &PyTuple_Type, &names))
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    NK_PY_AUTO *arrays = NULL;
    nk_dataset *dataset;
    if (nk_py_tuple(sequence, &nk_py_array_class, &arrays) != NK_OK ||
        open_arrays(ctx, arrays, rows, names, &dataset) != NK_OK)
        return nk_py_plan_error(ctx);
    return nk_py_dataset_wrap(dataset, arrays);
}

static nk_status open_parquet(nk_ctx *ctx, PyObject *sequence, nk_dataset **out)
{
    NK_PY_AUTO *encoded = NULL;
    NK_TRY(nk_py_tuple(sequence, &PyBytes_Type, &encoded));
    const int count = (int)PyTuple_GET_SIZE(encoded);
    char **paths;
    NK_SCRATCH(ctx, paths, count);
    for (int i = 0; i < count; i++)
        if (PyBytes_AsStringAndSize(PyTuple_GET_ITEM(encoded, i), &paths[i], NULL) < 0)
            return NK_PY_RAISED;
    PyThreadState *thread = PyEval_SaveThread();
    const nk_status status = nk_dataset_of_parquet(ctx, count, (const char *const *)paths, out);
    PyEval_RestoreThread(thread);
    return status;
}

static PyObject *dataset_from_parquet(PyObject *unused, PyObject *args)
{
    PyObject *paths, *owner;
    int threads;
    if (!PyArg_ParseTuple(args, "OOi:from_parquet", &paths, &owner, &threads))
        return NULL;
    NK_PY_INTERRUPTIBLE_CONTEXT(ctx, nk_pool_process());
    ctx->settings.threads = NK_MAX(1, NK_MIN(threads, NK_MAX_THREADS));
    nk_dataset *dataset;
    return open_parquet(ctx, paths, &dataset) == NK_OK ? nk_py_dataset_wrap(dataset, owner)
                                                       : nk_py_engine_error(ctx);
}

static PyObject *decoded(const char *text)
{
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace") : Py_NewRef(Py_None);
}

static PyObject *dataset_fields(PyObject *self, PyObject *unused)
{
    const nk_dataset *dataset = dataset_in(self);
    const nk_field *fields = nk_dataset_fields(dataset);
    NK_PY_AUTO *list = PyList_New(nk_dataset_column_count(dataset));
    for (int i = 0; list && i < nk_dataset_column_count(dataset); i++) {
        const char *obstacle = nk_dataset_unsupported(dataset, i);
        PyObject *type = obstacle ? Py_NewRef(Py_None) : nk_py_type_wrap(fields[i].type);
        PyObject *field = Py_BuildValue("(NNNN)", decoded(fields[i].name), type,
                                        PyBool_FromLong(fields[i].nullable), decoded(obstacle));
        if (!field)
            return NULL;
        PyList_SET_ITEM(list, i, field);
    }
    return NK_PY_MOVE(list);
}

static nk_status read_position(nk_ctx *ctx, const nk_dataset *dataset, PyObject *number, int *out)
{
    const long position = PyLong_AsLong(number);
    if (position < 0 || position >= nk_dataset_column_count(dataset))
        return NK_FAIL(ctx, NK_INVALID, "the dataset has no column %ld", position);
    *out = (int)position;
    return NK_OK;
}

static PyObject *dataset_null_count(PyObject *self, PyObject *number)
{
    NK_PY_CONTEXT(ctx, nk_pool_process());
    int column;
    nk_column_stats stats;
    if (read_position(ctx, dataset_in(self), number, &column) != NK_OK ||
        nk_dataset_stats(ctx, dataset_in(self), column, &stats) != NK_OK)
        return nk_py_plan_error(ctx);
    return PyLong_FromLongLong(stats.null_count);
}

static PyObject *dataset_metadata(PyObject *self, PyObject *key)
{
    const char *name = PyUnicode_AsUTF8(key);
    const char *value;
    int64_t length;
    if (!name)
        return NULL;
    if (!nk_dataset_metadata(dataset_in(self), name, &value, &length))
        Py_RETURN_NONE;
    return PyBytes_FromStringAndSize(value, length);
}

static PyObject *dataset_retype(PyObject *self, PyObject *args)
{
    PyObject *number;
    nk_py_type *type;
    if (!PyArg_ParseTuple(args, "OO!:retype", &number, &nk_py_type_class, &type))
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    int column;
    nk_dataset *dataset;
    if (read_position(ctx, dataset_in(self), number, &column) != NK_OK ||
        nk_dataset_retype(ctx, dataset_in(self), column, type->type, &dataset) != NK_OK)
        return nk_py_plan_error(ctx);
    return nk_py_dataset_wrap(dataset, ((nk_py_dataset *)self)->owner);
}

static nk_status build_scan(nk_ctx *ctx, nk_dataset *dataset, PyObject *sequence, nk_plan **out)
{
    NK_PY_AUTO *chosen = NULL;
    if (sequence != Py_None)
        NK_TRY(nk_py_tuple(sequence, &PyLong_Type, &chosen));
    const int count = chosen ? (int)PyTuple_GET_SIZE(chosen) : nk_dataset_column_count(dataset);
    int *columns;
    NK_SCRATCH(ctx, columns, count);
    for (int i = 0; i < count; i++) {
        columns[i] = i;
        if (chosen)
            NK_TRY(read_position(ctx, dataset, PyTuple_GET_ITEM(chosen, i), &columns[i]));
    }
    const nk_scan scan = {
        .dataset = dataset, .column_count = count, .columns = columns, .output_count = count};
    return nk_plan_scan(ctx, &scan, out);
}

static PyObject *dataset_scan(PyObject *self, PyObject *args)
{
    PyObject *columns = Py_None;
    if (!PyArg_ParseTuple(args, "|O:scan", &columns))
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    nk_plan *plan;
    if (build_scan(ctx, dataset_in(self), columns, &plan) != NK_OK)
        return nk_py_plan_error(ctx);
    return nk_py_plan_wrap(plan, PyTuple_New(0), self);
}

static PyObject *get_owner(PyObject *self, void *closure)
{
    return Py_NewRef(((nk_py_dataset *)self)->owner);
}

static PyObject *get_rows(PyObject *self, void *closure)
{
    return PyLong_FromLongLong(nk_dataset_rows(dataset_in(self)));
}

static void dataset_free(PyObject *self)
{
    nk_dataset_unref(dataset_in(self));
    Py_DECREF(((nk_py_dataset *)self)->owner);
    PyObject_Free(self);
}

static PyGetSetDef attributes[] = {
    {"owner", get_owner},
    {"rows", get_rows},
    {0},
};

static PyMethodDef methods[] = {
    {"from_arrays", dataset_from_arrays, METH_VARARGS | METH_STATIC},
    {"from_parquet", dataset_from_parquet, METH_VARARGS | METH_STATIC},
    {"fields", dataset_fields, METH_NOARGS},
    {"null_count", dataset_null_count, METH_O},
    {"metadata", dataset_metadata, METH_O},
    {"retype", dataset_retype, METH_VARARGS},
    {"scan", dataset_scan, METH_VARARGS},
    {0},
};

PyTypeObject nk_py_dataset_class = {
    NK_PY_CLASS("Dataset", nk_py_dataset),
    .tp_dealloc = dataset_free,
    .tp_getset = attributes,
    .tp_methods = methods,
};

int nk_py_add_datasets(PyObject *module)
{
    return PyModule_AddType(module, &nk_py_dataset_class);
}
