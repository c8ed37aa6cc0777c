/* Python's lists: made from packed lists of strings, and taken apart for `explode`. */
#include "list_objects.h"

#include "column/packed_list.h"

PyObject *nk_py_list_new(nk_type type, const char *packed, int64_t length)
{
    const nk_string value = nk_string_view(packed, (uint32_t)length);
    const bool is_tuple = strcmp(nk_type_carried(type)->children->schema->name, "tuple item") == 0;
    nk_packed_list list = nk_packed_list_of(&value);
    NK_PY_AUTO *result = is_tuple ? PyTuple_New(list.count) : PyList_New(list.count);
    for (int64_t k = 0; result && k < list.count; k++) {
        const nk_string text = nk_packed_list_next(&list);
        PyObject *item = list.valid && !list.valid[k]
                             ? Py_NewRef(Py_None)
                             : PyUnicode_DecodeUTF8(nk_string_data(&text), text.length, NULL);
        if (!item)
            return NULL;
        PySequence_Fast_ITEMS(result)[k] = item;
    }
    return NK_PY_MOVE(result);
}

static bool is_sequence(PyObject *object)
{
    return PyList_CheckExact(object) || PyTuple_CheckExact(object);
}

static bool is_scalar(PyObject *object, PyObject *na)
{
    return object == Py_None || object == na || PyUnicode_Check(object) || PyFloat_Check(object) ||
           PyLong_Check(object);
}

static int get_vector(PyObject *array, Py_buffer *view, const char *formats, int flags)
{
    if (PyObject_GetBuffer(array, view, flags | PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) < 0)
        return -1;
    if (view->ndim == 1 && view->itemsize == 8 && strchr(formats, *view->format))
        return 0;
    PyErr_SetString(PyExc_TypeError, "expected one-dimensional arrays of objects, and one of int64");
    return -1;
}

#define AUTO_BUFFER __attribute__((cleanup(PyBuffer_Release))) Py_buffer

static PyObject *count_items(PyObject *unused, PyObject *args)
{
    PyObject *given, *na;
    AUTO_BUFFER view = {0};
    if (!PyArg_ParseTuple(args, "OO:count_items", &given, &na) || get_vector(given, &view, "O", 0) < 0)
        return NULL;
    int64_t count = 0;
    for (int64_t row = 0; row < view.shape[0]; row++) {
        if (nk_py_is_interrupted_at(row))
            return NULL;
        PyObject *object = ((PyObject **)view.buf)[row];
        if (!object || !(is_sequence(object) || is_scalar(object, na)))
            Py_RETURN_NONE;
        count += is_sequence(object) ? NK_MAX(Py_SIZE(object), 1) : 1;
    }
    return PyLong_FromLongLong(count);
}

static PyObject *fill_items(PyObject *unused, PyObject *args)
{
    PyObject *given, *given_items, *given_rows, *filler;
    AUTO_BUFFER view = {0};
    AUTO_BUFFER items = {0};
    AUTO_BUFFER rows = {0};
    if (!PyArg_ParseTuple(args, "OOOO:fill_items", &given, &given_items, &given_rows, &filler) ||
        get_vector(given, &view, "O", 0) < 0 || get_vector(given_items, &items, "O", PyBUF_WRITABLE) < 0 ||
        get_vector(given_rows, &rows, "lq", PyBUF_WRITABLE) < 0)
        return NULL;
    const int64_t room = NK_MIN(items.shape[0], rows.shape[0]);
    int64_t filled = 0, row = 0;
    for (; row < view.shape[0]; row++) {
        if (nk_py_is_interrupted_at(row))
            return NULL;
        PyObject **from = (PyObject **)view.buf + row;
        int64_t count = 1;
        if (*from && is_sequence(*from)) {
            count = NK_MAX(Py_SIZE(*from), 1);
            from = Py_SIZE(*from) ? PySequence_Fast_ITEMS(*from) : &filler;
        }
        if (count > room - filled)
            break;
        for (int64_t k = 0; k < count; k++, filled++) {
            Py_XSETREF(((PyObject **)items.buf)[filled], Py_XNewRef(from[k]));
            ((int64_t *)rows.buf)[filled] = row;
        }
    }
    if (filled != room || row != view.shape[0])
        return PyErr_Format(PyExc_RuntimeError, "a list changed its length while it was exploded");
    Py_RETURN_NONE;
}

int nk_py_add_list_objects(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"count_items", count_items, METH_VARARGS},
        {"fill_items", fill_items, METH_VARARGS},
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
