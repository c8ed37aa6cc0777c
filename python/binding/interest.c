/* A call is of interest if a frame in it is deferred, or long enough to repay the engine. */
#include "interest.h"

#include "gate.h"

static struct {
    Py_ssize_t min_rows;
    Py_ssize_t min_brisk_rows;
    Py_ssize_t min_light_rows;
    PyObject *frame_type;
} settings;

static struct {
    PyObject *state, *manager, *axes;
} names;

PyObject *nk_py_peek(PyObject *object, PyObject *name)
{
    PyObject *value = PyObject_GenericGetAttr(object, name);
    if (!value)
        PyErr_Clear();
    return value;
}

static bool is_frame(PyObject *object)
{
    return PyObject_TypeCheck(object, (PyTypeObject *)settings.frame_type);
}

static bool is_deferred(PyObject *object)
{
    NK_PY_AUTO *state = nk_py_peek(object, names.state);
    return state && state != Py_None;
}

static bool is_long(PyObject *index, Py_ssize_t min_rows)
{
    Py_ssize_t rows = PyObject_Length(index);
    if (rows < 0)
        PyErr_Clear();
    return rows >= min_rows;
}

static bool is_large(PyObject *frame, Py_ssize_t min_rows)
{
    NK_PY_AUTO *manager = nk_py_peek(frame, names.manager);
    NK_PY_AUTO *axes = manager ? nk_py_peek(manager, names.axes) : NULL;
    if (!axes || !PyList_Check(axes) || PyList_GET_SIZE(axes) == 0)
        return false;
    return is_long(PyList_GET_ITEM(axes, PyList_GET_SIZE(axes) - 1), min_rows);
}

enum {
    DEFERRED_ONLY = -1
}; /* in place of a number of rows */

static bool is_of_interest(PyObject *object, Py_ssize_t min_rows)
{
    return is_frame(object) &&
           (is_deferred(object) || (min_rows != DEFERRED_ONLY && is_large(object, min_rows)));
}

static bool holds_interest(PyObject *container, Py_ssize_t min_rows)
{
    if (PyList_CheckExact(container) || PyTuple_CheckExact(container)) {
        for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(container); i++) {
            NK_PY_AUTO *item = Py_NewRef(PySequence_Fast_GET_ITEM(container, i));
            if (is_of_interest(item, min_rows))
                return true;
        }
    } else if (PyDict_CheckExact(container)) {
        Py_ssize_t cursor = 0;
        PyObject *value = NULL;
        while (PyDict_Next(container, &cursor, NULL, &value)) {
            NK_PY_AUTO *item = Py_NewRef(value);
            if (is_of_interest(item, min_rows))
                return true;
        }
    }
    return false;
}

/* A label, a position or a slice, or a tuple that starts with one: pandas finds those without reading rows.
 * A write to `:` is of a whole column. */
static bool is_direct_key(PyObject *key, bool writes)
{
    while (PyTuple_CheckExact(key) && PyTuple_GET_SIZE(key) > 0)
        key = PyTuple_GET_ITEM(key, 0);
    if (PyUnicode_Check(key) || PyLong_Check(key))
        return true;
    if (PySlice_Check(key))
        return !writes || ((PySliceObject *)key)->start != Py_None || ((PySliceObject *)key)->stop != Py_None;
    return !PySequence_Check(key) && !PyCallable_Check(key);
}

/* One name, or for a subscript a list of them. */
static bool names_columns(PyObject *key, bool is_subscript)
{
    if (is_subscript && PyList_CheckExact(key) && PyList_GET_SIZE(key) > 0)
        key = PyList_GET_ITEM(key, 0);
    return PyUnicode_CheckExact(key);
}

static bool names_strings(PyObject *dtype)
{
    return dtype == (PyObject *)&PyUnicode_Type ||
           (PyUnicode_CheckExact(dtype) && (PyUnicode_CompareWithASCIIString(dtype, "str") == 0 ||
                                            PyUnicode_CompareWithASCIIString(dtype, "string") == 0));
}

/* pandas can view two columns of a matrix, but more only if they are evenly spaced. */
static bool may_be_copied(PyObject *key)
{
    return PyList_CheckExact(key) && PyList_GET_SIZE(key) > 2;
}

bool nk_py_has_work(int flags, PyObject *subject_name, PyObject *const *args, Py_ssize_t positional,
                    Py_ssize_t count)
{
    if (flags & NK_GATE_ALWAYS)
        return true;
    Py_ssize_t min_rows = (flags & NK_GATE_LIGHT)   ? settings.min_light_rows
                          : (flags & NK_GATE_BRISK) ? settings.min_brisk_rows
                                                    : settings.min_rows;
    if ((flags & NK_GATE_CASTS) && positional >= 2 && names_strings(args[1]))
        min_rows = settings.min_rows;
    if ((flags & NK_GATE_VIEWS) && min_rows > 0 && positional >= 2 &&
        names_columns(args[1], flags & NK_GATE_KEYED))
        min_rows =
            (flags & NK_GATE_KEYED) && may_be_copied(args[1]) ? settings.min_brisk_rows : DEFERRED_ONLY;
    if ((flags & NK_GATE_DEFERRED_ONLY) ||
        ((flags & NK_GATE_KEYED) && positional >= 2 && is_direct_key(args[1], positional > 2)))
        min_rows = DEFERRED_ONLY;
    if (flags & NK_GATE_INDEX)
        return positional > 0 && is_long(args[0], min_rows);
    if (subject_name && positional > 0) {
        if ((flags & NK_GATE_STAND_IN) && is_deferred(args[0]))
            return true;
        NK_PY_AUTO *subject = nk_py_peek(args[0], subject_name);
        if (subject && is_of_interest(subject, min_rows))
            return true;
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        if (is_of_interest(args[i], min_rows))
            return true;
        if ((flags & NK_GATE_CONTAINERS) && holds_interest(args[i], min_rows))
            return true;
    }
    return false;
}

void nk_py_set_frame_type(PyObject *type)
{
    Py_XSETREF(settings.frame_type, Py_NewRef(type));
}

static PyObject *set_min_rows(PyObject *Py_UNUSED(module), PyObject *args)
{
    if (!PyArg_ParseTuple(args, "nnn:set_min_rows", &settings.min_rows, &settings.min_brisk_rows,
                          &settings.min_light_rows))
        return NULL;
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"set_min_rows", set_min_rows, METH_VARARGS, NULL},
    {0},
};

int nk_py_add_interest(PyObject *module)
{
    const bool named = nk_py_intern(&names.state, "_nock") && nk_py_intern(&names.manager, "_mgr") &&
                       nk_py_intern(&names.axes, "axes");
    return named ? PyModule_AddFunctions(module, functions) : -1;
}
