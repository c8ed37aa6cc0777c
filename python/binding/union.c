/* Datasets of many files: opening each, and uniting them under one schema. */
#include "scan/union.h"

#include "dataset.h"
#include "open/unite.h"
#include "query.h"
#include "remote.h"
#include "scan/format.h"

/* Takes over the datasets, even on failure. */
static PyObject *wrap_each(int count, nk_dataset *const *datasets, PyObject *owner)
{
    NK_PY_AUTO *list = PyList_New(count);
    for (int i = 0; i < count; i++) {
        PyObject *item = list ? nk_py_dataset_wrap(datasets[i], owner) : NULL;
        if (!list)
            nk_dataset_unref(datasets[i]);
        else if (item)
            PyList_SET_ITEM(list, i, item);
        else
            Py_CLEAR(list);
    }
    return NK_PY_MOVE(list);
}

static nk_status open_each(nk_py_query *query, PyObject *sequence, PyObject *owner, PyObject **out)
{
    nk_ctx *ctx = &query->ctx;
    ctx->pool = nk_pool_process();
    NK_PY_AUTO *encoded = NULL;
    NK_TRY(nk_py_tuple(sequence, &PyBytes_Type, &encoded));
    const int count = (int)PyTuple_GET_SIZE(encoded);
    char **paths;
    nk_dataset **datasets;
    NK_SCRATCH(ctx, paths, count);
    NK_SCRATCH(ctx, datasets, count);
    for (int i = 0; i < count; i++) {
        if (PyBytes_AsStringAndSize(PyTuple_GET_ITEM(encoded, i), &paths[i], NULL) < 0)
            return NK_PY_RAISED;
    }
    const nk_py_filesystem filesystem = nk_py_filesystem_for(count, false);
    query->thread = PyEval_SaveThread();
    const nk_status status = nk_dataset_open_each(ctx, &filesystem.base, &nk_parquet_format, count,
                                                  (const char *const *)paths, datasets);
    PyEval_RestoreThread(query->thread);
    NK_TRY(status);
    *out = wrap_each(count, datasets, owner);
    return *out && !query->raised ? NK_OK : NK_PY_RAISED;
}

static PyObject *open_each_parquet(PyObject *module, PyObject *args)
{
    PyObject *paths, *owner;
    NK_PY_AUTO *datasets = NULL;
    NK_PY_AUTO_QUERY query = {0};
    if (!PyArg_ParseTuple(args, "OOO&:open_each_parquet", &paths, &owner, nk_py_read_settings, &query))
        return NULL;
    return open_each(&query, paths, owner, &datasets) == NK_OK ? NK_PY_MOVE(datasets)
                                                               : nk_py_engine_error(&query.ctx);
}

static nk_status read_fields(nk_ctx *ctx, PyObject *tuple, nk_field **out)
{
    NK_SCRATCH_ZEROED(ctx, *out, PyTuple_GET_SIZE(tuple));
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); i++) {
        PyObject *type;
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(tuple, i), "sO:field", &(*out)[i].name, &type))
            return NK_PY_RAISED;
        if (type == Py_None)
            continue;
        NK_TRY(nk_py_expect(type, &nk_py_type_class));
        (*out)[i].type = ((nk_py_type *)type)->type;
    }
    return NK_OK;
}

static nk_status read_origins(nk_ctx *ctx, PyObject *tuple, const nk_union_origin **out)
{
    nk_union_origin *origins;
    NK_SCRATCH_ZEROED(ctx, origins, PyTuple_GET_SIZE(tuple));
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); i++) {
        PyObject *conversion;
        if (!PyArg_Parse(PyTuple_GET_ITEM(tuple, i), "(iO)", &origins[i].column, &conversion))
            return NK_PY_RAISED;
        if (conversion == Py_None)
            continue;
        NK_TRY(nk_py_expect(conversion, &nk_py_expr_class));
        origins[i].conversion = ((nk_py_expr *)conversion)->expr;
        NK_TRY(nk_py_check_columns(ctx, origins[i].conversion, 1));
    }
    *out = origins;
    return NK_OK;
}

static nk_status read_keys(nk_ctx *ctx, PyObject *tuple, const nk_scalar **out)
{
    nk_scalar *keys;
    NK_SCRATCH(ctx, keys, PyTuple_GET_SIZE(tuple));
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); i++) {
        NK_TRY(nk_py_expect(PyTuple_GET_ITEM(tuple, i), &nk_py_expr_class));
        const nk_expr *key = ((nk_py_expr *)PyTuple_GET_ITEM(tuple, i))->expr;
        if (key->kind != NK_EXPR_LITERAL)
            return NK_FAIL(ctx, NK_INVALID, "a key is not a literal");
        keys[i] = key->literal;
    }
    *out = keys;
    return NK_OK;
}

static nk_status read_parts(nk_ctx *ctx, PyObject *tuple, int column_count, int key_count,
                            nk_union_part **out)
{
    NK_SCRATCH(ctx, *out, PyTuple_GET_SIZE(tuple));
    const PyObject *last_origins = NULL;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); i++) {
        nk_union_part *part = &(*out)[i];
        nk_py_dataset *dataset;
        PyObject *origins, *keys;
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(tuple, i), "O!O!O!:part", &nk_py_dataset_class, &dataset,
                              &PyTuple_Type, &origins, &PyTuple_Type, &keys))
            return NK_PY_RAISED;
        if (PyTuple_GET_SIZE(keys) != key_count || PyTuple_GET_SIZE(origins) != column_count - key_count)
            return NK_FAIL(ctx, NK_INVALID, "a part does not have the union's columns");
        part->dataset = dataset->dataset;
        if (origins == last_origins)
            part->origins = part[-1].origins;
        else
            NK_TRY(read_origins(ctx, origins, &part->origins));
        last_origins = origins;
        NK_TRY(read_keys(ctx, keys, &part->keys));
    }
    return NK_OK;
}

