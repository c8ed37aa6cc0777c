/* `Output`, and the engine's way to it or to a Python function. */
#include "output.h"

#include "format/share.h"
#include "query.h"

enum {
    /* The most that is copied into one bytes object. */
    CALL_BYTES = 4 << 20
};

/* Used by one thread at a time. */
typedef struct {
    PyObject_HEAD nk_output *output; /* NULL once closed */
} file_object;

static nk_output *output_in(PyObject *self)
{
    nk_output *output = ((file_object *)self)->output;
    if (!output)
        PyErr_SetString(PyExc_ValueError, "the output is closed");
    return output;
}

static PyObject *file_new(PyTypeObject *class, PyObject *args, PyObject *keywords)
{
    const char *path;
    int append;
    if (!PyArg_ParseTuple(args, "yp:Output", &path, &append))
        return NULL;
    NK_PY_AUTO *self = class->tp_alloc(class, 0);
    if (!self)
        return NULL;
    NK_PY_AUTO_QUERY query = {0};
    nk_py_query_init(&query, nk_py_default_settings());
    query.thread = PyEval_SaveThread();
    const nk_status status = nk_local_output_open(&query.ctx, path, append, &((file_object *)self)->output);
    PyEval_RestoreThread(query.thread);
    return status == NK_OK ? NK_PY_MOVE(self) : nk_py_engine_error(&query.ctx);
}

static PyObject *file_write(PyObject *self, PyObject *data)
{
    nk_output *output = output_in(self);
    Py_buffer bytes;
    if (!output || PyObject_GetBuffer(data, &bytes, PyBUF_SIMPLE) < 0)
        return NULL;
    const Py_ssize_t length = bytes.len;
    NK_PY_AUTO_QUERY query = {0};
    nk_py_query_init(&query, nk_py_default_settings());
    query.thread = PyEval_SaveThread();
    const nk_status status = nk_output_append(&query.ctx, output, bytes.buf, length);
    PyEval_RestoreThread(query.thread);
    PyBuffer_Release(&bytes);
    return status == NK_OK ? PyLong_FromSsize_t(length) : nk_py_engine_error(&query.ctx);
}

static nk_status call_back(nk_ctx *ctx, void *function)
{
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyObject_CallNoArgs(function);
    const nk_status status = result ? NK_OK : NK_PY_RAISED;
    Py_XDECREF(result);
    PyGILState_Release(gil);
    return status;
}

static PyObject *file_commit(PyObject *self, PyObject *args)
{
    PyObject *before_overwriting;
    int in_place;
    nk_output *output = output_in(self);
    if (!output || !PyArg_ParseTuple(args, "Op:commit", &before_overwriting, &in_place))
        return NULL;
    if (in_place)
        nk_local_output_keep_identity(output);
    NK_PY_CONTEXT(ctx, nk_pool_process());
    nk_local_output_on_overwrite(output, call_back, before_overwriting);
    PyThreadState *thread = PyEval_SaveThread();
    const nk_status status = nk_output_commit(ctx, output);
    PyEval_RestoreThread(thread);
    return status == NK_OK ? Py_NewRef(Py_None) : nk_py_engine_error(ctx);
}

static PyObject *file_has_draft(PyObject *self, PyObject *unused)
{
    const nk_output *output = output_in(self);
    return output ? PyBool_FromLong(nk_local_output_draft(output) >= 0) : NULL;
}

static PyObject *file_start_over(PyObject *self, PyObject *unused)
{
    nk_output *output = output_in(self);
    if (!output)
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    return nk_local_output_start_over(ctx, output) == NK_OK ? Py_NewRef(Py_None) : nk_py_engine_error(ctx);
}

static PyObject *file_close(PyObject *self, PyObject *unused)
{
    nk_output *output = NK_MOVE(((file_object *)self)->output);
    PyThreadState *thread = PyEval_SaveThread();
    nk_output_close(output);
    PyEval_RestoreThread(thread);
    Py_RETURN_NONE;
}

static void file_free(PyObject *self)
{
    nk_output_close(((file_object *)self)->output);
    Py_TYPE(self)->tp_free(self);
}

static PyMethodDef methods[] = {
    {"write", file_write, METH_O},
    {"commit", file_commit, METH_VARARGS},
    {"has_draft", file_has_draft, METH_NOARGS},
    {"start_over", file_start_over, METH_NOARGS},
    {"close", file_close, METH_NOARGS},
    {0},
};

static PyTypeObject file_class = {
    NK_PY_CLASS("Output", file_object),
    .tp_new = file_new,
    .tp_dealloc = file_free,
    .tp_methods = methods,
};

int nk_py_add_outputs(PyObject *module)
{
    return PyModule_AddType(module, &file_class);
}

typedef struct {
    nk_output base;
    nk_output *file;
    PyObject *function;
    /* What the function raised, on whichever thread. */
    PyObject *error_type;
    PyObject *error;
    PyObject *traceback;
} target_output;

static nk_status append_to_file(nk_ctx *ctx, nk_output *base, const void *bytes, int64_t length)
{
    return nk_output_append(ctx, ((target_output *)base)->file, bytes, length);
}

static void call_function(target_output *self, const char *bytes, int64_t length)
{
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyObject_CallFunction(self->function, "y#", bytes, (Py_ssize_t)length);
    if (!result)
        PyErr_Fetch(&self->error_type, &self->error, &self->traceback);
    Py_XDECREF(result);
    PyGILState_Release(gil);
}

static nk_status append_to_function(nk_ctx *ctx, nk_output *base, const void *bytes, int64_t length)
{
    target_output *self = (target_output *)base;
    for (int64_t done = 0; done < length && !self->error_type; done += CALL_BYTES) {
        /* A signal handler may have left an exception on this thread. */
        NK_TRY(nk_ctx_check(ctx));
        call_function(self, (const char *)bytes + done, NK_MIN(CALL_BYTES, length - done));
    }
    return self->error_type ? NK_FAIL(ctx, NK_IO, "the file object refused a write") : NK_OK;
}

static void target_close(nk_output *base)
{
    target_output *self = (target_output *)base;
    if (self->error_type)
        PyErr_Restore(self->error_type, self->error, self->traceback);
    nk_free(self);
}

static nk_status open_share(nk_ctx *ctx, PyObject *tuple, nk_output **out)
{
    nk_share_options options = {0};
    PyObject *file;
    int as_if_apart;
    if (!PyArg_ParseTuple(tuple, "yOp:share", &options.path, &file, &as_if_apart))
        return NK_PY_RAISED;
    if (file != Py_None) {
        NK_TRY(nk_py_expect(file, &file_class));
        options.file = output_in(file);
        if (!options.file)
            return NK_PY_RAISED;
    }
    options.as_if_apart = as_if_apart;
    return nk_share_output_open(ctx, options, out);
}

nk_status nk_py_output_open(nk_ctx *ctx, PyObject *target, nk_output **out)
{
    if (PyTuple_Check(target))
        return open_share(ctx, target, out);
    nk_output *file = NULL;
    if (Py_IS_TYPE(target, &file_class)) {
        file = output_in(target);
        if (!file)
            return NK_PY_RAISED;
    }
    target_output *self;
    NK_NEW(ctx, self, 1);
    *self = (target_output){.base = {.path = file ? file->path : "the file object",
                                     .append = file ? append_to_file : append_to_function,
                                     .close = target_close},
                            .file = file,
                            .function = target};
    *out = &self->base;
    return NK_OK;
}
