/* Python rows to Arrow's buffers. Fields may run Python code when they are read, so nothing is borrowed
 * from a container that could change. */
#include "row_shape.h"

#include <datetime.h>
#include <math.h>

#include "kernel/calendar.h"

/* A bytearray, which is longer than what is used of it. */
typedef struct {
    PyObject *bytes;
    int64_t used;
} growing;

typedef struct builder {
    const nk_row_shape *shape;
    int64_t length, null_count;
    growing valid, values, text;
    PyTypeObject *by_position; /* the last class of tuple that was seen to have the fields in their order */
    struct builder *children;
} builder;

/* Room for `size` more bytes; NULL, with an exception, if there is none. */
static char *extend(growing *buffer, int64_t size)
{
    const int64_t wanted = buffer->used + size;
    if (wanted > PyByteArray_GET_SIZE(buffer->bytes) && PyByteArray_Resize(buffer->bytes, 2 * wanted) < 0)
        return NULL;
    buffer->used = wanted;
    return PyByteArray_AS_STRING(buffer->bytes) + wanted - size;
}

static int put(growing *buffer, const void *data, int64_t size)
{
    char *to = extend(buffer, size);
    if (to)
        memcpy(to, data, (size_t)size);
    return to ? 0 : -1;
}

static int put_bit(growing *buffer, int64_t place, bool bit)
{
    if (place % 8 == 0 && put(buffer, "", 1) < 0)
        return -1;
    ((uint8_t *)PyByteArray_AS_STRING(buffer->bytes))[place / 8] |= (uint8_t)(bit << place % 8);
    return 0;
}

static bool has_offsets(const nk_row_shape *shape)
{
    return shape->kind == NK_FIELD_TEXT || shape->kind == NK_FIELD_BYTES || shape->kind == NK_FIELD_LIST ||
           shape->kind == NK_FIELD_MAP;
}

static int put_offset(builder *self)
{
    const int64_t end = self->shape->child_count ? self->children->length : self->text.used;
    if (self->shape->width == 8 || end <= INT32_MAX)
        return put(&self->values, &end, self->shape->width);
    PyErr_Format(PyExc_OverflowError, "the field %R has too many entries in one batch", self->shape->path);
    return -1;
}

static void builder_clear(builder *self)
{
    Py_XDECREF(self->valid.bytes);
    Py_XDECREF(self->values.bytes);
    Py_XDECREF(self->text.bytes);
    Py_XDECREF(self->by_position);
    for (int i = 0; self->children && i < self->shape->child_count; i++)
        builder_clear(&self->children[i]);
    PyMem_Free(self->children);
}

static int builder_start(builder *self, const nk_row_shape *shape)
{
    self->shape = shape;
    self->valid.bytes = PyByteArray_FromStringAndSize(NULL, 0);
    self->values.bytes = PyByteArray_FromStringAndSize(NULL, 0);
    self->text.bytes = PyByteArray_FromStringAndSize(NULL, 0);
    self->children = PyMem_Calloc((size_t)shape->child_count + 1, sizeof(builder));
    if (!self->valid.bytes || !self->values.bytes || !self->text.bytes || !self->children) {
        PyErr_NoMemory();
        return -1;
    }
    for (int i = 0; i < shape->child_count; i++)
        if (builder_start(&self->children[i], &shape->children[i]) < 0)
            return -1;
    return has_offsets(shape) ? put_offset(self) : 0;
}

/* Errors of conversion give way to one that names the field. Others, such as Ctrl-C, stay. */
static int refuse(const nk_row_shape *shape, PyObject *value, PyObject *class, const char *why)
{
    if (PyErr_Occurred() &&
        (!PyErr_ExceptionMatches(PyExc_Exception) || PyErr_ExceptionMatches(PyExc_MemoryError)))
        return -1;
    PyErr_Clear();
    if (PyUnicode_GET_LENGTH(shape->path) == 0)
        PyErr_Format(class, "the element %.200R %s", value, why);
    else
        PyErr_Format(class, "the field %R is declared as %U, but a row has %.200R (%s), which %s",
                     shape->path, shape->declared, value, Py_TYPE(value)->tp_name, why);
    return -1;
}

