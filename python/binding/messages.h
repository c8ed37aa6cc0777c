/* Parsing a stream's messages. */
#pragma once

#include "engine.h"

int nk_py_add_messages(PyObject *module);
