#pragma once

#include "engine.h"

int nk_py_add_served(PyObject *module);
