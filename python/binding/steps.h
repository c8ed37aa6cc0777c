/* Looking into a plan's nodes. */
#pragma once

#include "engine.h"

int nk_py_add_steps(PyObject *module);
