/* Arrays of Python objects to and from engine arrays: dates, Decimals, strings, bytes and bools. Other
 * threads run while a signal handler does, so no loop trusts what an earlier one saw of an object. */
#include "engine.h"

#include <datetime.h>
#include <math.h>

#include "column/packed_list.h"
#include "kernel/calendar.h"
#include "list_objects.h"

enum {
    RECENT_OBJECTS = 4096, /* a power of two; about eleven years of dates */
};

static PyObject *decimal_class;

int nk_py_objects_prepare(void)
{
    PyDateTime_IMPORT;
    NK_PY_AUTO *decimal = PyDateTimeAPI ? PyImport_ImportModule("decimal") : NULL;
    decimal_class = decimal ? PyObject_GetAttrString(decimal, "Decimal") : NULL;
    return decimal_class ? 0 : -1;
}

static PyObject *object_at(const Py_buffer *objects, int64_t row)
{
    PyObject *object;
    memcpy((void *)&object, (const char *)objects->buf + row * objects->strides[0], sizeof(PyObject *));
    return object ? object : Py_None;
}

static nk_status mixed(nk_ctx *ctx)
{
    PyErr_Clear();
    return NK_FAIL(ctx, NK_UNSUPPORTED, "the objects are not all of one kind");
}

static bool is_nan(PyObject *object)
{
    return PyFloat_Check(object) && isnan(PyFloat_AS_DOUBLE(object));
}

/* Marks the missing values, and finds the class of the others. */
static nk_status survey(nk_ctx *ctx, const Py_buffer *objects, PyObject *na, bool any_missing,
                        nk_array *array, PyTypeObject **class, PyObject **missing)
{
    NK_TRY(nk_buffer_new(ctx, array->length, &array->nulls));
    memset(array->nulls->data, 0, (size_t)array->length);
    for (int64_t row = 0; row < array->length; row++) {
        NK_TRY(nk_ctx_check_row(ctx, row));
        PyObject *object = object_at(objects, row);
        if (Py_IS_TYPE(object, *class))
            continue;
        const bool is_missing = object == Py_None || object == na || is_nan(object);
        array->nulls->data[row] = is_missing;
        array->null_count += is_missing;
        if (is_missing) {
            if (*missing && *missing != object && !any_missing && !(is_nan(*missing) && is_nan(object)))
                return mixed(ctx);
            *missing = object;
        } else {
            if (*class)
                return mixed(ctx);
            *class = Py_TYPE(object);
        }
    }
    return NK_OK;
}

static const char *bytes_of(PyObject *object, Py_ssize_t *length)
{
    if (PyUnicode_CheckExact(object))
        return PyUnicode_AsUTF8AndSize(object, length);
    if (!PyBytes_CheckExact(object))
        return NULL;
    *length = PyBytes_GET_SIZE(object);
    return PyBytes_AS_STRING(object);
}

static nk_status read_bytes(nk_ctx *ctx, const Py_buffer *objects, nk_array *array)
{
    array->layout = NK_LAYOUT_OFFSETS64;
    NK_TRY(nk_buffer_new(ctx, (array->length + 1) * (int64_t)sizeof(int64_t), &array->values));
    int64_t *offsets = (int64_t *)array->values->data;
    offsets[0] = 0;
    for (int64_t row = 0; row < array->length; row++) {
        NK_TRY(nk_ctx_check_row(ctx, row));
        Py_ssize_t length = 0;
        if (!array->nulls->data[row] &&
            (!bytes_of(object_at(objects, row), &length) || length > NK_STRING_MAX_LENGTH))
            return mixed(ctx); /* a lone surrogate has no UTF-8 */
        offsets[row + 1] = offsets[row] + length;
    }
    NK_TRY(nk_buffer_new(ctx, offsets[array->length], &array->bytes));
    for (int64_t row = 0; row < array->length; row++) {
        NK_TRY(nk_ctx_check_row(ctx, row));
        Py_ssize_t length;
        if (offsets[row + 1] > offsets[row]) {
            const char *data = bytes_of(object_at(objects, row), &length);
            if (!data || length != offsets[row + 1] - offsets[row])
                return mixed(ctx);
            memcpy(array->bytes->data + offsets[row], data, (size_t)length);
        }
    }
    return NK_OK;
}

