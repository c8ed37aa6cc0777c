/* `Array`: a column that Python lends to the engine, or a result that it takes over. */
#include "engine.h"
#include "spell_objects.h"

#include "capsule.h"
#include "kernel/take.h"

typedef struct {
    PyObject_HEAD nk_buffer *buffer;
    Py_ssize_t size;
} buffer_object;

static int buffer_lend(PyObject *self, Py_buffer *view, int flags)
{
    static _Alignas(NK_ALIGNMENT) char nothing[1];
    const buffer_object *object = (buffer_object *)self;
    void *data = object->size ? (void *)object->buffer->data : nothing;
    return PyBuffer_FillInfo(view, self, data, object->size, false, flags);
}

static void buffer_free(PyObject *self)
{
    nk_buffer_unref(((buffer_object *)self)->buffer);
    PyObject_Free(self);
}

static PyTypeObject buffer_class = {
    NK_PY_CLASS("Buffer", buffer_object),
    .tp_dealloc = buffer_free,
    .tp_as_buffer = &(PyBufferProcs){.bf_getbuffer = buffer_lend},
};

static PyObject *buffer_wrap(nk_buffer *buffer, int64_t size)
{
    buffer_object *object = PyObject_New(buffer_object, &buffer_class);
    if (object) {
        object->buffer = nk_buffer_ref(buffer);
        object->size = size;
    }
    return (PyObject *)object;
}

static const nk_column *column_in(PyObject *self)
{
    const nk_py_array *array = (nk_py_array *)self;
    return &array->table->columns[array->column];
}

nk_py_array *nk_py_array_wrap(nk_table *table, int column, PyObject *owner)
{
    nk_py_array *array = (nk_py_array *)nk_py_array_class.tp_alloc(&nk_py_array_class, 0);
    if (array) {
        array->table = table ? nk_table_ref(table) : NULL;
        array->column = column;
        array->owner = Py_NewRef(owner);
    }
    return array;
}

static nk_status table_of(nk_ctx *ctx, nk_array *array, nk_table **out)
{
    NK_AUTO(nk_table) *table = NULL;
    NK_TRY(nk_table_new(ctx, array->length, 1, &table));
    NK_TRY(nk_table_set_column(ctx, table, 0, "", array->type, 1, &array));
    *out = NK_MOVE(table);
    return NK_OK;
}

static void leave_to_python(void *owner)
{
}

static nk_status borrow_bytes(nk_ctx *ctx, const Py_buffer *view, nk_buffer **out)
{
    const int64_t rows = view->shape[0];
    const int64_t size = rows ? (rows - 1) * NK_MAX(view->strides[0], 0) + view->itemsize : 0;
    return nk_buffer_wrap(ctx, view->buf, size, leave_to_python, NULL, out);
}

static nk_status borrow(nk_ctx *ctx, nk_py_array *object, nk_type type, PyObject *values, PyObject *mask,
                        PyObject *sentinel)
{
    const Py_buffer *view = &object->values;
    if (PyObject_GetBuffer(values, &object->values, PyBUF_STRIDES) < 0 ||
        (mask != Py_None && PyObject_GetBuffer(mask, &object->mask, PyBUF_C_CONTIGUOUS) < 0))
        return NK_PY_RAISED;
    const int width = nk_type_width(type);
    if (view->ndim != 1 || view->itemsize != width || nk_type_is_bytes(type) ||
        (object->mask.obj && (object->mask.ndim != 1 || object->mask.len != view->shape[0])))
        return NK_FAIL(ctx, NK_INVALID, "a buffer does not have the shape of its column");
    if ((uintptr_t)view->buf % (uintptr_t)width || view->strides[0] % width)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "a buffer is not aligned");

    NK_AUTO(nk_array) *array = NULL;
    NK_TRY(nk_array_new(ctx, type, view->shape[0], &array));
    NK_TRY(borrow_bytes(ctx, view, &array->values));
    array->stride = view->strides[0];
    if (object->mask.obj) {
        NK_TRY(borrow_bytes(ctx, &object->mask, &array->nulls));
        array->null_layout = NK_NULLS_MASK;
    } else if (sentinel != Py_None) {
        array->sentinel = PyLong_AsLongLong(sentinel);
        array->null_layout = NK_NULLS_SENTINEL;
    }
    array->null_count = array->null_layout == NK_NULLS_NONE ? 0 : -1;
    return PyErr_Occurred() ? NK_PY_RAISED : table_of(ctx, array, &object->table);
}

