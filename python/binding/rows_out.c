/* An Arrow array to Python rows. */
#include "row_shape.h"

#include <datetime.h>
#include <math.h>

#include "capsule.h"
#include "kernel/calendar.h"
#include "kernel/digits.h"

enum {
    FIRST_DAY = -719162, /* of Python's dates, since 1970 */
    LAST_DAY = 2932896,
};

static bool bit_at(const void *bits, int64_t place)
{
    return ((const uint8_t *)bits)[place / 8] >> place % 8 & 1;
}

static int64_t integer_at(const void *values, int width, int64_t place)
{
    switch (width) {
    case 1:
        return ((const int8_t *)values)[place];
    case 2:
        return ((const int16_t *)values)[place];
    case 4:
        return ((const int32_t *)values)[place];
    default:
        return ((const int64_t *)values)[place];
    }
}

/* The bytes of a flat value or an offset in one of Arrow's formats: 0 if there are neither, -1 if the shapes
 * have no such kind. */
static int width_of(const char *format, nk_field_kind kind)
{
    static const struct {
        const char *start;
        nk_field_kind kind;
        int width;
    } formats[] = {
        {"b", NK_FIELD_BOOL, 0},     {"c", NK_FIELD_INTEGER, 1},    {"s", NK_FIELD_INTEGER, 2},
        {"i", NK_FIELD_INTEGER, 4},  {"l", NK_FIELD_INTEGER, 8},    {"ts", NK_FIELD_INTEGER, 8},
        {"tD", NK_FIELD_INTEGER, 8}, {"ttu", NK_FIELD_INTEGER, 8},  {"f", NK_FIELD_FLOAT, 4},
        {"g", NK_FIELD_FLOAT, 8},    {"U", NK_FIELD_TEXT, 8},       {"Z", NK_FIELD_BYTES, 8},
        {"tdD", NK_FIELD_DATE, 4},   {"tsu", NK_FIELD_DATETIME, 8}, {"d:", NK_FIELD_DECIMAL, 16},
        {"+L", NK_FIELD_LIST, 8},    {"+m", NK_FIELD_MAP, 4},       {"+s", NK_FIELD_ROW, 0},
    };
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (formats[i].kind == kind && strncmp(format, formats[i].start, strlen(formats[i].start)) == 0)
            return formats[i].width;
    return -1;
}

static bool fits(const nk_row_shape *shape, const struct ArrowSchema *schema)
{
    bool agrees = !schema->dictionary && schema->n_children == shape->child_count &&
                  width_of(schema->format, shape->kind) == shape->width;
    for (int i = 0; agrees && i < shape->child_count; i++)
        agrees = fits(&shape->children[i], schema->children[i]);
    return agrees;
}

static PyObject *new_date(const nk_row_shape *shape, int64_t days, int64_t micros)
{
    if (days < FIRST_DAY || days > LAST_DAY)
        return PyErr_Format(PyExc_OverflowError, "the field %R has a date outside the years 1 to 9999",
                            shape->path);
    const nk_civil_date date = nk_civil_from_days(days);
    if (shape->kind == NK_FIELD_DATE)
        return PyDate_FromDate((int)date.year, date.month, date.day);
    const int seconds = (int)(micros / 1000000);
    return PyDateTime_FromDateAndTime((int)date.year, date.month, date.day, seconds / 3600, seconds / 60 % 60,
                                      seconds % 60, (int)(micros % 1000000));
}

static PyObject *new_decimal(const nk_row_shape *shape, const char *stored)
{
    char text[128];
    nk_int128 number;
    memcpy(&number, stored, sizeof number);
    const char *end = nk_put_decimal(text, number, shape->scale, false);
    return PyObject_CallFunction(shape->class, "s#", text, (Py_ssize_t)(end - text));
}

static PyObject *value_at(const nk_row_shape *shape, const struct ArrowArray *array, int64_t row);

static PyObject *new_list(const nk_row_shape *shape, const struct ArrowArray *array, int64_t start,
                          int64_t end)
{
    NK_PY_AUTO *list = PyList_New(end - start);
    for (int64_t row = start; list && row < end; row++) {
        PyObject *item = nk_py_is_interrupted_at(row) ? NULL : value_at(shape, array, row);
        if (!item)
            return NULL;
        PyList_SET_ITEM(list, row - start, item);
    }
    return NK_PY_MOVE(list);
}

