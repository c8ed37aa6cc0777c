/* The object store. Python describes a value as a tree of tuples, and is called back to make one. */
#include "capsule.h"
#include "query.h"

#include "store/store.h"

typedef struct {
    PyObject_HEAD nk_object *object;
} stored;

static PyTypeObject stored_class;

typedef struct {
    nk_py_query query;
    nk_store_settings settings;
} store_call;

static void store_call_destroy(store_call *call)
{
    nk_py_query_destroy(&call->query);
}

/* Declares `call` and `ctx`. */
#define STORE_CALL()                                                    \
    __attribute__((cleanup(store_call_destroy))) store_call call = {0}; \
    nk_ctx *const ctx = &call.query.ctx;                                \
    nk_py_query_init(&call.query, nk_py_default_settings())

static PyObject *failure(const store_call *call, nk_status status)
{
    return status == NK_OK ? NULL : nk_py_engine_error(&call->query.ctx);
}

/* Runs `work` without the GIL, and returns from the function if it fails. */
#define WITHOUT_GIL(work)                          \
    do {                                           \
        call.query.thread = PyEval_SaveThread();   \
        const nk_status status_ = (work);          \
        PyEval_RestoreThread(call.query.thread);   \
        if (status_ != NK_OK || call.query.raised) \
            return failure(&call, status_);        \
    } while (0)

/* An "O&" converter from (folder, disk folder, capacity), where what is empty is the default. */
static int read_settings(PyObject *tuple, void *out)
{
    const char *folder, *disk_folder;
    long long capacity;
    if (!PyArg_ParseTuple(tuple, "yyL:settings", &folder, &disk_folder, &capacity))
        return 0;
    *(nk_store_settings *)out =
        (nk_store_settings){*folder ? folder : NULL, *disk_folder ? disk_folder : NULL, capacity};
    return 1;
}

static nk_status read_item(nk_ctx *ctx, PyObject *value, int depth, nk_item *out);

static nk_status read_tensor(nk_ctx *ctx, PyObject *payload, nk_item *out)
{
    PyObject *shape;
    unsigned long long address;
    int64_t *lengths;
    if (!PyArg_ParseTuple(payload, "sO!KO", &out->type, &PyTuple_Type, &shape, &address, &payload))
        return NK_PY_RAISED;
    out->data = (const void *)(uintptr_t)address;
    out->dimensions = (int)PyTuple_GET_SIZE(shape);
    NK_SCRATCH(ctx, lengths, out->dimensions + 1);
    for (int i = 0; i < out->dimensions; i++)
        lengths[i] = PyLong_AsLongLong(PyTuple_GET_ITEM(shape, i));
    out->shape = lengths;
    return PyErr_Occurred() ? NK_PY_RAISED : NK_OK;
}

static nk_status read_scalar(PyObject *value, nk_item *out)
{
    Py_ssize_t length = 0;
    if (PyLong_Check(value)) {
        out->kind = PyBool_Check(value) ? NK_ITEM_BOOL : NK_ITEM_INTEGER;
        length = PyLong_AsSsize_t(value);
    } else if (PyFloat_Check(value)) {
        out->kind = NK_ITEM_REAL;
        out->real = PyFloat_AS_DOUBLE(value);
    } else if (PyUnicode_Check(value)) {
        out->kind = NK_ITEM_TEXT;
        out->data = PyUnicode_AsUTF8AndSize(value, &length);
    } else if (value != Py_None) {
        out->kind = NK_ITEM_BYTES;
        (void)PyBytes_AsStringAndSize(value, (char **)&out->data, &length);
    }
    out->integer = length;
    return PyErr_Occurred() ? NK_PY_RAISED : NK_OK;
}

static nk_status read_children(nk_ctx *ctx, PyObject *children, PyObject *keys, int depth, nk_item *out)
{
    nk_item *items;
    const nk_item **pointers;
    out->count = PyTuple_GET_SIZE(children);
    if (out->count == 0)
        return NK_OK;
    NK_SCRATCH(ctx, items, out->count);
    NK_SCRATCH(ctx, pointers, out->count);
    out->items = pointers;
    for (int64_t i = 0; i < out->count; i++) {
        pointers[i] = &items[i];
        NK_TRY(read_item(ctx, PyTuple_GET_ITEM(children, i), depth + 1, &items[i]));
        PyObject *key = keys ? PyTuple_GetItem(keys, i) : NULL;
        if (keys && (!key || !(items[i].key = PyUnicode_AsUTF8(key))))
            return NK_PY_RAISED;
    }
    return NK_OK;
}