static nk_status build_union(nk_ctx *ctx, PyObject *given_fields, int key_count, PyObject *given_parts,
                             nk_dataset **out)
{
    NK_PY_AUTO *field_tuple = NULL;
    NK_PY_AUTO *part_tuple = NULL;
    nk_field *fields;
    nk_union_part *parts;
    NK_TRY(nk_py_tuple(given_fields, &PyTuple_Type, &field_tuple));
    NK_TRY(nk_py_tuple(given_parts, &PyTuple_Type, &part_tuple));
    const int column_count = (int)PyTuple_GET_SIZE(field_tuple);
    NK_TRY(read_fields(ctx, field_tuple, &fields));
    NK_TRY(read_parts(ctx, part_tuple, column_count, key_count, &parts));
    return nk_dataset_union(ctx, column_count, fields, key_count, (int)PyTuple_GET_SIZE(part_tuple), parts,
                            out);
}

static PyObject *unite(PyObject *module, PyObject *args)
{
    PyObject *fields, *parts, *owner;
    int key_count;
    if (!PyArg_ParseTuple(args, "OiOO:unite", &fields, &key_count, &parts, &owner))
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    nk_dataset *dataset;
    return build_union(ctx, fields, key_count, parts, &dataset) == NK_OK ? nk_py_dataset_wrap(dataset, owner)
                                                                         : nk_py_plan_error(ctx);
}

static nk_status unite_schemas(nk_ctx *ctx, PyObject *files, Py_ssize_t key_count, nk_united_schema *out)
{
    nk_part *parts;
    NK_SCRATCH_ZEROED(ctx, parts, PyTuple_GET_SIZE(files));
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(files); i++) {
        nk_py_dataset *dataset;
        PyObject *keys;
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(files, i), "yO!O!:file", &parts[i].path, &nk_py_dataset_class,
                              &dataset, &PyTuple_Type, &keys))
            return NK_PY_RAISED;
        if (PyTuple_GET_SIZE(keys) < key_count)
            return NK_FAIL(ctx, NK_INVALID, "a file lacks a key");
        parts[i].dataset = dataset->dataset;
        NK_TRY(read_keys(ctx, keys, &parts[i].keys));
    }
    return nk_schema_unite(ctx, (int)PyTuple_GET_SIZE(files), parts, out);
}

static PyObject *clashing_columns(PyObject *module, PyObject *files)
{
    NK_PY_CONTEXT(ctx, nk_pool_process());
    nk_united_schema schema;
    if (nk_py_expect(files, &PyTuple_Type) != NK_OK || unite_schemas(ctx, files, 0, &schema) != NK_OK)
        return nk_py_engine_error(ctx);
    NK_PY_AUTO *names = PySet_New(NULL);
    for (int i = 0; names && i < schema.column_count; i++) {
        if (!schema.columns[i].clashing[0])
            continue;
        const char *text = schema.columns[i].field.name;
        NK_PY_AUTO *name = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
        if (!name || PySet_Add(names, name) < 0)
            return NULL;
    }
    return NK_PY_MOVE(names);
}

static PyObject *unite_files(PyObject *module, PyObject *args)
{
    PyObject *files, *keys, *owner;
    nk_conversion_tags tags;
    if (!PyArg_ParseTuple(args, "O!O!(ii)O:unite_files", &PyTuple_Type, &files, &PyTuple_Type, &keys,
                          &tags.out_of_range, &tags.inexact, &owner))
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    nk_field *fields;
    nk_united_schema schema;
    nk_dataset *dataset;
    const int key_count = (int)PyTuple_GET_SIZE(keys);
    if (read_fields(ctx, keys, &fields) != NK_OK || unite_schemas(ctx, files, key_count, &schema) != NK_OK ||
        nk_unite_datasets(ctx, &schema, key_count, fields, tags, &dataset) != NK_OK)
        return nk_py_engine_error(ctx);
    return nk_py_dataset_wrap(dataset, owner);
}

static PyObject *conversion(PyObject *module, PyObject *args)
{
    nk_py_type *stored, *wanted;
    nk_conversion_tags tags;
    if (!PyArg_ParseTuple(args, "O!O!(ii):conversion", &nk_py_type_class, &stored, &nk_py_type_class, &wanted,
                          &tags.out_of_range, &tags.inexact))
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    NK_AUTO_PROBE probe = {ctx};
    const nk_expr *expr = nk_probe_widen(&probe, nk_probe_input(&probe, 0, stored->type), wanted->type, tags);
    if (probe.status != NK_OK)
        return nk_py_plan_error(ctx);
    return expr ? nk_py_expr_wrap(nk_expr_ref(expr)) : Py_NewRef(Py_None);
}

static PyMethodDef functions[] = {
    {"open_each_parquet", open_each_parquet, METH_VARARGS},
    {"unite", unite, METH_VARARGS},
    {"clashing_columns", clashing_columns, METH_O},
    {"unite_files", unite_files, METH_VARARGS},
    {"conversion", conversion, METH_VARARGS},
    {0},
};

int nk_py_add_unions(PyObject *module)
{
    if (PyModule_AddIntConstant(module, "MOST_FILES_HELD_TOGETHER", NK_MOST_FILES_HELD_TOGETHER) < 0)
        return -1;
    return PyModule_AddFunctions(module, functions);
}
