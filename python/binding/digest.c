/* `digest`: what tells whether a checkpoint is of the same plans and inputs. */
#include "plan/digest.h"

#include "nock.h"
#include "text_source.h"

typedef struct {
    int count;
    nk_plan **plans;
    nk_digest digest;
} digesting;

static nk_status digest_plans(nk_ctx *ctx, void *argument)
{
    digesting *work = argument;
    nk_digest_text(&work->digest, NK_VERSION);
    return nk_digest_plans(ctx, &work->digest, work->count, work->plans);
}

static PyObject *digest(PyObject *module, PyObject *args)
{
    PyObject *given;
    int threads;
    digesting work = {0};
    if (!PyArg_ParseTuple(args, "Oyi:digest", &given, &work.digest.folder_of_copies, &threads))
        return NULL;
    if (!work.digest.folder_of_copies[0])
        work.digest.folder_of_copies = NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    NK_PY_AUTO *plans = NULL;
    if (nk_py_tuple(given, &nk_py_plan_class, &plans) != NK_OK ||
        nk_py_unwrap_plans(ctx, plans, &work.plans) != NK_OK)
        return nk_py_engine_error(ctx);
    work.count = (int)PyTuple_GET_SIZE(plans);
    if (nk_py_without_gil(ctx, threads, digest_plans, &work) != NK_OK)
        return nk_py_engine_error(ctx);
    if (work.digest.is_in_doubt)
        Py_RETURN_NONE;
    return PyBytes_FromStringAndSize((const char *)work.digest.words, sizeof work.digest.words);
}

static PyMethodDef functions[] = {
    {"digest", digest, METH_VARARGS},
    {0},
};

int nk_py_add_digests(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