/* False for what a fixed-point number cannot hold: NaN, infinity, negative zero, or too many digits. */
static bool parse_decimal(const char *text, nk_int128 *out, int *digits, long *scale)
{
    const bool negative = *text == '-';
    nk_int128 value = 0;
    bool in_fraction = false;
    *digits = 0;
    *scale = 0;
    for (text += negative; *text && *text != 'E' && *text != 'e'; text++) {
        if (*text == '.') {
            in_fraction = true;
            continue;
        }
        *digits += value != 0 || *text != '0';
        if (*text < '0' || *text > '9' || *digits > NK_MAX_DECIMAL_PRECISION)
            return false;
        value = value * 10 + (*text - '0');
        *scale += in_fraction;
    }
    if (*text)
        *scale -= strtol(text + 1, NULL, 10);
    *out = negative ? -value : value;
    return !(negative && value == 0) && *scale >= 0 && *scale <= NK_MAX_DECIMAL_PRECISION;
}

static nk_status read_decimals(nk_ctx *ctx, const Py_buffer *objects, nk_array *array)
{
    nk_int128 *values = (nk_int128 *)array->values->data;
    int precision = 1;
    long common_scale = -1;
    for (int64_t row = 0; row < array->length; row++) {
        NK_TRY(nk_ctx_check_row(ctx, row));
        values[row] = 0;
        if (array->nulls->data[row])
            continue;
        NK_PY_AUTO *text = PyObject_Str(object_at(objects, row));
        const char *characters = text ? PyUnicode_AsUTF8(text) : NULL;
        if (!characters)
            return NK_PY_RAISED;
        int digits;
        long scale;
        if (!parse_decimal(characters, &values[row], &digits, &scale) ||
            (common_scale >= 0 && scale != common_scale))
            return mixed(ctx);
        common_scale = scale;
        precision = NK_MAX(precision, digits);
    }
    array->type = nk_type_decimal(NK_MAX(precision, (int)common_scale), (int)common_scale);
    return NK_OK;
}

static int32_t days_of(PyObject *date)
{
    return (int32_t)nk_days_from_civil((nk_civil_date){.year = PyDateTime_GET_YEAR(date),
                                                       .month = PyDateTime_GET_MONTH(date),
                                                       .day = PyDateTime_GET_DAY(date)});
}

/* Readers give equal dates the same object, so each is worked out once, for as long as it keeps its slot. */
static nk_status read_dates(nk_ctx *ctx, const Py_buffer *objects, int32_t *days)
{
    const PyObject *seen[RECENT_OBJECTS] = {0};
    int32_t seen_days[RECENT_OBJECTS];
    const Py_buffer view = *objects;
    for (int64_t row = 0, rows = view.shape[0]; row < rows; row++) {
        NK_TRY(nk_ctx_check_row(ctx, row));
        PyObject *object = object_at(&view, row);
        const size_t slot = (uintptr_t)object / sizeof(PyDateTime_Date) % RECENT_OBJECTS;
        if (seen[slot] != object) {
            seen[slot] = object;
            seen_days[slot] = PyDate_CheckExact(object) ? days_of(object) : 0;
        }
        days[row] = seen_days[slot];
    }
    return NK_OK;
}

static nk_status read_fixed(nk_ctx *ctx, const Py_buffer *objects, nk_array *array)
{
    array->stride = nk_type_width(array->type);
    NK_TRY(nk_buffer_new(ctx, array->length * array->stride, &array->values));
    if (array->type.id == NK_DECIMAL)
        return read_decimals(ctx, objects, array);
    if (array->type.id == NK_DATE)
        return read_dates(ctx, objects, (int32_t *)array->values->data);
    for (int64_t row = 0; array->type.id == NK_BOOL && row < array->length; row++)
        array->values->data[row] = object_at(objects, row) == Py_True;
    return NK_OK;
}

nk_status nk_py_objects_read(nk_ctx *ctx, const Py_buffer *objects, PyObject *na, bool text, nk_array **out,
                             PyObject **missing)
{
    NK_AUTO(nk_array) *array = NULL;
    PyTypeObject *class = text ? &PyUnicode_Type : NULL;
    NK_TRY(nk_array_new(ctx, nk_type_of(NK_STRING), objects->shape[0], &array));
    NK_TRY(survey(ctx, objects, na, text, array, &class, missing));
    if (class == &PyBytes_Type)
        array->type = nk_type_of(NK_BINARY);
    else if (class == &PyBool_Type)
        array->type = nk_type_of(NK_BOOL);
    else if (class == PyDateTimeAPI->DateType)
        array->type = nk_type_of(NK_DATE);
    else if (class == (PyTypeObject *)decimal_class)
        array->type = nk_type_of(NK_DECIMAL);
    else if (class != &PyUnicode_Type)
        return mixed(ctx);
    NK_TRY(nk_type_is_bytes(array->type) ? read_bytes(ctx, objects, array) : read_fixed(ctx, objects, array));
    if (array->null_count > 0)
        array->null_layout = NK_NULLS_MASK;
    else
        nk_buffer_unref(NK_MOVE(array->nulls));
    *out = NK_MOVE(array);
    return NK_OK;
}

