#pragma once

#include "reference.h"

int nk_py_add_postgres(PyObject *module);