/* The items borrow from the tuples, which cannot change. */
static nk_status read_item(nk_ctx *ctx, PyObject *value, int depth, nk_item *out)
{
    *out = (nk_item){sizeof *out};
    if (depth > NK_STORE_MAX_DEPTH) /* which the store refuses */
        return NK_OK;
    if (!PyTuple_Check(value))
        return read_scalar(value, out);
    int kind;
    PyObject *payload, *children;
    if (!PyArg_ParseTuple(value, "izOO!:item", &kind, &out->note, &payload, &PyTuple_Type, &children))
        return NK_PY_RAISED;
    out->kind = (nk_item_kind)kind;
    if (kind == NK_ITEM_TENSOR)
        NK_TRY(read_tensor(ctx, payload, out));
    else if (kind == NK_ITEM_TABLE && !(out->stream = PyCapsule_GetPointer(payload, NK_PY_STREAM)))
        return NK_PY_RAISED;
    else if (kind < NK_ITEM_TENSOR)
        NK_TRY(read_scalar(payload, out));
    return read_children(ctx, children, kind == NK_ITEM_DICT ? payload : NULL, depth, out);
}

/* Takes over the reference. */
static PyObject *wrap(nk_object *object)
{
    stored *self = PyObject_New(stored, &stored_class);
    if (self)
        self->object = object;
    else
        nk_object_unref(object);
    return (PyObject *)self;
}

static PyObject *store_create(PyObject *module, PyObject *args)
{
    STORE_CALL();
    const char *name;
    PyObject *value;
    int replace, seal;
    nk_item root;
    if (!PyArg_ParseTuple(args, "O&sOpp", read_settings, &call.settings, &name, &value, &replace, &seal))
        return NULL;
    if (read_item(ctx, value, 0, &root) != NK_OK)
        return nk_py_engine_error(ctx);
    NK_AUTO(nk_object) *object = NULL;
    WITHOUT_GIL(nk_object_create(ctx, &call.settings, name, &root, replace, seal ? NULL : &object));
    return seal ? Py_NewRef(Py_None) : wrap(NK_MOVE(object));
}

static PyObject *store_get(PyObject *module, PyObject *args)
{
    STORE_CALL();
    const char *name;
    double seconds;
    if (!PyArg_ParseTuple(args, "O&sd", read_settings, &call.settings, &name, &seconds))
        return NULL;
    NK_AUTO(nk_object) *object = NULL;
    WITHOUT_GIL(nk_object_get(ctx, &call.settings, name, seconds, &object));
    return object ? wrap(NK_MOVE(object)) : Py_NewRef(Py_None);
}

static PyObject *store_delete(PyObject *module, PyObject *args)
{
    STORE_CALL();
    const char *name;
    bool was_there;
    if (!PyArg_ParseTuple(args, "O&s", read_settings, &call.settings, &name))
        return NULL;
    WITHOUT_GIL(nk_catalog_delete(ctx, &call.settings, name, &was_there));
    return PyBool_FromLong(was_there);
}

static PyObject *store_clean(PyObject *module, PyObject *settings)
{
    STORE_CALL();
    int64_t objects, bytes;
    if (!read_settings(settings, &call.settings))
        return NULL;
    WITHOUT_GIL(nk_catalog_clean(ctx, &call.settings, &objects, &bytes));
    return PyLong_FromLongLong(objects);
}

static PyObject *store_list(PyObject *module, PyObject *settings)
{
    STORE_CALL();
    int64_t count;
    nk_store_entry *entries;
    if (!read_settings(settings, &call.settings))
        return NULL;
    WITHOUT_GIL(nk_catalog_list(ctx, &call.settings, &count, &entries));
    NK_PY_AUTO *rows = PyList_New(count);
    for (int64_t i = 0; rows && i < count; i++) {
        const nk_store_entry *each = &entries[i];
        PyObject *row = Py_BuildValue("(ssLNNLL)", each->name, each->kind, (long long)each->bytes,
                                      PyBool_FromLong(each->is_on_disk), PyBool_FromLong(each->is_pinned),
                                      (long long)each->created, (long long)each->used);
        if (!row)
            return NULL;
        PyList_SET_ITEM(rows, i, row);
    }
    return NK_PY_MOVE(rows);
}

static PyObject *seal(stored *self, PyObject *unused)
{
    STORE_CALL();
    WITHOUT_GIL(nk_object_seal(ctx, self->object));
    Py_RETURN_NONE;
}

