/* For the parts of the binding that make datasets. */
#pragma once

#include "engine.h"

/* Takes over the reference to `dataset`, even on failure, and borrows `owner`. */
PyObject *nk_py_dataset_wrap(nk_dataset *dataset, PyObject *owner);

int nk_py_add_ipc(PyObject *module);
int nk_py_add_opening(PyObject *module);
int nk_py_add_unions(PyObject *module);
int nk_py_add_parquet(PyObject *module);