static PyObject *unless_unsupported(const nk_ctx *ctx, nk_status status, PyObject *result)
{
    if (status == NK_OK)
        return Py_XNewRef(result);
    return status == NK_UNSUPPORTED ? Py_NewRef(Py_None) : nk_py_plan_error(ctx);
}

static PyObject *array_from_buffer(PyObject *unused, PyObject *args)
{
    nk_py_type *type;
    PyObject *values, *owner, *mask, *sentinel;
    if (!PyArg_ParseTuple(args, "O!OOOO:from_buffer", &nk_py_type_class, &type, &values, &owner, &mask,
                          &sentinel))
        return NULL;
    NK_PY_AUTO *array = (PyObject *)nk_py_array_wrap(NULL, 0, owner);
    if (!array)
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    return unless_unsupported(ctx, borrow(ctx, (nk_py_array *)array, type->type, values, mask, sentinel),
                              array);
}

static PyObject *array_from_arrow(PyObject *unused, PyObject *args)
{
    PyObject *source, *owner;
    if (!PyArg_ParseTuple(args, "OO:from_arrow", &source, &owner))
        return NULL;
    NK_PY_AUTO *capsule = PyObject_CallMethod(source, "__arrow_c_stream__", NULL);
    struct ArrowArrayStream *stream = capsule ? PyCapsule_GetPointer(capsule, NK_PY_STREAM) : NULL;
    if (!stream)
        return NULL;
    struct ArrowArrayStream moved = *stream;
    stream->release = NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    NK_AUTO(nk_table) *table = NULL;
    const nk_status status = nk_arrow_import_column(ctx, &moved, &table);
    NK_PY_AUTO *array = status == NK_OK ? (PyObject *)nk_py_array_wrap(table, 0, owner) : NULL;
    return unless_unsupported(ctx, status, array);
}

static PyObject *array_owned_by(PyObject *self, PyObject *owner)
{
    const nk_py_array *array = (nk_py_array *)self;
    return (PyObject *)nk_py_array_wrap(array->table, array->column, owner);
}

static int get_objects(PyObject *objects, Py_buffer *view, int flags)
{
    if (PyObject_GetBuffer(objects, view, flags | PyBUF_FORMAT) < 0)
        return -1;
    if (view->ndim == 1 && strcmp(view->format, "O") == 0)
        return 0;
    PyErr_SetString(PyExc_TypeError, "expected a one-dimensional array of objects");
    return -1;
}

static PyObject *array_from_objects(PyObject *unused, PyObject *args)
{
    PyObject *objects, *owner, *na;
    int text;
    __attribute__((cleanup(PyBuffer_Release))) Py_buffer view = {0};
    if (!PyArg_ParseTuple(args, "OOOp:from_objects", &objects, &owner, &na, &text) ||
        get_objects(objects, &view, PyBUF_STRIDES) < 0)
        return NULL;
    NK_PY_INTERRUPTIBLE_CONTEXT(ctx, nk_py_data_pool());
    NK_AUTO(nk_array) *array = NULL;
    NK_AUTO(nk_table) *table = NULL;
    PyObject *missing = NULL;
    nk_status status = nk_py_objects_read(ctx, &view, na, text, &array, &missing);
    if (status == NK_OK)
        status = table_of(ctx, array, &table);
    if (status != NK_OK)
        return unless_unsupported(ctx, status, NULL);
    return Py_BuildValue("(NN)", nk_py_array_wrap(table, 0, owner),
                         missing ? Py_NewRef(missing) : PyFloat_FromDouble(Py_NAN));
}

