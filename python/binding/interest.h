/* Whether a call's arguments hold work for nock, or can go straight to pandas. */
#pragma once

#include "reference.h"

int nk_py_add_interest(PyObject *module);
/* The base class of frames and series. It must be set before anything is asked. */
void nk_py_set_frame_type(PyObject *type);

/* `flags` are a gate's. `subject_name` is the attribute of the first argument that holds the data, or NULL.
 */
bool nk_py_has_work(int flags, PyObject *subject_name, PyObject *const *args, Py_ssize_t positional,
                    Py_ssize_t count);
/* An attribute, found without the class's `__getattr__`; NULL, and no error, if there is none. */
PyObject *nk_py_peek(PyObject *object, PyObject *name);
