/* Lists of messages, as bytes, to arrays. */
#include "messages.h"

#include "format/messages/messages.h"

/* None is an empty word. */
static nk_status read_words(nk_ctx *ctx, PyObject *tuple, nk_csv_words *out)
{
    nk_csv_word *words;
    NK_SCRATCH(ctx, words, PyTuple_GET_SIZE(tuple));
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); i++) {
        PyObject *item = PyTuple_GET_ITEM(tuple, i);
        if (item != Py_None)
            NK_TRY(nk_py_expect(item, &PyBytes_Type));
        words[i] =
            item == Py_None ? (nk_csv_word){""} : (nk_csv_word){PyBytes_AS_STRING(item), Py_SIZE(item)};
    }
    *out = (nk_csv_words){PyTuple_GET_SIZE(tuple), words};
    return NK_OK;
}

static nk_status read_columns(nk_ctx *ctx, PyObject *tuple, nk_message_options *options)
{
    nk_message_column *columns;
    options->column_count = (int)PyTuple_GET_SIZE(tuple);
    NK_SCRATCH(ctx, columns, options->column_count);
    for (int c = 0; c < options->column_count; c++) {
        const char *name;
        nk_py_type *type, *counted;
        int nullable, is_counted;
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(tuple, c), "sO!pO!p:column", &name, &nk_py_type_class, &type,
                              &nullable, &nk_py_type_class, &counted, &is_counted))
            return NK_PY_RAISED;
        columns[c] =
            (nk_message_column){name, type->type, nullable, (nk_time_unit)counted->type.unit, is_counted};
    }
    options->columns = columns;
    return NK_OK;
}

static nk_status note_fault(nk_ctx *ctx, void *faults, int64_t place, const char *why)
{
    NK_PY_AUTO *fault = Py_BuildValue("(LN)", (long long)place,
                                      PyUnicode_DecodeUTF8(why, (Py_ssize_t)strlen(why), "replace"));
    return fault && PyList_Append(faults, fault) == 0 ? NK_OK : NK_PY_RAISED;
}

static PyObject *parse_messages(PyObject *unused, PyObject *args)
{
    PyObject *given, *columns, *null_words;
    nk_message_options options = {.reject = note_fault};
    if (!PyArg_ParseTuple(args, "O!O!cO!:parse_messages", &PyTuple_Type, &given, &PyTuple_Type, &columns,
                          &options.separator, &PyTuple_Type, &null_words))
        return NULL;
    NK_PY_AUTO *faults = PyList_New(0);
    NK_PY_CONTEXT(ctx, nk_py_data_pool());
    NK_AUTO(nk_table) *table = NULL;
    nk_csv_words messages;
    options.state = faults;
    if (!faults || read_words(ctx, given, &messages) != NK_OK ||
        read_columns(ctx, columns, &options) != NK_OK ||
        read_words(ctx, null_words, &options.null_words) != NK_OK ||
        nk_messages_read(ctx, &options, messages.count, messages.words, &table) != NK_OK)
        return nk_py_plan_error(ctx);
    NK_PY_AUTO *arrays = PyList_New(table->column_count);
    for (int c = 0; arrays && c < table->column_count; c++) {
        PyObject *array = (PyObject *)nk_py_array_wrap(table, c, Py_None);
        if (!array)
            return NULL;
        PyList_SET_ITEM(arrays, c, array);
    }
    return arrays ? Py_BuildValue("(LOO)", (long long)table->rows, arrays, faults) : NULL;
}

int nk_py_add_messages(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"parse_messages", parse_messages, METH_VARARGS},
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
