/* `Function`: a user's C function or Python callable, as the engine calls it.
 *
 * Queries run without the GIL, so any thread may take it to call Python. Nothing that holds the GIL waits for
 * an engine thread. */
#include "function.h"

#include <pthread.h>
#include <unistd.h>

#include "capsule.h"
#include "ranks.h"

/* A thread that asks for the GIL while the interpreter ends is killed or hangs, and its query would then wait
 * for ever. So calls are counted, and at exit they are stopped first. */
static atomic_int calls_running;
static atomic_bool stopped;

bool nk_py_enter(PyGILState_STATE *gil)
{
    atomic_fetch_add(&calls_running, 1);
    if (atomic_load(&stopped)) {
        atomic_fetch_sub(&calls_running, 1);
        return false;
    }
    *gil = PyGILState_Ensure();
    nk_py_work_alone(1); /* other ranks may make this call on another thread, or not at all */
    return true;
}

void nk_py_leave(PyGILState_STATE gil)
{
    nk_py_work_alone(-1);
    PyGILState_Release(gil);
    atomic_fetch_sub(&calls_running, 1);
}

static void forget_calls_in_child(void)
{
    atomic_store(&calls_running, 0);
}

static PyObject *stop_functions(PyObject *module, PyObject *unused)
{
    atomic_store(&stopped, true);
    while (atomic_load(&calls_running) > 0) {
        PyThreadState *thread = PyEval_SaveThread();
        usleep(1000);
        PyEval_RestoreThread(thread);
        if (PyErr_CheckSignals() < 0)
            return NULL;
    }
    Py_RETURN_NONE;
}

static void release_object(void *object)
{
    PyGILState_STATE gil;
    if (nk_py_enter(&gil)) {
        Py_DECREF((PyObject *)object);
        nk_py_leave(gil);
    }
}

static PyObject *wrap_arguments(struct ArrowArray *arguments)
{
    NK_PY_AUTO *capsules = PyList_New(0);
    for (int i = 0; capsules && i < NK_MAX_USER_ARGUMENTS && arguments[i].release; i++) {
        NK_PY_AUTO *capsule = nk_py_array_capsule();
        if (!capsule || PyList_Append(capsules, capsule) < 0)
            return NULL;
        *(struct ArrowArray *)PyCapsule_GetPointer(capsule, NK_PY_ARRAY) = arguments[i];
        arguments[i].release = NULL;
    }
    return NK_PY_MOVE(capsules);
}

nk_status nk_py_callback_failure(nk_ctx *ctx, PyObject *answer)
{
    int ticket, is_interruption;
    if (!answer || !PyArg_Parse(answer, "(ip)", &ticket, &is_interruption)) {
        const nk_status status = PyErr_ExceptionMatches(PyExc_MemoryError) ? NK_NO_MEMORY : NK_CANCELLED;
        PyErr_Clear();
        return NK_FAIL(ctx, status, "Python could not be called");
    }
    const nk_status status =
        NK_FAIL(ctx, is_interruption ? NK_CANCELLED : NK_VALUE, "it raised an exception");
    /* In a joint step the error reaches every rank, so it says which has the exception. */
    const bool is_joint = ctx->settings.cluster && nk_cluster_is_busy(ctx->settings.cluster);
    ctx->error.system_errno = -(ticket + (is_joint ? (nk_rank(ctx) + 1) * NK_PY_TICKETS : 0));
    return status;
}

static nk_status read_answer(nk_ctx *ctx, PyObject *answer, struct ArrowArray *out)
{
    if (!answer || !PyCapsule_IsValid(answer, NK_PY_ARRAY))
        return nk_py_callback_failure(ctx, answer);
    struct ArrowArray *array = PyCapsule_GetPointer(answer, NK_PY_ARRAY);
    *out = *array;
    array->release = NULL;
    return NK_OK;
}

static nk_status call_python(nk_ctx *ctx, PyObject *callable, int64_t count, const int64_t *offsets,
                             struct ArrowArray *arguments, struct ArrowArray *out)
{
    NK_PY_AUTO *capsules = wrap_arguments(arguments);
    const Py_ssize_t size = (Py_ssize_t)((count + 1) * sizeof *offsets);
    NK_PY_AUTO *answer = capsules ? PyObject_CallFunction(callable, "Oy#", capsules, offsets, size) : NULL;
    return read_answer(ctx, answer, out);
}