static PyObject *array_spelled(PyObject *unused, PyObject *args)
{
    PyObject *objects, *owner;
    nk_py_spelling spelling;
    __attribute__((cleanup(PyBuffer_Release))) Py_buffer view = {0};
    if (!PyArg_ParseTuple(args, "OOO!O!ip:spelled", &objects, &owner, &PyTuple_Type, &spelling.missing,
                          &PyTuple_Type, &spelling.classes, &spelling.places, &spelling.is_ascii) ||
        get_objects(objects, &view, PyBUF_STRIDES) < 0)
        return NULL;
    NK_PY_CONTEXT(ctx, nk_py_data_pool());
    NK_AUTO(nk_array) *array = NULL;
    NK_AUTO(nk_table) *table = NULL;
    nk_status status = nk_py_objects_spell(ctx, &view, &spelling, &array);
    if (status == NK_OK)
        status = table_of(ctx, array, &table);
    return status == NK_OK ? (PyObject *)nk_py_array_wrap(table, 0, owner)
                           : unless_unsupported(ctx, status, NULL);
}

/* The one chunk of a result, whose layout exec/execute.h promises. Only results have no owner. */
static const nk_array *result_in(PyObject *self)
{
    if (((nk_py_array *)self)->owner == Py_None && column_in(self)->chunk_count == 1)
        return column_in(self)->chunks[0];
    PyErr_SetString(PyExc_TypeError, "the array is not a result");
    return NULL;
}

/* Touches only the rows that are null. */
NK_INLINE void fill_masked(const nk_array *array, const void *fill, size_t width)
{
    uint32_t rows[NK_MAX_BATCH_ROWS + NK_PADDING];
    for (int64_t first = 0; first < array->length; first += NK_MAX_BATCH_ROWS) {
        const int64_t length = NK_MIN(array->length - first, NK_MAX_BATCH_ROWS);
        const int64_t count = nk_mask_positions(array->nulls->data + first, length, rows);
        uint8_t *values = array->values->data + first * width;
        for (int64_t i = 0; i < count; i++)
            memcpy(values + rows[i] * width, fill, width);
    }
}

static int fill_nulls(const nk_array *array, PyObject *fill)
{
    const bool is_float = nk_type_is_float(array->type);
    const double real = is_float ? PyFloat_AsDouble(fill) : 0;
    const int64_t whole = is_float ? 0 : PyLong_AsLongLong(fill);
    if (PyErr_Occurred())
        return -1;
    const int width = nk_type_width(array->type);
    if (array->type.id == NK_FLOAT32)
        fill_masked(array, &(float){(float)real}, sizeof(float));
    else if (width == 8)
        fill_masked(array, is_float ? (const void *)&real : &whole, 8);
    else
        fill_masked(array, &whole, (size_t)width);
    return 0;
}

static PyObject *array_values(PyObject *self, PyObject *fill)
{
    const nk_array *array = result_in(self);
    if (!array)
        return NULL;
    if (nk_type_width(array->type) > 8) {
        PyErr_SetString(PyExc_TypeError, "NumPy has no dtype for the array's values");
        return NULL;
    }
    if (array->null_count > 0 && fill_nulls(array, fill) < 0)
        return NULL;
    return buffer_wrap(array->values, array->length * nk_type_width(array->type));
}

static PyObject *array_mask(PyObject *self, PyObject *unused)
{
    const nk_array *array = result_in(self);
    if (!array)
        return NULL;
    if (array->null_count > 0)
        return buffer_wrap(array->nulls, array->length);
    NK_PY_CONTEXT(ctx, nk_py_data_pool());
    NK_AUTO(nk_buffer) *mask = NULL;
    if (nk_buffer_new(ctx, array->length, &mask) != NK_OK)
        return nk_py_plan_error(ctx);
    memset(mask->data, 0, (size_t)array->length);
    return buffer_wrap(mask, array->length);
}

