/* Python's threads take the engine's requests and answer them, so no thread of the engine needs the GIL. */
#include "remote.h"

#include "fs/remote.h"
#include "fs/requests.h"

static const char LOCATOR[] = "remote:";

static nk_status open_file(nk_ctx *ctx, const nk_filesystem *base, const char *path, nk_file **out)
{
    const nk_py_filesystem *self = (const nk_py_filesystem *)base;
    if (strncmp(path, LOCATOR, strlen(LOCATOR)) != 0)
        return self->local->open(ctx, self->local, path, out);
    char *rest;
    const int64_t object = strtoll(path + strlen(LOCATOR), &rest, 10);
    const int64_t size = *rest == ':' ? strtoll(rest + 1, &rest, 10) : -1;
    if (size < 0 || *rest != ':')
        return NK_FAIL(ctx, NK_INVALID, "'%s' is not a locator", path);
    NK_AUTO(nk_file) *file = NULL;
    NK_TRY(nk_remote_file_new(ctx, rest + 1, object, size, &file));
    if (self->downloads) {
        NK_POOL_SCOPE(ctx, nk_py_data_pool());
        NK_TRY(nk_file_download(ctx, &file));
    }
    *out = NK_MOVE(file);
    return NK_OK;
}

nk_py_filesystem nk_py_filesystem_for(int64_t file_count, bool downloads)
{
    return (nk_py_filesystem){{open_file}, nk_local_filesystem_for(file_count), downloads};
}

nk_status nk_py_file_open(nk_ctx *ctx, const char *path, bool downloads, nk_file **out)
{
    const nk_py_filesystem filesystem = nk_py_filesystem_for(1, downloads);
    return open_file(ctx, &filesystem.base, path, out);
}

/* `Request`, whose buffer is the room for the answer. */

typedef struct {
    PyObject_HEAD nk_request *request;
} request_object;

static nk_request *request_in(PyObject *self)
{
    return ((request_object *)self)->request;
}

static PyObject *request_new(PyTypeObject *class, PyObject *args, PyObject *keywords)
{
    PyObject *self = class->tp_alloc(class, 0);
    if (self) {
        PyThreadState *thread = PyEval_SaveThread();
        ((request_object *)self)->request = nk_request_take();
        PyEval_RestoreThread(thread);
    }
    return self;
}

static void request_free(PyObject *self)
{
    nk_request_finish(request_in(self), 0, "a request for remote bytes was left unanswered");
    nk_request_unref(request_in(self));
    Py_TYPE(self)->tp_free(self);
}

static int request_buffer(PyObject *self, Py_buffer *view, int flags)
{
    return PyBuffer_FillInfo(view, self, request_in(self)->bytes, request_in(self)->length, false, flags);
}

static PyObject *request_place(PyObject *self, PyObject *unused)
{
    return Py_BuildValue("(LL)", (long long)request_in(self)->object, (long long)request_in(self)->offset);
}

static PyObject *request_is_wanted(PyObject *self, PyObject *unused)
{
    return PyBool_FromLong(nk_request_is_wanted(request_in(self)));
}

static PyObject *request_finish(PyObject *self, PyObject *args)
{
    int code = 0;
    const char *message = NULL;
    if (!PyArg_ParseTuple(args, "|iy:finish", &code, &message))
        return NULL;
    nk_request_finish(request_in(self), code, message);
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"place", request_place, METH_NOARGS},
    {"is_wanted", request_is_wanted, METH_NOARGS},
    {"finish", request_finish, METH_VARARGS},
    {0},
};

static PyBufferProcs buffer = {.bf_getbuffer = request_buffer};

static PyTypeObject request_class = {
    NK_PY_CLASS("Request", request_object),
    .tp_new = request_new,
    .tp_dealloc = request_free,
    .tp_as_buffer = &buffer,
    .tp_methods = methods,
};

/* PyGILState_Check would say yes to every thread once there has been a second interpreter. */
static void *release_gil_if_held(void)
{
    const PyThreadState *own = PyGILState_GetThisThreadState();
    return own && own == _PyThreadState_UncheckedGet() ? PyEval_SaveThread() : NULL;
}

static void acquire_gil(void *thread)
{
    if (thread)
        PyEval_RestoreThread(thread);
}

int nk_py_add_remote(PyObject *module)
{
    nk_requests_set_host_lock(release_gil_if_held, acquire_gil);
    return PyModule_AddType(module, &request_class);
}