static int wrong_type(const nk_row_shape *shape, PyObject *value)
{
    return refuse(shape, value, PyExc_TypeError, "is of another type");
}

static int out_of_range(const nk_row_shape *shape, PyObject *value)
{
    return refuse(shape, value, PyExc_OverflowError, "is out of its range");
}

static int add_bool(builder *self, PyObject *value)
{
    if (!PyBool_Check(value) && strncmp(Py_TYPE(value)->tp_name, "numpy.bool", strlen("numpy.bool")) != 0)
        return wrong_type(self->shape, value);
    return put_bit(&self->values, self->length, PyObject_IsTrue(value) > 0);
}

static int add_integer(builder *self, PyObject *value)
{
    int overflow;
    const int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (number == -1 && PyErr_Occurred())
        return wrong_type(self->shape, value);
    const int64_t above = number >> (8 * self->shape->width - 1);
    if (overflow || (above != 0 && above != -1))
        return out_of_range(self->shape, value);
    return put(&self->values, &number, self->shape->width);
}

static int add_float(builder *self, PyObject *value)
{
    const double number = PyFloat_AsDouble(value);
    if (number == -1 && PyErr_Occurred())
        return PyLong_Check(value) ? out_of_range(self->shape, value) : wrong_type(self->shape, value);
    if (self->shape->width == 8)
        return put(&self->values, &number, 8);
    const float narrow = (float)number;
    return isinf(narrow) && !isinf(number) ? out_of_range(self->shape, value)
                                           : put(&self->values, &narrow, 4);
}

static int add_text(builder *self, PyObject *value)
{
    if (!PyUnicode_Check(value))
        return wrong_type(self->shape, value);
    Py_ssize_t length;
    const char *text = PyUnicode_AsUTF8AndSize(value, &length);
    if (!text)
        return refuse(self->shape, value, PyExc_ValueError, "is not valid Unicode");
    return put(&self->text, text, length) < 0 ? -1 : put_offset(self);
}

static int add_bytes(builder *self, PyObject *value)
{
    __attribute__((cleanup(PyBuffer_Release))) Py_buffer view = {0};
    if (!(PyBytes_Check(value) || PyByteArray_Check(value) || PyMemoryView_Check(value)) ||
        PyObject_GetBuffer(value, &view, PyBUF_SIMPLE) < 0)
        return wrong_type(self->shape, value);
    return put(&self->text, view.buf, view.len) < 0 ? -1 : put_offset(self);
}

static int64_t days_of(PyObject *date)
{
    return nk_days_from_civil((nk_civil_date){.year = PyDateTime_GET_YEAR(date),
                                              .month = PyDateTime_GET_MONTH(date),
                                              .day = PyDateTime_GET_DAY(date)});
}

static int add_date(builder *self, PyObject *value)
{
    if (!PyDate_Check(value) || PyDateTime_Check(value))
        return wrong_type(self->shape, value);
    return put(&self->values, &(int32_t){(int32_t)days_of(value)}, 4);
}

static int add_datetime(builder *self, PyObject *value)
{
    if (!PyDateTime_Check(value))
        return wrong_type(self->shape, value);
    if (PyDateTime_DATE_GET_TZINFO(value) != Py_None)
        return refuse(self->shape, value, PyExc_TypeError,
                      "has a time zone; declare the field as apache_beam.utils.timestamp.Timestamp");
    if (!PyDateTime_CheckExact(value) && PyObject_HasAttrString(value, "nanosecond")) { /* as pandas' have */
        NK_PY_AUTO *rest = PyObject_GetAttrString(value, "nanosecond");
        if (!rest || PyObject_IsTrue(rest))
            return refuse(self->shape, value, PyExc_ValueError, "it cannot hold exactly");
    }
    const int64_t minutes =
        (days_of(value) * 24 + PyDateTime_DATE_GET_HOUR(value)) * 60 + PyDateTime_DATE_GET_MINUTE(value);
    const int64_t micros =
        (minutes * 60 + PyDateTime_DATE_GET_SECOND(value)) * 1000000 + PyDateTime_DATE_GET_MICROSECOND(value);
    return put(&self->values, &micros, 8);
}

