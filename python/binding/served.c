/* A Python object as the server of a table; `nock._served` has its side. */
#include "served.h"

#include "capsule.h"
#include "cluster/cluster.h"
#include "dataset.h"
#include "function.h"
#include "scan/served.h"

static PyObject *call_ask(PyObject *server, const nk_request *request)
{
    const nk_scan *scan = request->scan;
    NK_PY_AUTO *columns = PyTuple_New(scan->column_count);
    for (int i = 0; columns && i < scan->column_count; i++) {
        PyObject *column = PyLong_FromLong(scan->columns[i]);
        if (!column)
            return NULL;
        PyTuple_SET_ITEM(columns, i, column);
    }
    if (!columns)
        return NULL;
    PyObject *predicate =
        scan->predicate ? nk_py_expr_wrap(nk_expr_ref(scan->predicate)) : Py_NewRef(Py_None);
    return PyObject_CallMethod(server, "ask", "ONLLi", columns, predicate, (long long)request->first_row,
                               (long long)request->end_row, request->any_order);
}

static nk_status ask(nk_ctx *ctx, void *server, const nk_request *request, void **answer)
{
    PyGILState_STATE gil;
    if (!nk_py_enter(&gil))
        return NK_FAIL(ctx, NK_CANCELLED, "the interpreter is shutting down");
    *answer = call_ask(server, request);
    const nk_status status = *answer ? NK_OK : nk_py_callback_failure(ctx, NULL);
    nk_py_leave(gil);
    return status;
}

static nk_status call_next(nk_ctx *ctx, PyObject *answer, struct ArrowArrayStream *out)
{
    NK_PY_AUTO *piece = PyObject_CallMethod(answer, "next", NULL);
    if (piece == Py_None)
        return NK_OK;
    if (!piece || !PyCapsule_IsValid(piece, NK_PY_STREAM))
        return nk_py_callback_failure(ctx, piece);
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(piece, NK_PY_STREAM);
    *out = *stream;
    stream->release = NULL;
    return NK_OK;
}

static nk_status next(nk_ctx *ctx, void *answer, struct ArrowArrayStream *out)
{
    PyGILState_STATE gil;
    if (!nk_py_enter(&gil))
        return NK_FAIL(ctx, NK_CANCELLED, "the interpreter is shutting down");
    const nk_status status = call_next(ctx, answer, out);
    nk_py_leave(gil);
    return status;
}

static nk_status call_confer(nk_ctx *ctx, PyObject *answer, const nk_bytes *heard, nk_bytes *said,
                             int64_t *position)
{
    NK_PY_AUTO *messages = PyTuple_New(heard ? nk_ranks(ctx) : 0);
    for (int rank = 0; messages && rank < PyTuple_GET_SIZE(messages); rank++) {
        PyObject *message =
            PyBytes_FromStringAndSize((const char *)heard[rank].next, nk_bytes_left(&heard[rank]));
        if (!message)
            return nk_py_callback_failure(ctx, NULL);
        PyTuple_SET_ITEM(messages, rank, message);
    }
    NK_PY_AUTO *reply =
        messages ? PyObject_CallMethod(answer, "confer", "iiO", nk_rank(ctx), nk_ranks(ctx), messages) : NULL;
    if (reply && PyLong_Check(reply)) {
        *position = PyLong_AsLongLong(reply);
        return NK_OK;
    }
    if (!reply || !PyBytes_Check(reply))
        return nk_py_callback_failure(ctx, reply);
    const void *copy;
    NK_ASSIGN_MEMORY(copy,
                     nk_arena_copy(ctx, &ctx->scratch, PyBytes_AS_STRING(reply), PyBytes_GET_SIZE(reply)));
    *said = nk_bytes_of(copy, PyBytes_GET_SIZE(reply));
    return NK_OK;
}

static nk_status confer(nk_ctx *ctx, void *answer, const nk_bytes *heard, nk_bytes *said, int64_t *position)
{
    PyGILState_STATE gil;
    if (!nk_py_enter(&gil))
        return NK_FAIL(ctx, NK_CANCELLED, "the interpreter is shutting down");
    const nk_status status = call_confer(ctx, answer, heard, said, position);
    nk_py_leave(gil);
    return status;
}

static void finish(void *answer)
{
    PyGILState_STATE gil;
    if (!nk_py_enter(&gil))
        return;
    PyObject *type, *value, *traceback; /* of a signal handler */
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *result = PyObject_CallMethod(answer, "close", NULL);
    if (!result)
        PyErr_WriteUnraisable(answer);
    Py_XDECREF(result);
    Py_DECREF((PyObject *)answer);
    PyErr_Restore(type, value, traceback);
    nk_py_leave(gil);
}

static PyObject *served_dataset(PyObject *module, PyObject *args)
{
    PyObject *server, *capsule;
    const char *name;
    long long rows;
    if (!PyArg_ParseTuple(args, "OsOL:served_dataset", &server, &name, &capsule, &rows))
        return NULL;
    const struct ArrowSchema *schema = PyCapsule_GetPointer(capsule, NK_PY_SCHEMA);
    if (!schema)
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    nk_dataset *dataset;
    if (nk_dataset_of_server(ctx, &(nk_server){server, ask, next, finish, confer}, name, schema, rows,
                             &dataset) != NK_OK)
        return nk_py_plan_error(ctx);
    return nk_py_dataset_wrap(dataset, server);
}

static PyMethodDef functions[] = {
    {"served_dataset", served_dataset, METH_VARARGS},
    {0},
};

int nk_py_add_served(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
