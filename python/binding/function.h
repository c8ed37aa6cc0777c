#pragma once

#include "engine.h"
#include "expr/user_function.h"

typedef struct {
    PyObject_HEAD nk_user_function *function;
} nk_py_function;

extern PyTypeObject nk_py_function_class;

int nk_py_add_functions(PyObject *module);

/* Takes the GIL on any thread, for a call from the engine; false if the interpreter is ending. */
bool nk_py_enter(PyGILState_STATE *gil);
void nk_py_leave(PyGILState_STATE gil);
/* The status for what such a call gave in place of a result: NULL, or for an exception that it caught,
 * (the ticket from `nock._errors.hold`, whether it is an interruption). */
NK_CHECKED nk_status nk_py_callback_failure(nk_ctx *ctx, PyObject *answer);
