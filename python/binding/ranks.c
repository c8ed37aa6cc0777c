/* What `nock._ranks` needs of the job and its cluster. */
#include "ranks.h"

#include <unistd.h>

#include "cluster/collectives.h"
#include "job.h"
#include "mpi/launcher.h"
#include "query.h"

static _Thread_local int alone_depth;
static int64_t least_shared_rows; /* under the GIL */

nk_cluster *nk_py_cluster(void)
{
    nk_cluster *cluster = nk_job_cluster();
    return cluster && !alone_depth && !nk_cluster_is_busy(cluster) && gettid() == getpid() ? cluster : NULL;
}

int64_t nk_py_least_shared_rows(void)
{
    return least_shared_rows;
}

void nk_py_work_alone(int change)
{
    alone_depth += change;
}

static PyObject *is_launched(PyObject *module, PyObject *unused)
{
    nk_launcher launcher;
    return PyBool_FromLong(nk_launcher_find(&launcher));
}

static PyObject *join_ranks(PyObject *module, PyObject *args)
{
    const char *folders[3] = {0};
    if (!PyArg_ParseTuple(args, "y|y:join_ranks", &folders[0], &folders[1]))
        return NULL;
    NK_PY_CONTEXT(ctx, nk_pool_process());
    PyThreadState *thread = PyEval_SaveThread();
    const nk_status status = nk_job_join(ctx, folders);
    PyEval_RestoreThread(thread);
    return status == NK_OK ? Py_NewRef(Py_None) : nk_py_engine_error(ctx);
}

static PyObject *rank(PyObject *module, PyObject *unused)
{
    return PyLong_FromLong(nk_job_link() ? nk_job_link()->rank : 0);
}

static PyObject *rank_count(PyObject *module, PyObject *unused)
{
    return PyLong_FromLong(nk_job_link() ? nk_job_link()->ranks : 1);
}

static PyObject *ranks_are_joined(PyObject *module, PyObject *unused)
{
    return PyBool_FromLong(nk_py_cluster() != NULL);
}

static PyObject *work_alone(PyObject *module, PyObject *begins)
{
    nk_py_work_alone(begins == Py_True ? 1 : -1);
    Py_RETURN_NONE;
}

static PyObject *set_least_shared_rows(PyObject *module, PyObject *rows)
{
    least_shared_rows = PyLong_AsLongLong(rows);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

typedef struct {
    Py_buffer own;
    nk_bytes *all;
} gathering;

static nk_status gather(nk_ctx *ctx, void *state)
{
    gathering *self = state;
    return nk_all_gather_bytes(ctx, self->own.buf, self->own.len, &self->all);
}

static PyObject *all_gather(PyObject *module, PyObject *args)
{
    const char *what;
    gathering self;
    if (!PyArg_ParseTuple(args, "sy*:all_gather", &what, &self.own))
        return NULL;
    nk_settings settings = nk_py_default_settings();
    settings.cluster = nk_py_cluster();
    NK_PY_AUTO_QUERY query = {0};
    nk_py_query_init(&query, settings);
    query.ctx.pool =
        nk_pool_process(); /* these are not rows, and ranks must agree even when memory is short */
    query.thread = PyEval_SaveThread();
    const nk_status status = nk_together(&query.ctx, what, 0, gather, &self);
    PyEval_RestoreThread(query.thread);
    PyBuffer_Release(&self.own);
    if (status != NK_OK || query.raised)
        return nk_py_engine_error(&query.ctx);
    NK_PY_AUTO *list = PyList_New(nk_ranks(&query.ctx));
    for (int i = 0; list && i < nk_ranks(&query.ctx); i++) {
        PyObject *item =
            PyBytes_FromStringAndSize((const char *)self.all[i].next, nk_bytes_left(&self.all[i]));
        if (!item)
            return NULL;
        PyList_SET_ITEM(list, i, item);
    }
    return NK_PY_MOVE(list);
}

static PyObject *gather_count(PyObject *module, PyObject *unused)
{
    return PyLong_FromLongLong(nk_job_totals().gathers);
}

static PyObject *shuffle_totals(PyObject *module, PyObject *unused)
{
    const nk_cluster_totals totals = nk_job_totals();
    return Py_BuildValue("(LL)", (long long)totals.shuffles, (long long)totals.bytes_sent);
}

static PyObject *cause_of_others(PyObject *module, PyObject *unused)
{
    const char *cause = nk_job_cluster() ? nk_cluster_cause(nk_job_cluster()) : NULL;
    return cause ? PyUnicode_DecodeUTF8(cause, (Py_ssize_t)strlen(cause), "replace") : Py_NewRef(Py_None);
}

static PyObject *leave_ranks(PyObject *module, PyObject *args)
{
    const char *cause;
    int is_consequence;
    unsigned int digest;
    if (!PyArg_ParseTuple(args, "ypI:leave_ranks", &cause, &is_consequence, &digest))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const bool shows = nk_job_fail(cause, NK_JOB_CONSEQUENCE + (is_consequence ? 0 : (uint64_t)digest + 1));
    PyEval_RestoreThread(thread);
    return PyBool_FromLong(shows);
}

static PyMethodDef functions[] = {
    {"is_launched", is_launched, METH_NOARGS},
    {"join_ranks", join_ranks, METH_VARARGS},
    {"leave_ranks", leave_ranks, METH_VARARGS},
    {"rank", rank, METH_NOARGS},
    {"rank_count", rank_count, METH_NOARGS},
    {"ranks_are_joined", ranks_are_joined, METH_NOARGS},
    {"work_alone", work_alone, METH_O},
    {"set_least_shared_rows", set_least_shared_rows, METH_O},
    {"all_gather", all_gather, METH_VARARGS},
    {"gather_count", gather_count, METH_NOARGS},
    {"shuffle_totals", shuffle_totals, METH_NOARGS},
    {"cause_of_others", cause_of_others, METH_NOARGS},
    {0},
};

int nk_py_add_ranks(PyObject *module)
{
    if (PyModule_AddIntConstant(module, "TICKETS", NK_PY_TICKETS) < 0)
        return -1;
    return PyModule_AddFunctions(module, functions);
}
