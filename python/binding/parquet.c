/* What `read_parquet` needs beyond any dataset: files in memory, categories, and pyarrow's filter
 * expressions. */
#include "dataset.h"

#include "base/bytes.h"
#include "column/arrow.h"
#include "fs/memory_file.h"
#include "scan/categories.h"
#include "scan/format.h"

typedef struct {
    nk_filesystem base;
    const char *data;
    Py_ssize_t size;
} one_file;

static nk_status open_in_memory(nk_ctx *ctx, const nk_filesystem *filesystem, const char *path, nk_file **out)
{
    const one_file *file = (const one_file *)filesystem;
    return nk_memory_file_new(ctx, path, file->data, file->size, out);
}

static PyObject *open_parquet_bytes(PyObject *unused, PyObject *args)
{
    PyObject *bytes;
    const char *name;
    if (!PyArg_ParseTuple(args, "Sy:open_parquet_bytes", &bytes, &name))
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    const one_file file = {{open_in_memory}, PyBytes_AS_STRING(bytes), PyBytes_GET_SIZE(bytes)};
    nk_dataset *dataset;
    if (nk_dataset_open(ctx, &file.base, &nk_parquet_format, 1, &name, &dataset) != NK_OK)
        return nk_py_engine_error(ctx);
    return nk_py_dataset_wrap(dataset, bytes);
}

static PyObject *strings_as_buffers(const nk_string_set *set, bool uniform)
{
    int64_t size = 0;
    for (int64_t i = 0; i < set->count; i++)
        size += set->strings[i].length;
    NK_PY_AUTO *offsets = PyBytes_FromStringAndSize(NULL, (set->count + 1) * (Py_ssize_t)sizeof size);
    NK_PY_AUTO *bytes = offsets ? PyBytes_FromStringAndSize(NULL, size) : NULL;
    if (!bytes)
        return NULL;
    int64_t offset = 0;
    for (int64_t i = 0; i < set->count; offset += set->strings[i++].length) {
        memcpy(PyBytes_AS_STRING(offsets) + i * sizeof offset, &offset, sizeof offset);
        memcpy(PyBytes_AS_STRING(bytes) + offset, nk_string_data(&set->strings[i]), set->strings[i].length);
    }
    memcpy(PyBytes_AS_STRING(offsets) + set->count * sizeof offset, &offset, sizeof offset);
    return PyTuple_Pack(3, offsets, bytes, uniform ? Py_True : Py_False);
}

static PyObject *list_categories(PyObject *unused, PyObject *args)
{
    nk_py_dataset *source;
    int column;
    if (!PyArg_ParseTuple(args, "O!i:list_categories", &nk_py_dataset_class, &source, &column))
        return NULL;
    if (column < 0 || column >= nk_dataset_column_count(source->dataset))
        return PyErr_Format(PyExc_IndexError, "the dataset has no column %d", column);
    NK_PY_INTERRUPTIBLE_CONTEXT(ctx, nk_py_data_pool());
    NK_AUTO_ARENA arena = {0};
    NK_AUTO_STRING_SET set = {0};
    bool uniform;
    PyThreadState *thread = PyEval_SaveThread();
    const nk_status status = nk_dataset_categories(ctx, source->dataset, column, &arena, &set, &uniform);
    PyEval_RestoreThread(thread);
    return status == NK_OK ? strings_as_buffers(&set, uniform) : nk_py_engine_error(ctx);
}

static PyObject *task_lengths(PyObject *unused, PyObject *args)
{
    nk_py_dataset *source;
    if (!PyArg_ParseTuple(args, "O!:task_lengths", &nk_py_dataset_class, &source))
        return NULL;
    int64_t count;
    const nk_scan_task *tasks = nk_dataset_tasks(source->dataset, &count);
    NK_PY_AUTO *lengths = PyList_New(count);
    for (int64_t i = 0; lengths && i < count; i++) {
        PyObject *length = PyLong_FromLongLong(tasks[i].rows);
        if (!length)
            return NULL;
        PyList_SET_ITEM(lengths, i, length);
    }
    return NK_PY_MOVE(lengths);
}

static PyObject *verify_checksums(PyObject *unused, PyObject *args)
{
    nk_py_dataset *source;
    if (!PyArg_ParseTuple(args, "O!:verify_checksums", &nk_py_dataset_class, &source))
        return NULL;
    nk_dataset_verify_checksums(source->dataset);
    Py_RETURN_NONE;
}

static PyObject *next_text(const char **metadata)
{
    const uint32_t length = nk_load32(*metadata);
    *metadata += sizeof length + length;
    return PyBytes_FromStringAndSize(*metadata - length, length);
}

static PyObject *schema_metadata(PyObject *unused, PyObject *capsule)
{
    const struct ArrowSchema *schema = PyCapsule_GetPointer(capsule, "arrow_schema");
    if (!schema)
        return NULL;
    const Py_ssize_t count = schema->metadata ? nk_load32(schema->metadata) : 0;
    const char *next = count ? schema->metadata + sizeof(uint32_t) : NULL;
    NK_PY_AUTO *pairs = PyList_New(count);
    for (Py_ssize_t i = 0; pairs && i < count; i++) {
        NK_PY_AUTO *key = next_text(&next);
        NK_PY_AUTO *value = key ? next_text(&next) : NULL;
        PyObject *pair = value ? PyTuple_Pack(2, key, value) : NULL;
        if (!pair)
            return NULL;
        PyList_SET_ITEM(pairs, i, pair);
    }
    return NK_PY_MOVE(pairs);
}

static PyMethodDef functions[] = {
    {"open_parquet_bytes", open_parquet_bytes, METH_VARARGS},
    {"list_categories", list_categories, METH_VARARGS},
    {"task_lengths", task_lengths, METH_VARARGS},
    {"verify_checksums", verify_checksums, METH_VARARGS},
    {"schema_metadata", schema_metadata, METH_O},
    {0},
};

int nk_py_add_parquet(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
