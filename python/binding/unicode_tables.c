/* `unicode_table`. */
#include "unicode_tables.h"

static PyObject *unicode_table(PyObject *module, PyObject *args)
{
    const char *name;
    if (!PyArg_ParseTuple(args, "s:unicode_table", &name))
        return NULL;
    for (const nk_py_unicode_table *table = nk_py_unicode_tables; table->name; table++) {
        if (strcmp(table->name, name) == 0)
            return PyUnicode_DecodeUTF8(table->text, table->length, NULL);
    }
    return PyErr_Format(PyExc_KeyError, "there is no table named %s", name);
}

int nk_py_add_unicode_tables(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"unicode_table", unicode_table, METH_VARARGS},
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
