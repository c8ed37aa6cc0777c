/* Plans for other processes: `serialize`, `deserialize`, `cut_stages` and `execute_piece`. */
#pragma once

#include "engine.h"

int nk_py_add_stages(PyObject *module);