static PyObject *new_date(int32_t days)
{
    const nk_civil_date date = nk_civil_from_days(days);
    return PyDate_FromDate((int)date.year, date.month, date.day);
}

static PyObject *new_decimal(nk_int128 value, int scale)
{
    char text[64];
    char *const exponent = text + 48;
    (void)snprintf(exponent, 16, "E%d", -scale);
    char *start = exponent;
    unsigned __int128 rest = value < 0 ? -(unsigned __int128)value : (unsigned __int128)value;
    do {
        *--start = (char)('0' + (int)(rest % 10));
        rest /= 10;
    } while (rest);
    if (value < 0)
        *--start = '-';
    NK_PY_AUTO *string = PyUnicode_FromString(start);
    return string ? PyObject_CallOneArg(decimal_class, string) : NULL;
}

static PyObject *new_object(const nk_array *array, int64_t row)
{
    const void *values = array->values->data;
    if (nk_type_is_bytes(array->type)) {
        const int64_t *offsets = (const int64_t *)values + row;
        const Py_ssize_t length = offsets[1] - offsets[0];
        const char *data = length ? (const char *)array->bytes->data + offsets[0] : "";
        if (array->type.id == NK_CARRIED && nk_is_list_of_strings(array->type))
            return nk_py_list_new(array->type, data, length);
        return array->type.id == NK_STRING ? PyUnicode_DecodeUTF8(data, length, NULL)
                                           : PyBytes_FromStringAndSize(data, length);
    }
    switch (array->type.id) {
    case NK_BOOL:
        return PyBool_FromLong(((const uint8_t *)values)[row]);
    case NK_INT64:
        return PyLong_FromLongLong(((const int64_t *)values)[row]);
    case NK_FLOAT64:
        return PyFloat_FromDouble(((const double *)values)[row]);
    case NK_DATE:
        return new_date(((const int32_t *)values)[row]);
    case NK_DECIMAL:
        return new_decimal(((const nk_int128 *)values)[row], array->type.scale);
    default:
        PyErr_SetString(PyExc_TypeError, "an object column cannot hold values of this type");
        return NULL;
    }
}

/* Dates and Decimals repeat, and are slow to make: an earlier row with the same value lends its object. */
typedef struct {
    nk_int128 value;
    PyObject *object; /* borrowed from its row */
} recent_object;

static PyObject *shared_object(const nk_array *array, int64_t row, recent_object *recent)
{
    const void *values = array->values->data;
    const nk_int128 value =
        array->type.id == NK_DATE ? ((const int32_t *)values)[row] : ((const nk_int128 *)values)[row];
    recent_object *slot = &recent[(uint32_t)value % RECENT_OBJECTS];
    if (slot->object && slot->value == value)
        return Py_NewRef(slot->object);
    *slot = (recent_object){value, new_object(array, row)};
    return slot->object;
}

/* `recent` may be NULL. */
static int write_objects(const nk_array *array, PyObject **objects, PyObject *missing, recent_object *recent)
{
    const uint8_t *mask = array->null_count > 0 ? array->nulls->data : NULL;
    for (int64_t row = 0; row < array->length; row++) {
        PyObject *object;
        if (mask && mask[row])
            object = Py_NewRef(missing);
        else
            object = recent ? shared_object(array, row, recent) : new_object(array, row);
        if (!object)
            return -1;
        Py_XSETREF(objects[row], object);
        if (nk_py_is_interrupted_at(row))
            return -1;
    }
    return 0;
}

int nk_py_objects_write(const nk_array *array, PyObject **objects, PyObject *missing)
{
    const bool repeats = array->length > 64 && (array->type.id == NK_DATE || array->type.id == NK_DECIMAL);
    recent_object *recent = repeats ? PyMem_Calloc(RECENT_OBJECTS, sizeof *recent) : NULL;
    /* New lists are no garbage, and the collector would go through them again and again. */
    const bool collects = PyGC_Disable();
    const int result = write_objects(array, objects, missing, recent);
    if (collects)
        PyGC_Enable();
    PyMem_Free(recent);
    return result;
}