static PyObject *new_row(const nk_row_shape *shape, const struct ArrowArray *array, int64_t place)
{
    NK_PY_AUTO *fields = PyTuple_New(shape->child_count);
    for (int i = 0; fields && i < shape->child_count; i++) {
        PyObject *field = value_at(&shape->children[i], array->children[i], place);
        if (!field)
            return NULL;
        PyTuple_SET_ITEM(fields, i, field);
    }
    if (!fields || shape->class == Py_None)
        return NK_PY_MOVE(fields);
    if (!PyType_Check(shape->class) || !PyType_IsSubtype((PyTypeObject *)shape->class, &PyTuple_Type))
        return PyObject_Call(shape->class, fields, NULL);
    NK_PY_AUTO *arguments = PyTuple_Pack(1, fields); /* past a NamedTuple's constructor, which is Python */
    return arguments ? PyTuple_Type.tp_new((PyTypeObject *)shape->class, arguments, NULL) : NULL;
}

static PyObject *new_span(const nk_row_shape *shape, const struct ArrowArray *array, int64_t place)
{
    const int64_t start = integer_at(array->buffers[1], shape->width, place);
    const int64_t end = integer_at(array->buffers[1], shape->width, place + 1);
    if (shape->child_count) {
        NK_PY_AUTO *items = new_list(shape->children, array->children[0], start, end);
        return items && shape->kind == NK_FIELD_MAP ? PyObject_CallOneArg((PyObject *)&PyDict_Type, items)
                                                    : NK_PY_MOVE(items);
    }
    const char *data = end > start ? (const char *)array->buffers[2] + start : "";
    return shape->kind == NK_FIELD_TEXT ? PyUnicode_DecodeUTF8(data, end - start, NULL)
                                        : PyBytes_FromStringAndSize(data, end - start);
}

static PyObject *held_at(const nk_row_shape *shape, const struct ArrowArray *array, int64_t place)
{
    const int64_t day = 86400LL * 1000000;
    const void *values = shape->kind == NK_FIELD_ROW ? NULL : array->buffers[1];
    switch (shape->kind) {
    case NK_FIELD_ROW:
        return new_row(shape, array, place);
    case NK_FIELD_BOOL:
        return PyBool_FromLong(bit_at(values, place));
    case NK_FIELD_INTEGER:
        return PyLong_FromLongLong(integer_at(values, shape->width, place));
    case NK_FIELD_FLOAT: {
        const double number =
            shape->width == 8 ? ((const double *)values)[place] : ((const float *)values)[place];
        return shape->nan_is_none && isnan(number) ? Py_NewRef(Py_None) : PyFloat_FromDouble(number);
    }
    case NK_FIELD_DATE:
        return new_date(shape, integer_at(values, 4, place), 0);
    case NK_FIELD_DATETIME: {
        const int64_t micros = integer_at(values, 8, place);
        return new_date(shape, nk_floor_divide(micros, day), nk_floor_modulo(micros, day));
    }
    case NK_FIELD_DECIMAL:
        return new_decimal(shape, (const char *)values + 16 * place);
    default:
        return new_span(shape, array, place);
    }
}

static PyObject *value_at(const nk_row_shape *shape, const struct ArrowArray *array, int64_t row)
{
    const int64_t place = array->offset + row;
    if (array->null_count != 0 && array->buffers[0] && !bit_at(array->buffers[0], place))
        return shape->nullable
                   ? Py_NewRef(Py_None)
                   : PyErr_Format(PyExc_ValueError, "the field %R is declared as %U, but a value is missing",
                                  shape->path, shape->declared);
    NK_PY_AUTO *held = held_at(shape, array, place);
    return held && shape->outward != Py_None ? PyObject_CallOneArg(shape->outward, held) : NK_PY_MOVE(held);
}

static PyObject *unpack_rows(PyObject *unused, PyObject *args)
{
    PyObject *schema_capsule, *array_capsule, *description;
    if (!PyArg_ParseTuple(args, "(OO)O!:unpack_rows", &schema_capsule, &array_capsule, &PyTuple_Type,
                          &description))
        return NULL;
    const struct ArrowSchema *schema = PyCapsule_GetPointer(schema_capsule, NK_PY_SCHEMA);
    const struct ArrowArray *array = schema ? PyCapsule_GetPointer(array_capsule, NK_PY_ARRAY) : NULL;
    if (!array)
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    nk_row_shape shape;
    if (nk_py_shape_read(ctx, description, &shape) != NK_OK)
        return nk_py_plan_error(ctx);
    if (!schema->release || !array->release || !fits(&shape, schema))
        return PyErr_Format(PyExc_TypeError, "the array does not have the shape of the rows");
    return new_list(&shape, array, 0, array->length);
}

int nk_py_add_rows_out(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"unpack_rows", unpack_rows, METH_VARARGS},
        {0},
    };
    PyDateTime_IMPORT;
    return PyDateTimeAPI ? PyModule_AddFunctions(module, functions) : -1;
}
