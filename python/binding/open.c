/* What `nock.open` and `nock.dataset` share with the other hosts: detection, listing and partitions. */
#include "dataset.h"
#include "fs/prefix.h"
#include "fs/spool.h"
#include "open/partitions.h"
#include "open/text/table.h"
#include "query.h"
#include "remote.h"

static PyObject *binary_format(PyObject *module, PyObject *args)
{
    const char *path;
    if (!PyArg_ParseTuple(args, "y:binary_format", &path))
        return NULL;
    NK_PY_INTERRUPTIBLE_CONTEXT(ctx, nk_pool_process());
    NK_AUTO(nk_file) *file = NULL;
    nk_open_format format;
    if (nk_py_file_open(ctx, path, false, &file) != NK_OK ||
        nk_find_binary_format(ctx, file, &format) != NK_OK)
        return nk_py_engine_error(ctx);
    return Py_BuildValue("z", format == NK_OPEN_PARQUET ? "parquet" : format == NK_OPEN_ARROW ? "ipc" : NULL);
}

/* Text. */

static nk_status read_choices(nk_ctx *ctx, PyObject *pairs, nk_choices *out)
{
    nk_file_setting *settings;
    NK_SCRATCH(ctx, settings, PyTuple_GET_SIZE(pairs));
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(pairs); i++) {
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(pairs, i), "ss:setting", &settings[i].name,
                              &settings[i].value))
            return NK_PY_RAISED;
    }
    return nk_choices_read(ctx, (int)PyTuple_GET_SIZE(pairs), settings, out);
}

/* The query's thread keeps whatever the function raises. */
static nk_status decode(nk_ctx *ctx, void *function, const char *piece, int64_t length, bool is_first,
                        bool is_last, nk_file *spool)
{
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *text = PyObject_CallFunction(function, "y#ii", piece, (Py_ssize_t)length, is_first, is_last);
    Py_ssize_t size;
    const char *bytes = text ? PyUnicode_AsUTF8AndSize(text, &size) : NULL;
    const nk_status status = bytes ? nk_spool_append(ctx, spool, bytes, size) : NK_PY_RAISED;
    Py_XDECREF(text);
    PyGILState_Release(gil);
    return status;
}

static nk_status read_text(nk_ctx *ctx, const char *path, const nk_choices *choices, nk_text_table *out)
{
    NK_AUTO(nk_file) *file = NULL;
    NK_TRY(nk_py_file_open(ctx, path, true, &file));
    NK_TRY(nk_file_share(ctx, file->path, &file));
    return nk_text_table_read(ctx, file, choices, out);
}

static PyObject *list_findings(const nk_findings *findings)
{
    static const char *const KINDS[] = {"plain", "unusual", "guess"};
    NK_PY_AUTO *list = PyList_New(findings->count);
    for (int64_t i = 0; list && i < findings->count; i++) {
        PyObject *item = Py_BuildValue("(ss)", KINDS[findings->items[i].kind], findings->items[i].text);
        if (!item)
            return NULL;
        PyList_SET_ITEM(list, i, item);
    }
    return NK_PY_MOVE(list);
}

static PyObject *list_columns(const nk_text_table *table)
{
    NK_PY_AUTO *list = PyList_New(table->plan->column_count);
    for (int i = 0; list && i < table->plan->column_count; i++) {
        PyObject *is_json = table->holdings[i] == NK_HOLDS_JSON ? Py_True : Py_False;
        PyObject *item = Py_BuildValue("(sO)", table->plan->fields[i].name, is_json);
        if (!item)
            return NULL;
        PyList_SET_ITEM(list, i, item);
    }
    return NK_PY_MOVE(list);
}

/* To Python, the plan is one step from a scan of the dataset. */
static PyObject *wrap_text(const nk_text_table *table, PyObject *owner)
{
    NK_PY_AUTO *dataset = nk_py_dataset_wrap(nk_dataset_ref(table->dataset), owner);
    NK_PY_AUTO *scan = dataset ? PyObject_CallMethod(dataset, "scan", NULL) : NULL;
    if (!scan)
        return NULL;
    const nk_conventions proven = table->proven;
    return Py_BuildValue("(NOLON(zO)N)",
                         nk_py_plan_wrap(nk_plan_ref(table->plan), PyTuple_Pack(1, scan), NULL), dataset,
                         (long long)table->rows, table->is_json ? Py_True : Py_False, list_columns(table),
                         proven.decimal == NK_UNSAID ? NULL
                         : proven.decimal == '.'     ? "."
                                                     : ",",
                         proven.day_first == NK_UNSAID ? Py_None
                         : proven.day_first            ? Py_True
                                                       : Py_False,
                         list_findings(&table->findings));
}