static PyObject *array_fill_objects(PyObject *self, PyObject *args)
{
    PyObject *objects, *missing;
    __attribute__((cleanup(PyBuffer_Release))) Py_buffer view = {0};
    const nk_array *array = result_in(self);
    if (!array || !PyArg_ParseTuple(args, "OO:fill_objects", &objects, &missing) ||
        get_objects(objects, &view, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE) < 0)
        return NULL;
    if (view.shape[0] != array->length) {
        PyErr_SetString(PyExc_ValueError, "the arrays differ in length");
        return NULL;
    }
    return nk_py_objects_write(array, view.buf, missing) < 0 ? NULL : Py_NewRef(Py_None);
}

static nk_status shorten_offsets(nk_ctx *ctx, const nk_array *array, nk_table **out)
{
    NK_AUTO(nk_array) *shorter = NULL;
    NK_TRY(nk_array_slice(ctx, array, 0, array->length, &shorter));
    nk_buffer_unref(NK_MOVE(shorter->values));
    NK_TRY(nk_buffer_new(ctx, (array->length + 1) * (int64_t)sizeof(int32_t), &shorter->values));
    shorter->layout = NK_LAYOUT_OFFSETS32;
    shorter->null_count = array->null_count;
    const int64_t *from = (const int64_t *)array->values->data;
    int32_t *to = (int32_t *)shorter->values->data;
    for (int64_t i = 0, count = array->length; i <= count; i++)
        to[i] = (int32_t)from[i];
    return table_of(ctx, shorter, out);
}

static PyObject *array_with_short_offsets(PyObject *self, PyObject *unused)
{
    const nk_array *array = result_in(self);
    if (!array)
        return NULL;
    if (array->layout != NK_LAYOUT_OFFSETS64 || array->offset != 0 ||
        ((const int64_t *)array->values->data)[array->length] > INT32_MAX)
        return Py_NewRef(self);
    NK_PY_CONTEXT(ctx, nk_py_data_pool());
    NK_AUTO(nk_table) *table = NULL;
    if (shorten_offsets(ctx, array, &table) != NK_OK)
        return nk_py_plan_error(ctx);
    return (PyObject *)nk_py_array_wrap(table, 0, Py_None);
}

static PyObject *array_to_arrow(PyObject *self, PyObject *args, PyObject *keywords)
{
    const nk_array *array = result_in(self);
    NK_PY_AUTO *schema = array ? nk_py_schema_capsule() : NULL;
    NK_PY_AUTO *exported = schema ? nk_py_array_capsule() : NULL;
    if (!exported)
        return NULL;
    NK_PY_CONTEXT(ctx, nk_py_data_pool());
    if (nk_arrow_export(ctx, array, PyCapsule_GetPointer(schema, NK_PY_SCHEMA),
                        PyCapsule_GetPointer(exported, NK_PY_ARRAY)) != NK_OK)
        return nk_py_plan_error(ctx);
    return PyTuple_Pack(2, schema, exported);
}

static PyObject *array_unpack(PyObject *self, PyObject *threads)
{
    const nk_array *array = result_in(self);
    const long count = array ? PyLong_AsLong(threads) : 0;
    if (!array || PyErr_Occurred())
        return NULL;
    if (array->type.id != NK_CARRIED || count < 1 || count > NK_MAX_THREADS)
        return PyErr_Format(PyExc_ValueError, "expected an array of a carried type, and a number of threads");
    NK_PY_AUTO *capsule = nk_py_stream_capsule();
    if (!capsule)
        return NULL;
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, NK_PY_STREAM);
    NK_PY_INTERRUPTIBLE_CONTEXT(ctx, nk_py_data_pool());
    ctx->settings.threads = (int)count;
    PyThreadState *thread = PyEval_SaveThread();
    const nk_status status = nk_arrow_export_pieces(ctx, array, stream);
    PyEval_RestoreThread(thread);
    return status == NK_OK ? Py_NewRef(capsule) : nk_py_plan_error(ctx);
}