static PyObject *tensor_of(stored *self, const nk_item *item)
{
    NK_PY_AUTO *shape = PyTuple_New(item->dimensions);
    for (int i = 0; shape && i < item->dimensions; i++) {
        PyObject *length = PyLong_FromLongLong(item->shape[i]);
        if (!length)
            return NULL;
        PyTuple_SET_ITEM(shape, i, length);
    }
    const Py_ssize_t offset = (const uint8_t *)item->data - self->object->bytes;
    return shape ? Py_BuildValue("(OsOn)", shape, item->type, self, offset) : NULL;
}

static PyObject *stream_of(stored *self, const nk_item *item)
{
    NK_PY_CONTEXT(ctx, nk_py_data_pool());
    NK_PY_AUTO *capsule = nk_py_stream_capsule();
    if (!capsule ||
        nk_object_open_table(ctx, self->object, item, PyCapsule_GetPointer(capsule, NK_PY_STREAM)) != NK_OK)
        return nk_py_engine_error(ctx);
    return NK_PY_MOVE(capsule);
}

static PyObject *keys_of(const nk_item *item)
{
    NK_PY_AUTO *keys = PyTuple_New(item->count);
    for (int64_t i = 0; keys && i < item->count; i++) {
        PyObject *key = PyUnicode_FromString(item->items[i]->key);
        if (!key)
            return NULL;
        PyTuple_SET_ITEM(keys, i, key);
    }
    return NK_PY_MOVE(keys);
}

static PyObject *payload_of(stored *self, const nk_item *item)
{
    switch (item->kind) {
    case NK_ITEM_BOOL:
        return PyBool_FromLong(item->integer != 0);
    case NK_ITEM_INTEGER:
        return PyLong_FromLongLong(item->integer);
    case NK_ITEM_REAL:
        return PyFloat_FromDouble(item->real);
    case NK_ITEM_TEXT:
        return PyUnicode_FromStringAndSize(item->data, item->integer);
    case NK_ITEM_BYTES:
        return PyBytes_FromStringAndSize(item->data, item->integer);
    case NK_ITEM_TENSOR:
        return tensor_of(self, item);
    case NK_ITEM_TABLE:
        return stream_of(self, item);
    case NK_ITEM_DICT:
        return keys_of(item);
    default:
        Py_RETURN_NONE;
    }
}

static PyObject *build_item(stored *self, const nk_item *item, PyObject *make)
{
    NK_PY_AUTO *payload = payload_of(self, item);
    if (!payload || (item->kind < NK_ITEM_TENSOR && !item->note))
        return NK_PY_MOVE(payload);
    NK_PY_AUTO *children = PyList_New(item->count);
    for (int64_t i = 0; children && i < item->count; i++) {
        PyObject *child = build_item(self, item->items[i], make);
        if (!child)
            return NULL;
        PyList_SET_ITEM(children, i, child);
    }
    return children ? PyObject_CallFunction(make, "izOO", item->kind, item->note, payload, children) : NULL;
}

static PyObject *build(stored *self, PyObject *make)
{
    return build_item(self, &self->object->root, make);
}

static int get_buffer(stored *self, Py_buffer *view, int flags)
{
    return PyBuffer_FillInfo(view, (PyObject *)self, self->object->bytes, self->object->size, 0, flags);
}

static void free_stored(stored *self)
{
    nk_object_unref(self->object);
    Py_TYPE(self)->tp_free(self);
}

static PyMethodDef stored_methods[] = {
    {"build", (PyCFunction)build, METH_O},
    {"seal", (PyCFunction)seal, METH_NOARGS},
    {0},
};

static PyTypeObject stored_class = {
    NK_PY_CLASS("Stored", stored),
    .tp_dealloc = (destructor)free_stored,
    .tp_as_buffer = &(PyBufferProcs){.bf_getbuffer = (getbufferproc)get_buffer},
    .tp_methods = stored_methods,
};

static PyMethodDef functions[] = {
    {"store_create", store_create, METH_VARARGS}, {"store_get", store_get, METH_VARARGS},
    {"store_delete", store_delete, METH_VARARGS}, {"store_clean", store_clean, METH_O},
    {"store_list", store_list, METH_O},           {0},
};

int nk_py_add_store(PyObject *module)
{
    if (PyModule_AddType(module, &stored_class) < 0 ||
        PyModule_AddIntConstant(module, "STORE_MAX_DEPTH", NK_STORE_MAX_DEPTH) < 0)
        return -1;
    return PyModule_AddFunctions(module, functions);
}
