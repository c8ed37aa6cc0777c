/* The binding's pool, its exceptions, and the unpacking of arguments. */
#include "engine.h"

#include <unistd.h>

static PyObject *plan_error;
static PyObject *engine_error;
static nk_pool *data_pool;
static nk_settings default_settings;

static const char *const STATUS_NAMES[] = {
    [NK_OK] = "ok",
    [NK_NO_MEMORY] = "no_memory",
    [NK_INVALID] = "invalid",
    [NK_TYPE] = "type",
    [NK_VALUE] = "value",
    [NK_OVERFLOW] = "overflow",
    [NK_ZERO_DIVISION] = "zero_division",
    [NK_IO] = "io",
    [NK_CORRUPT] = "corrupt",
    [NK_UNSUPPORTED] = "unsupported",
    [NK_CANCELLED] = "cancelled",
};

nk_pool *nk_py_data_pool(void)
{
    return data_pool;
}

nk_settings nk_py_default_settings(void)
{
    return default_settings;
}

bool nk_py_hear_signals(void *unused)
{
    if (gettid() != getpid()) /* Python runs them on no other thread */
        return false;
    const PyGILState_STATE gil = PyGILState_Ensure();
    const bool raised = PyErr_Occurred() || PyErr_CheckSignals() < 0;
    PyGILState_Release(gil);
    return raised;
}

/* A message may quote a damaged file, or be cut in the middle of a character. */
static PyObject *message_of(const nk_ctx *ctx)
{
    return PyUnicode_DecodeUTF8(ctx->error.message, (Py_ssize_t)strlen(ctx->error.message), "replace");
}

PyObject *nk_py_plan_error(const nk_ctx *ctx)
{
    if (PyErr_Occurred())
        return NULL;
    NK_PY_AUTO *message = message_of(ctx);
    if (message)
        PyErr_SetObject(ctx->error.status == NK_NO_MEMORY ? PyExc_MemoryError : plan_error, message);
    return NULL;
}

PyObject *nk_py_engine_error(const nk_ctx *ctx)
{
    if (PyErr_Occurred())
        return NULL;
    const nk_error *error = &ctx->error;
    NK_PY_AUTO *args = Py_BuildValue("(sNii)", STATUS_NAMES[error->status], message_of(ctx), error->tag,
                                     error->system_errno);
    if (args)
        PyErr_SetObject(engine_error, args);
    return NULL;
}

nk_status nk_py_expect(PyObject *object, PyTypeObject *class)
{
    if (Py_IS_TYPE(object, class))
        return NK_OK;
    PyErr_Format(PyExc_TypeError, "expected a %s, not a %s", class->tp_name, Py_TYPE(object)->tp_name);
    return NK_PY_RAISED;
}

nk_status nk_py_tuple(PyObject *sequence, PyTypeObject *class, PyObject **out)
{
    NK_PY_AUTO *tuple = PySequence_Tuple(sequence);
    if (!tuple)
        return NK_PY_RAISED;
    if (PyTuple_GET_SIZE(tuple) > INT_MAX / 4) {
        PyErr_SetString(plan_error, "there are too many operands");
        return NK_PY_RAISED;
    }
    for (Py_ssize_t i = 0; class && i < PyTuple_GET_SIZE(tuple); i++)
        NK_TRY(nk_py_expect(PyTuple_GET_ITEM(tuple, i), class));
    *out = NK_PY_MOVE(tuple);
    return NK_OK;
}

nk_status nk_py_unwrap_exprs(nk_ctx *ctx, PyObject *tuple, nk_expr ***out)
{
    NK_SCRATCH(ctx, *out, PyTuple_GET_SIZE(tuple));
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); i++)
        (*out)[i] = ((nk_py_expr *)PyTuple_GET_ITEM(tuple, i))->expr;
    return NK_OK;
}

nk_status nk_py_unwrap_plans(nk_ctx *ctx, PyObject *tuple, nk_plan ***out)
{
    NK_SCRATCH(ctx, *out, PyTuple_GET_SIZE(tuple));
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); i++)
        (*out)[i] = ((nk_py_plan *)PyTuple_GET_ITEM(tuple, i))->plan;
    return NK_OK;
}

int nk_py_add_errors(PyObject *module)
{
    default_settings = nk_settings_default();
    plan_error = PyErr_NewException("nock._native.PlanError", NULL, NULL);
    engine_error = plan_error ? PyErr_NewException("nock._native.EngineError", NULL, NULL) : NULL;
    if (!engine_error || PyModule_AddObjectRef(module, "PlanError", plan_error) < 0 ||
        PyModule_AddObjectRef(module, "EngineError", engine_error) < 0)
        return -1;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    if (nk_pool_new(ctx, nk_pool_process(), "data", &data_pool) == NK_OK)
        return 0;
    nk_py_plan_error(ctx);
    return -1;
}
