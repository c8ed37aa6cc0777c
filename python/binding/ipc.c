/* Arrow IPC: opening files, their schemas and dictionaries, and the writer's options. */
#include "capsule.h"
#include "dataset.h"
#include "format/ipc/copy.h"
#include "format/ipc/writer.h"
#include "fs/memory_file.h"
#include "remote.h"
#include "scan/ipc_format.h"
#include "writers.h"

typedef struct {
    nk_filesystem base;
    PyObject *bytes;
} in_memory;

static nk_status open_in_memory(nk_ctx *ctx, const nk_filesystem *filesystem, const char *path, nk_file **out)
{
    PyObject *bytes = ((const in_memory *)filesystem)->bytes;
    return nk_memory_file_new(ctx, path, PyBytes_AS_STRING(bytes), PyBytes_GET_SIZE(bytes), out);
}

static PyObject *open_ipc(PyObject *unused, PyObject *args)
{
    const char *path;
    PyObject *owner;
    int as_codes;
    long long file_count = 1;
    if (!PyArg_ParseTuple(args, "yOp|L:open_ipc", &path, &owner, &as_codes, &file_count))
        return NULL;
    NK_PY_INTERRUPTIBLE_CONTEXT(ctx, nk_pool_process());
    const in_memory memory = {{open_in_memory}, owner};
    const nk_py_filesystem files = nk_py_filesystem_for(file_count, true);
    const nk_filesystem *filesystem = PyBytes_Check(owner) ? &memory.base : &files.base;
    nk_dataset *dataset;
    PyThreadState *thread = PyEval_SaveThread();
    const nk_status status = nk_dataset_open(
        ctx, filesystem, as_codes ? &nk_ipc_codes_format : &nk_ipc_format, 1, &path, &dataset);
    PyEval_RestoreThread(thread);
    return status == NK_OK ? nk_py_dataset_wrap(dataset, owner) : nk_py_engine_error(ctx);
}

static int read_file(PyObject *object, void *out)
{
    if (nk_py_expect(object, &nk_py_dataset_class) != NK_OK)
        return 0;
    nk_ipc_file *file = *(nk_ipc_file **)out = nk_dataset_ipc_file(((nk_py_dataset *)object)->dataset);
    if (!file)
        PyErr_SetString(PyExc_TypeError, "the dataset is not of Arrow files");
    return file != NULL;
}

static void release_lent(struct ArrowSchema *schema)
{
    nk_dataset_unref(schema->private_data);
    schema->release = NULL;
}

/* The fields inside it stay the file's, so its consumer must copy them and not move them, as pyarrow does. */
static PyObject *lend_schema(PyObject *dataset, const struct ArrowSchema *schema)
{
    PyObject *capsule = nk_py_schema_capsule();
    if (!capsule)
        return NULL;
    struct ArrowSchema *lent = PyCapsule_GetPointer(capsule, NK_PY_SCHEMA);
    *lent = *schema;
    lent->release = release_lent;
    lent->private_data = nk_dataset_ref(((nk_py_dataset *)dataset)->dataset);
    return capsule;
}

static int64_t nulls_inside(const nk_ipc_file *file, int column)
{
    const nk_ipc_place *place = &file->places[column];
    int64_t nulls = 0;
    for (const nk_ipc_message *batch = file->batches; batch < file->batches + file->batch_count; batch++) {
        for (int64_t i = place->nodes + 1; i < place[1].nodes; i++) {
            if (batch->nodes[i].null_count < 0 ||
                __builtin_add_overflow(nulls, batch->nodes[i].null_count, &nulls))
                return -1;
        }
    }
    return nulls;
}

static PyObject *describe_ipc(PyObject *unused, PyObject *dataset)
{
    nk_ipc_file *file;
    if (!read_file(dataset, &file))
        return NULL;
    NK_PY_AUTO *rows = PyBytes_FromStringAndSize(NULL, file->batch_count * (Py_ssize_t)sizeof(int64_t));
    NK_PY_AUTO *nulls =
        rows ? PyBytes_FromStringAndSize(NULL, file->column_count * (Py_ssize_t)sizeof(int64_t)) : NULL;
    if (!nulls)
        return NULL;
    for (int64_t i = 0; i < file->batch_count; i++)
        memcpy(PyBytes_AS_STRING(rows) + i * sizeof(int64_t), &file->batches[i].rows, sizeof(int64_t));
    for (int i = 0; i < file->column_count; i++)
        memcpy(PyBytes_AS_STRING(nulls) + i * sizeof(int64_t), &(int64_t){nulls_inside(file, i)},
               sizeof(int64_t));
    return Py_BuildValue("(NOOO)", lend_schema(dataset, &file->root.schema),
                         file->is_stream ? Py_True : Py_False, rows, nulls);
}

static int64_t edition_of(const nk_ipc_dictionary *dictionary, const nk_ipc_message *batch)
{
    const int64_t last = nk_ipc_last_part(dictionary, batch);
    return last < 0 ? -1 : dictionary->parts[last].edition;
}

/* Capsules for the schema of `field`, and for an array that is yet to be filled in. */
static nk_status new_capsules(nk_ctx *ctx, const struct ArrowSchema *field, struct ArrowArray **array,
                              PyObject **out)
{
    NK_PY_AUTO *schema_capsule = nk_py_schema_capsule();
    NK_PY_AUTO *array_capsule = schema_capsule ? nk_py_array_capsule() : NULL;
    *out = array_capsule ? PyTuple_Pack(2, schema_capsule, array_capsule) : NULL;
    if (!*out)
        return NK_PY_RAISED;
    nk_type type;
    NK_TRY(nk_type_carry(ctx, field, &type));
    *array = PyCapsule_GetPointer(array_capsule, NK_PY_ARRAY);
    return nk_arrow_export_type(ctx, type, PyCapsule_GetPointer(schema_capsule, NK_PY_SCHEMA));
}

