#pragma once

#include "engine.h"
#include "expr/user_function.h"

typedef struct {
    PyObject_HEAD nk_user_function *function;
} nk_py_function;

extern PyTypeObject nk_py_function_class;

int nk_py_add_functions(PyObject *module);
