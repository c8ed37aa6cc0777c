/* `ascends`, `are_distinct` and `number_densely`, over `kernel/survey.h`. */
#include "survey.h"

#include "engine.h"

#include "kernel/survey.h"

#define AUTO_BUFFER __attribute__((cleanup(PyBuffer_Release)))

static int borrow_integers(PyObject *object, Py_buffer *out)
{
    if (PyObject_GetBuffer(object, out, PyBUF_C_CONTIGUOUS) < 0)
        return -1;
    if (out->itemsize == sizeof(int64_t) && (uintptr_t)out->buf % sizeof(int64_t) == 0)
        return 0;
    PyErr_SetString(PyExc_TypeError, "expected an aligned buffer of 64-bit integers");
    return -1;
}

static PyObject *ascends(PyObject *module, PyObject *object)
{
    AUTO_BUFFER Py_buffer values = {0};
    if (borrow_integers(object, &values) < 0)
        return NULL;
    return PyBool_FromLong(nk_survey_trend(values.buf, values.len / values.itemsize) != NK_UNORDERED);
}

static PyObject *are_distinct(PyObject *module, PyObject *object)
{
    AUTO_BUFFER Py_buffer values = {0};
    if (borrow_integers(object, &values) < 0)
        return NULL;
    NK_PY_INTERRUPTIBLE_CONTEXT(ctx, nk_py_data_pool());
    nk_repeats repeats = NK_TOO_SPARSE;
    if (nk_survey_repeats(ctx, values.buf, values.len / values.itemsize, &repeats) != NK_OK)
        return nk_py_engine_error(ctx);
    return repeats == NK_TOO_SPARSE ? Py_NewRef(Py_None) : PyBool_FromLong(repeats == NK_DISTINCT);
}

static PyObject *number_densely(PyObject *module, PyObject *args)
{
    PyObject *object = NULL;
    int sort = 0;
    AUTO_BUFFER Py_buffer values = {0};
    AUTO_BUFFER Py_buffer codes = {0};
    AUTO_BUFFER Py_buffer distinct = {0};
    if (!PyArg_ParseTuple(args, "Opw*w*", &object, &sort, &codes, &distinct) ||
        borrow_integers(object, &values) < 0)
        return NULL;
    if (distinct.len != values.len || 2 * codes.len != values.len)
        return PyErr_Format(PyExc_ValueError, "the outputs are not as long as the values");
    NK_PY_INTERRUPTIBLE_CONTEXT(ctx, nk_py_data_pool());
    int64_t found = -1;
    if (nk_survey_codes(ctx, values.buf, values.len / values.itemsize, sort, codes.buf, distinct.buf,
                        &found) != NK_OK)
        return nk_py_engine_error(ctx);
    return PyLong_FromLongLong(found);
}

static PyMethodDef functions[] = {
    {"ascends", ascends, METH_O, NULL},
    {"are_distinct", are_distinct, METH_O, NULL},
    {"number_densely", number_densely, METH_VARARGS, NULL},
    {0},
};

int nk_py_add_surveys(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
