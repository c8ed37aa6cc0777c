/* `write`: runs a plan into the writer of a format. */
#include "writers.h"

#include "open/write.h"
#include "output.h"
#include "query.h"

static const struct {
    const char *name;
    nk_py_writer_new *make;
} FORMATS[] = {
    {"csv", nk_py_csv_writer_new},
    {"ipc", nk_py_ipc_writer_new},
    {"json", nk_py_json_writer_new},
    {"parquet", nk_py_parquet_writer_new},
    {NULL, NULL},
};

static nk_status find_format(nk_ctx *ctx, const char *name, nk_py_writer_new **out)
{
    for (int i = 0; FORMATS[i].name; i++) {
        *out = FORMATS[i].make;
        if (strcmp(FORMATS[i].name, name) == 0)
            return NK_OK;
    }
    return NK_FAIL(ctx, NK_INVALID, "there is no writer of '%s'", name);
}

static nk_status open_compressor(nk_ctx *ctx, PyObject *compression, nk_output *inner, nk_output **out)
{
    const char *codec;
    int level;
    if (!PyArg_Parse(compression, "(si)", &codec, &level))
        return NK_PY_RAISED;
    if (strcmp(codec, "gzip") == 0)
        return nk_gzip_output_open(ctx, inner, level, out);
    if (strcmp(codec, "zstd") == 0)
        return nk_zstd_output_open(ctx, inner, level, out);
    return NK_FAIL(ctx, NK_INVALID, "there is no codec '%s'", codec);
}

static nk_status run(nk_py_query *query, nk_plan *plan, const char *format, PyObject *options,
                     PyObject *target, PyObject *compression)
{
    nk_ctx *ctx = &query->ctx;
    nk_py_writer_new *make = NULL;
    NK_AUTO(nk_output) *output = NULL;
    NK_AUTO(nk_output) *compressor = NULL;
    NK_AUTO(nk_writer) *writer = NULL;
    NK_TRY(find_format(ctx, format, &make));
    if (target != Py_None)
        NK_TRY(nk_py_output_open(ctx, target, &output));
    if (output && compression != Py_None)
        NK_TRY(open_compressor(ctx, compression, output, &compressor));

    /* Polling for signals takes the GIL, which this thread still holds. */
    nk_control *control = NK_MOVE(ctx->control);
    NK_TRY(make(ctx, plan, options, compressor ? compressor : output, &writer));
    ctx->control = control;

    query->thread = PyEval_SaveThread();
    const nk_status status = nk_write_plan(
        ctx, plan, (nk_writing){writer, compressor, output ? output->share : NULL, query->options});
    PyEval_RestoreThread(query->thread);
    return query->raised ? NK_PY_RAISED : status;
}

static PyObject *write_plan(PyObject *module, PyObject *args)
{
    nk_py_plan *plan;
    const char *format;
    PyObject *options, *target, *compression;
    int in_shares = false;
    NK_PY_AUTO_QUERY query = {0};
    if (!PyArg_ParseTuple(args, "O!sOOOO&|p:write", &nk_py_plan_class, &plan, &format, &options, &target,
                          &compression, nk_py_read_settings, &query, &in_shares))
        return NULL;
    query.options.in_shares = in_shares;
    if (run(&query, plan->plan, format, options, target, compression) != NK_OK)
        return nk_py_engine_error(&query.ctx);
    return PyLong_FromLongLong(query.control.bytes_read);
}

static PyMethodDef functions[] = {
    {"write", write_plan, METH_VARARGS},
    {0},
};

int nk_py_add_writers(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