static bool same_bytes(const nk_buffer *a, const nk_buffer *b)
{
    return (a ? a->data : NULL) == (b ? b->data : NULL);
}

static bool same_memory(const nk_array *a, const nk_array *b)
{
    return a->length == b->length && a->offset == b->offset && a->stride == b->stride &&
           a->layout == b->layout && a->null_layout == b->null_layout && a->sentinel == b->sentinel &&
           a->entries == b->entries && same_bytes(a->values, b->values) && same_bytes(a->bytes, b->bytes) &&
           same_bytes(a->nulls, b->nulls);
}

static PyObject *array_compare(PyObject *self, PyObject *other, int operation)
{
    if (!Py_IS_TYPE(other, &nk_py_array_class) || (operation != Py_EQ && operation != Py_NE))
        Py_RETURN_NOTIMPLEMENTED;
    const nk_column *a = column_in(self), *b = column_in(other);
    bool same = nk_type_equal(a->field.type, b->field.type) && a->chunk_count == b->chunk_count;
    for (int i = 0; same && i < a->chunk_count; i++)
        same = same_memory(a->chunks[i], b->chunks[i]);
    return PyBool_FromLong(same == (operation == Py_EQ));
}

static Py_ssize_t array_length(PyObject *self)
{
    return ((nk_py_array *)self)->table->rows;
}

static PyObject *get_type(PyObject *self, void *closure)
{
    return nk_py_type_wrap(column_in(self)->field.type);
}

static PyObject *get_owner(PyObject *self, void *closure)
{
    return Py_NewRef(((nk_py_array *)self)->owner);
}

static PyObject *get_null_count(PyObject *self, void *closure)
{
    const nk_column *column = column_in(self);
    int64_t total = 0;
    for (int i = 0; total >= 0 && i < column->chunk_count; i++)
        total = column->chunks[i]->null_count < 0 ? -1 : total + column->chunks[i]->null_count;
    return PyLong_FromLongLong(total);
}

static void array_free(PyObject *self)
{
    nk_py_array *array = (nk_py_array *)self;
    nk_table_unref(array->table);
    PyBuffer_Release(&array->values);
    PyBuffer_Release(&array->mask);
    Py_DECREF(array->owner);
    Py_TYPE(self)->tp_free(self);
}

static PyGetSetDef attributes[] = {
    {"type", get_type},
    {"owner", get_owner},
    {"null_count", get_null_count},
    {0},
};

static PyMethodDef methods[] = {
    {"from_buffer", array_from_buffer, METH_VARARGS | METH_STATIC},
    {"from_arrow", array_from_arrow, METH_VARARGS | METH_STATIC},
    {"from_objects", array_from_objects, METH_VARARGS | METH_STATIC},
    {"spelled", array_spelled, METH_VARARGS | METH_STATIC},
    {"owned_by", array_owned_by, METH_O},
    {"with_short_offsets", array_with_short_offsets, METH_NOARGS},
    {"values", array_values, METH_O},
    {"mask", array_mask, METH_NOARGS},
    {"fill_objects", array_fill_objects, METH_VARARGS},
    {"unpack", array_unpack, METH_O},
    {"__arrow_c_array__", (PyCFunction)(void (*)(void))array_to_arrow, METH_VARARGS | METH_KEYWORDS},
    {0},
};

PyTypeObject nk_py_array_class = {
    NK_PY_CLASS("Array", nk_py_array), .tp_dealloc = array_free,
    .tp_richcompare = array_compare,   .tp_as_sequence = &(PySequenceMethods){.sq_length = array_length},
    .tp_getset = attributes,           .tp_methods = methods,
};

int nk_py_add_arrays(PyObject *module)
{
    if (nk_py_objects_prepare() < 0 || PyModule_AddType(module, &buffer_class) < 0)
        return -1;
    return PyModule_AddType(module, &nk_py_array_class);
}