static nk_status append_edition(nk_ctx *ctx, nk_ipc_file *file, int column, int64_t batch, PyObject *list)
{
    const nk_ipc_dictionary *dictionary = file->root.children[column].dictionary;
    if (!dictionary)
        return NK_FAIL(ctx, NK_INVALID, "the column has no dictionary");
    const int64_t edition = edition_of(dictionary, &file->batches[batch]);
    if (batch + 1 < file->batch_count && edition_of(dictionary, &file->batches[batch + 1]) == edition)
        return NK_OK;
    NK_PY_AUTO *capsules = NULL;
    struct ArrowArray *array;
    NK_TRY(new_capsules(ctx, dictionary->field->schema.dictionary, &array, &capsules));
    NK_TRY(nk_ipc_copy_entries(ctx, file, batch, column, array));
    const long long first = edition < 0 ? 0 : dictionary->parts[edition].start;
    NK_PY_AUTO *item = Py_BuildValue("(LO)", first, capsules);
    return item && PyList_Append(list, item) == 0 ? NK_OK : NK_PY_RAISED;
}

static nk_status append_copy(nk_ctx *ctx, nk_ipc_file *file, int column, int64_t batch, PyObject *list)
{
    NK_PY_AUTO *capsules = NULL;
    struct ArrowArray *array;
    NK_TRY(new_capsules(ctx, &file->root.children[column].schema, &array, &capsules));
    NK_TRY(nk_ipc_copy_column(ctx, file, batch, column, array));
    return PyList_Append(list, capsules) == 0 ? NK_OK : NK_PY_RAISED;
}

static PyObject *list_by_batch(PyObject *args, __typeof__(append_copy) *append)
{
    nk_ipc_file *file;
    int column;
    if (!PyArg_ParseTuple(args, "O&i", read_file, &file, &column))
        return NULL;
    if (column < 0 || column >= file->column_count)
        return PyErr_Format(PyExc_IndexError, "the file has no column %d", column);
    NK_PY_INTERRUPTIBLE_CONTEXT(ctx, nk_py_data_pool());
    NK_PY_AUTO *list = PyList_New(0);
    for (int64_t batch = 0; list && batch < file->batch_count; batch++) {
        if (nk_ctx_check(ctx) != NK_OK || append(ctx, file, column, batch, list) != NK_OK)
            return nk_py_engine_error(ctx);
    }
    return NK_PY_MOVE(list);
}

static PyObject *ipc_editions(PyObject *unused, PyObject *args)
{
    return list_by_batch(args, append_edition);
}

static PyObject *copy_ipc_column(PyObject *unused, PyObject *args)
{
    return list_by_batch(args, append_copy);
}

static nk_status read_codec(nk_ctx *ctx, const char *name, nk_codec *out)
{
    *out = !name ? NK_CODEC_NONE : strcmp(name, "lz4") == 0 ? NK_CODEC_LZ4_FRAME : NK_CODEC_ZSTD;
    if (*out == NK_CODEC_ZSTD && strcmp(name, "zstd") != 0)
        return NK_FAIL(ctx, NK_INVALID, "Arrow files have no codec '%s'", name);
    return NK_OK;
}

nk_status nk_py_ipc_writer_new(nk_ctx *ctx, const nk_plan *plan, PyObject *given, nk_output *output,
                               nk_writer **out)
{
    PyObject *schema, *capsules, *level;
    const char *codec;
    long long batch_rows;
    int is_stream;
    if (!PyArg_Parse(given, "(OO!zOLp)", &schema, &PyTuple_Type, &capsules, &codec, &level, &batch_rows,
                     &is_stream))
        return NK_PY_RAISED;
    if (PyTuple_GET_SIZE(capsules) != plan->column_count)
        return NK_FAIL(ctx, NK_INVALID, "each column needs a dictionary or None");
    const struct ArrowArray **dictionaries;
    NK_SCRATCH_ZEROED(ctx, dictionaries, plan->column_count);
    for (int i = 0; i < plan->column_count; i++) {
        if (PyTuple_GET_ITEM(capsules, i) != Py_None)
            dictionaries[i] = PyCapsule_GetPointer(PyTuple_GET_ITEM(capsules, i), NK_PY_ARRAY);
    }
    nk_ipc_options options = {.schema = PyCapsule_GetPointer(schema, NK_PY_SCHEMA),
                              .dictionaries = dictionaries,
                              .level = level == Py_None ? NK_DEFAULT_LEVEL : (int)PyLong_AsLong(level),
                              .batch_rows = batch_rows,
                              .is_stream = is_stream};
    if (PyErr_Occurred())
        return NK_PY_RAISED;
    NK_TRY(read_codec(ctx, codec, &options.codec));
    return nk_ipc_writer_new(ctx, plan->column_count, plan->fields, &options, output, out);
}

static PyMethodDef functions[] = {
    {"open_ipc", open_ipc, METH_VARARGS},
    {"describe_ipc", describe_ipc, METH_O},
    {"ipc_editions", ipc_editions, METH_VARARGS},
    {"copy_ipc_column", copy_ipc_column, METH_VARARGS},
    {0},
};

int nk_py_add_ipc(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
