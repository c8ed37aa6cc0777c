/* Python references that are dropped when they leave their scope. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdbool.h>

static inline void nk_py_cleanup(PyObject **object)
{
    Py_XDECREF(*object);
}

static inline PyObject *nk_py_move(PyObject **object)
{
    PyObject *moved = *object;
    *object = NULL;
    return moved;
}

#define NK_PY_AUTO __attribute__((cleanup(nk_py_cleanup))) PyObject
#define NK_PY_MOVE(object) nk_py_move(&(object))

/* The first fields of a class's PyTypeObject. */
#define NK_PY_CLASS(name, object) \
    .ob_base = PyVarObject_HEAD_INIT(NULL, 0).tp_name = "nock._native." name, .tp_basicsize = sizeof(object)

/* False, with an exception, if there is no memory for the name. */
static inline bool nk_py_intern(PyObject **name, const char *text)
{
    *name = PyUnicode_InternFromString(text);
    return *name != NULL;
}

/* For every row of a loop over objects: whether a signal handler has raised. */
static inline bool nk_py_is_interrupted_at(int64_t row)
{
    return row % 4096 == 0 && PyErr_CheckSignals() < 0;
}
