/* Python's own reading of Unicode, which `unicode_tables.py` writes out when the extension is built. */
#pragma once

#include "reference.h"

typedef struct {
    const char *name;
    const char *text; /* UTF-8 */
    Py_ssize_t length;
} nk_py_unicode_table;

/* Ends with an entry that has no name. */
extern const nk_py_unicode_table nk_py_unicode_tables[];

int nk_py_add_unicode_tables(PyObject *module);