/* `text` has no exponent. False if it is not a number, or has digits that the shape has no place for. */
static bool scale_decimal(const nk_row_shape *shape, const char *text, nk_int128 *out)
{
    const bool is_negative = *text == '-';
    nk_int128 number = 0;
    text += is_negative;
    text += strspn(text, "0");
    const int64_t whole = (int64_t)strspn(text, "0123456789");
    if (whole > shape->precision - shape->scale)
        return false;
    for (int64_t i = 0; i < whole; i++)
        number = number * 10 + (*text++ - '0');
    text += *text == '.';
    for (int i = 0; i < shape->scale; i++)
        number = number * 10 + (*text >= '0' && *text <= '9' ? *text++ - '0' : 0);
    *out = is_negative ? -number : number;
    return text[strspn(text, "0")] == '\0';
}

static int add_decimal(builder *self, PyObject *value)
{
    if (PyObject_IsInstance(value, self->shape->class) <= 0)
        return wrong_type(self->shape, value);
    NK_PY_AUTO *text = PyObject_CallMethod(value, "__format__", "s", "f");
    const char *digits = text ? PyUnicode_AsUTF8(text) : NULL;
    nk_int128 number;
    if (!digits || !scale_decimal(self->shape, digits, &number))
        return refuse(self->shape, value, PyExc_ValueError, "does not fit its digits");
    return put(&self->values, &number, 16);
}

static int add(builder *self, PyObject *value);

static int add_list(builder *self, PyObject *value)
{
    const bool is_map = self->shape->kind == NK_FIELD_MAP;
    if (PyUnicode_Check(value) || PyBytes_Check(value) || (!is_map && PyDict_Check(value)))
        return wrong_type(self->shape, value);
    NK_PY_AUTO *items = is_map ? PyMapping_Items(value) : PySequence_List(value);
    if (!items)
        return wrong_type(self->shape, value);
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(items); i++) {
        NK_PY_AUTO *item = Py_NewRef(PyList_GET_ITEM(items, i));
        if (add(self->children, item) < 0)
            return -1;
    }
    return put_offset(self);
}

/* A tuple is read by position, unless it names its fields otherwise than the schema does. */
static bool is_in_order(builder *self, PyObject *value)
{
    if (!PyTuple_Check(value) || PyTuple_GET_SIZE(value) != self->shape->child_count)
        return false;
    if (PyTuple_CheckExact(value) || Py_IS_TYPE(value, self->by_position))
        return true;
    NK_PY_AUTO *names = PyObject_GetAttrString(value, "_fields");
    bool agrees = names && PyTuple_Check(names) && PyTuple_GET_SIZE(names) == self->shape->child_count;
    for (int i = 0; agrees && i < self->shape->child_count; i++)
        agrees = PyUnicode_Compare(PyTuple_GET_ITEM(names, i), self->shape->children[i].name) == 0;
    PyErr_Clear();
    if (agrees)
        Py_XSETREF(self->by_position, (PyTypeObject *)Py_NewRef(Py_TYPE(value)));
    return agrees;
}

static int add_row(builder *self, PyObject *value)
{
    const bool in_order = is_in_order(self, value);
    for (int i = 0; i < self->shape->child_count; i++) {
        PyObject *name = self->shape->children[i].name;
        NK_PY_AUTO *field = in_order              ? Py_NewRef(PyTuple_GET_ITEM(value, i))
                            : PyDict_Check(value) ? PyObject_GetItem(value, name)
                                                  : PyObject_GetAttr(value, name);
        if (!field) {
            char why[160];
            (void)snprintf(why, sizeof why, "has no field '%.100s'", PyUnicode_AsUTF8(name));
            return refuse(self->shape, value, PyExc_TypeError, why);
        }
        if (add(&self->children[i], field) < 0)
            return -1;
    }
    return 0;
}