static PyObject *open_text(PyObject *module, PyObject *args)
{
    const char *path;
    PyObject *pairs, *decoder, *owner;
    long long kept_bytes;
    NK_PY_AUTO_QUERY query = {0};
    if (!PyArg_ParseTuple(args, "yO!OLOO&:open_text", &path, &PyTuple_Type, &pairs, &decoder, &kept_bytes,
                          &owner, nk_py_read_settings, &query))
        return NULL;
    nk_ctx *ctx = &query.ctx;
    nk_choices choices;
    if (read_choices(ctx, pairs, &choices) != NK_OK)
        return nk_py_engine_error(ctx);
    const nk_text_decoder own = {decode, decoder};
    choices.decoder = decoder == Py_None ? NULL : &own;
    choices.kept_bytes = kept_bytes;
    NK_AUTO_TEXT_TABLE table = {0};
    query.thread = PyEval_SaveThread();
    const nk_status status = read_text(ctx, path, &choices, &table);
    PyEval_RestoreThread(query.thread);
    if (status != NK_OK || query.raised)
        return nk_py_engine_error(ctx);
    return Py_BuildValue("(NL)", wrap_text(&table, owner), (long long)query.control.bytes_read);
}

/* Listing. */

static PyObject *list_files(PyObject *module, PyObject *args)
{
    const char *path;
    int is_glob, whole_path;
    NK_PY_AUTO_QUERY query = {0};
    if (!PyArg_ParseTuple(args, "ypp:list_files", &path, &is_glob, &whole_path))
        return NULL;
    nk_py_query_init(&query, nk_py_default_settings());
    nk_ctx *ctx = &query.ctx;
    ctx->pool = nk_pool_process();
    NK_AUTO_LISTING listing = {0};
    query.thread = PyEval_SaveThread();
    const nk_status status =
        is_glob ? nk_list_matches(ctx, path, &listing) : nk_list_folder(ctx, path, whole_path, &listing);
    PyEval_RestoreThread(query.thread);
    if (status != NK_OK || query.raised)
        return nk_py_engine_error(ctx);
    NK_PY_AUTO *list = PyList_New(listing.count);
    for (int64_t i = 0; list && i < listing.count; i++) {
        PyObject *item = Py_BuildValue("(NN)", PyUnicode_DecodeFSDefault(listing.files[i].path),
                                       PyUnicode_DecodeFSDefault(listing.files[i].folders));
        if (!item)
            return NULL;
        PyList_SET_ITEM(list, i, item);
    }
    return NK_PY_MOVE(list);
}

static PyObject *box_key(const nk_scalar *value)
{
    int64_t integer;
    if (!value->valid)
        return Py_NewRef(Py_None);
    if (nk_scalar_as_int64(value, &integer))
        return PyLong_FromLongLong(integer);
    return PyUnicode_FromStringAndSize(nk_string_data(&value->value.string), value->value.string.length);
}

static PyObject *box_keys(const nk_scalar *first, Py_ssize_t count, int stride)
{
    NK_PY_AUTO *list = PyList_New(count);
    for (Py_ssize_t i = 0; list && i < count; i++) {
        PyObject *item = box_key(first + i * stride);
        if (!item)
            return NULL;
        PyList_SET_ITEM(list, i, item);
    }
    return NK_PY_MOVE(list);
}

static nk_status find_keys(nk_ctx *ctx, PyObject *folders, nk_type integers, nk_partition_keys *out)
{
    nk_listed_file *files;
    NK_SCRATCH_ZEROED(ctx, files, PyTuple_GET_SIZE(folders));
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(folders); i++) {
        if (!PyArg_Parse(PyTuple_GET_ITEM(folders, i), "y", &files[i].folders))
            return NK_PY_RAISED;
    }
    return nk_partition_keys_find(ctx, PyTuple_GET_SIZE(folders), files, integers, out);
}

static PyObject *partition_keys(PyObject *module, PyObject *args)
{
    PyObject *folders;
    nk_py_type *integers;
    if (!PyArg_ParseTuple(args, "O!O!:partition_keys", &PyTuple_Type, &folders, &nk_py_type_class, &integers))
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    nk_partition_keys keys;
    if (find_keys(ctx, folders, integers->type, &keys) != NK_OK)
        return nk_py_engine_error(ctx);
    const Py_ssize_t count = PyTuple_GET_SIZE(folders);
    NK_PY_AUTO *list = PyList_New(keys.count);
    for (int i = 0; list && i < keys.count; i++) {
        PyObject *item = Py_BuildValue("(sNNN)", keys.fields[i].name, nk_py_type_wrap(keys.fields[i].type),
                                       box_keys(keys.texts + i, count, keys.count),
                                       box_keys(keys.values + i, count, keys.count));
        if (!item)
            return NULL;
        PyList_SET_ITEM(list, i, item);
    }
    return NK_PY_MOVE(list);
}

static PyMethodDef functions[] = {
    {"binary_format", binary_format, METH_VARARGS},
    {"open_text", open_text, METH_VARARGS},
    {"list_files", list_files, METH_VARARGS},
    {"partition_keys", partition_keys, METH_VARARGS},
    {0},
};

int nk_py_add_opening(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