static nk_status compute(nk_ctx *ctx, void *data, int64_t count, const int64_t *offsets,
                         struct ArrowArray *arguments, struct ArrowArray *out)
{
    PyGILState_STATE gil;
    if (!nk_py_enter(&gil))
        return NK_FAIL(ctx, NK_CANCELLED, "the interpreter is shutting down");
    const nk_status status = call_python(ctx, data, count, offsets, arguments, out);
    nk_py_leave(gil);
    return status;
}

static int read_address(PyObject *number, void *out)
{
    *(void **)out = PyLong_AsVoidPtr(number);
    return !PyErr_Occurred();
}

static nk_status read_model(PyObject *args, nk_user_function *model)
{
    PyObject *given_types, *addresses;
    nk_py_type *result;
    int is_aggregate, never_null;
    long long state_size = 0;
    NK_PY_AUTO *types = NULL;
    if (!PyArg_ParseTuple(args, "sOO!ppOO:Function", &model->name, &given_types, &nk_py_type_class, &result,
                          &is_aggregate, &never_null, &model->data, &addresses))
        return NK_PY_RAISED;
    NK_TRY(nk_py_tuple(given_types, &nk_py_type_class, &types));
    if (addresses == Py_None)
        model->compute = compute;
    else if (!PyArg_Parse(addresses, "(O&O&O&L)", read_address, &model->plain, read_address, &model->merge,
                          read_address, &model->finish, &state_size))
        return NK_PY_RAISED;
    model->argument_count = (int)PyTuple_GET_SIZE(types);
    for (int i = 0; i < NK_MIN(model->argument_count, NK_MAX_USER_ARGUMENTS); i++)
        model->arguments[i] = ((nk_py_type *)PyTuple_GET_ITEM(types, i))->type;
    model->result = result->type;
    model->is_aggregate = is_aggregate;
    model->gives_no_null = never_null;
    model->state_size = state_size;
    return NK_OK;
}

static PyObject *function_new(PyTypeObject *class, PyObject *args, PyObject *keywords)
{
    nk_user_function model = {.release = release_object};
    if (read_model(args, &model) != NK_OK)
        return NULL;
    NK_PY_AUTO *self = class->tp_alloc(class, 0);
    if (!self)
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    Py_INCREF((PyObject *)model.data);
    if (nk_user_function_new(ctx, &model, &((nk_py_function *)self)->function) != NK_OK)
        return nk_py_plan_error(ctx);
    return NK_PY_MOVE(self);
}

static void function_free(PyObject *self)
{
    nk_user_function_unref(((nk_py_function *)self)->function);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *function_call(PyObject *self, PyObject *given)
{
    const nk_user_function *function = ((nk_py_function *)self)->function;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    NK_PY_AUTO *tuple = NULL;
    nk_expr **arguments, *call;
    if (nk_py_tuple(given, &nk_py_expr_class, &tuple) != NK_OK ||
        nk_py_unwrap_exprs(ctx, tuple, &arguments) != NK_OK)
        return nk_py_plan_error(ctx);
    if (PyTuple_GET_SIZE(tuple) != function->argument_count)
        return PyErr_Format(PyExc_TypeError, "%s takes %d arguments", function->name,
                            function->argument_count);
    if (nk_user_call(ctx, function, arguments, 0, &call) != NK_OK)
        return nk_py_plan_error(ctx);
    return nk_py_expr_wrap(call);
}

static PyMethodDef methods[] = {
    {"call", function_call, METH_O},
    {0},
};

PyTypeObject nk_py_function_class = {
    NK_PY_CLASS("Function", nk_py_function),
    .tp_new = function_new,
    .tp_dealloc = function_free,
    .tp_methods = methods,
};

static PyMethodDef functions[] = {
    {"stop_functions", stop_functions, METH_NOARGS},
    {0},
};

int nk_py_add_functions(PyObject *module)
{
    pthread_atfork(NULL, NULL, forget_calls_in_child);
    return PyModule_AddType(module, &nk_py_function_class) < 0 ? -1
                                                               : PyModule_AddFunctions(module, functions);
}