static int add_null(builder *self)
{
    const nk_row_shape *shape = self->shape;
    for (int i = 0; shape->kind == NK_FIELD_ROW && i < shape->child_count; i++)
        if (add_null(&self->children[i]) < 0)
            return -1;
    const int status = shape->kind == NK_FIELD_BOOL ? put_bit(&self->values, self->length, false)
                       : has_offsets(shape)         ? put_offset(self)
                                                    : put(&self->values, &(nk_int128){0}, shape->width);
    self->null_count++;
    return status < 0 ? -1 : put_bit(&self->valid, self->length++, false);
}

/* None, or pandas' NaT, which passes for a datetime. */
static bool is_missing(PyObject *value)
{
    return value == Py_None || (PyDateTime_Check(value) && strstr(Py_TYPE(value)->tp_name, "NaTType"));
}

static int add(builder *self, PyObject *value)
{
    static int (*const adders[])(builder *, PyObject *) = {
        [NK_FIELD_BOOL] = add_bool,         [NK_FIELD_INTEGER] = add_integer, [NK_FIELD_FLOAT] = add_float,
        [NK_FIELD_TEXT] = add_text,         [NK_FIELD_BYTES] = add_bytes,     [NK_FIELD_DATE] = add_date,
        [NK_FIELD_DATETIME] = add_datetime, [NK_FIELD_DECIMAL] = add_decimal, [NK_FIELD_LIST] = add_list,
        [NK_FIELD_MAP] = add_list,          [NK_FIELD_ROW] = add_row,
    };
    const nk_row_shape *shape = self->shape;
    if (shape->kind == NK_FIELD_DATETIME ? is_missing(value) : value == Py_None)
        return shape->nullable ? add_null(self)
                               : refuse(shape, value, PyExc_TypeError, "only an Optional field can hold");
    NK_PY_AUTO *held =
        shape->inward == Py_None ? Py_NewRef(value) : PyObject_CallOneArg(shape->inward, value);
    if (!held && PyErr_ExceptionMatches(PyExc_ValueError))
        return refuse(shape, value, PyExc_ValueError, "it cannot hold exactly");
    if (!held)
        return wrong_type(shape, value);
    return adders[shape->kind](self, held) < 0 ? -1 : put_bit(&self->valid, self->length++, true);
}

static PyObject *finish(const builder *self)
{
    NK_PY_AUTO *children = PyTuple_New(self->shape->child_count);
    if (!children || PyByteArray_Resize(self->values.bytes, self->values.used) < 0 ||
        PyByteArray_Resize(self->text.bytes, self->text.used) < 0)
        return NULL;
    for (int i = 0; i < self->shape->child_count; i++) {
        PyObject *child = finish(&self->children[i]);
        if (!child)
            return NULL;
        PyTuple_SET_ITEM(children, i, child);
    }
    return Py_BuildValue("(LL(OOO)O)", (long long)self->length, (long long)self->null_count,
                         self->null_count ? self->valid.bytes : Py_None, self->values.bytes, self->text.bytes,
                         children);
}

static PyObject *pack_rows(PyObject *unused, PyObject *args)
{
    PyObject *rows, *description;
    if (!PyArg_ParseTuple(args, "O!O!:pack_rows", &PyList_Type, &rows, &PyTuple_Type, &description))
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    nk_row_shape shape;
    if (nk_py_shape_read(ctx, description, &shape) != NK_OK)
        return nk_py_plan_error(ctx);
    __attribute__((cleanup(builder_clear))) builder top = {0};
    if (builder_start(&top, &shape) < 0)
        return NULL;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(rows); i++) {
        NK_PY_AUTO *row = Py_NewRef(PyList_GET_ITEM(rows, i));
        if (nk_py_is_interrupted_at(i) || add(&top, row) < 0)
            return NULL;
    }
    return finish(&top);
}

int nk_py_add_rows_in(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"pack_rows", pack_rows, METH_VARARGS},
        {0},
    };
    PyDateTime_IMPORT;
    return PyDateTimeAPI ? PyModule_AddFunctions(module, functions) : -1;
}
