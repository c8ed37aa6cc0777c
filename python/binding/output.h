/* Outputs on both sides of the binding: a local file for Python, and a Python function for the engine. */
#pragma once

#include "engine.h"

#include "fs/output.h"

int nk_py_add_outputs(PyObject *module);

/* An output that borrows `target`: an `Output`, a function that takes bytes, or a tuple of nk_share_options.
 * It is opened and closed with the GIL and appended to without. Closing it raises what the function raised.
 */
NK_CHECKED nk_status nk_py_output_open(nk_ctx *ctx, PyObject *target, nk_output **out);
