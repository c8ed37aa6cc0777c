/* Opening a text source, and working on it without the GIL. */
#include "text_source.h"

#include "fs/memory_file.h"
#include "query.h"
#include "ranks.h"
#include "remote.h"

nk_status nk_py_without_gil(nk_ctx *ctx, int threads, nk_status (*work)(nk_ctx *, void *), void *argument)
{
    NK_PY_AUTO_QUERY query = {0};
    nk_py_query_init(&query, nk_py_default_settings());
    query.ctx.settings.threads = NK_MAX(1, NK_MIN(threads, NK_MAX_THREADS));
    query.thread = PyEval_SaveThread();
    const nk_status status = work(&query.ctx, argument);
    PyEval_RestoreThread(query.thread);
    ctx->error = query.ctx.error;
    return query.raised ? NK_PY_RAISED : status;
}

typedef struct {
    const char *name;
    const char *data; /* NULL if `name` is a path */
    Py_ssize_t size;
    nk_text_source_options options;
    nk_py_text_work work;
    void *argument;
} text_request;

static nk_status open_and_work(nk_ctx *ctx, void *argument)
{
    const text_request *request = argument;
    nk_file *raw, *text;
    NK_TRY(request->data ? nk_memory_file_new(ctx, request->name, request->data, request->size, &raw)
                         : nk_py_file_open(ctx, request->name, true, &raw));
    NK_TRY(nk_text_source_open(ctx, raw, request->options, &text));
    return request->work(ctx, text, request->argument);
}

nk_status nk_py_with_text(nk_ctx *ctx, PyObject *tuple, nk_py_text_work work, void *argument)
{
    text_request request = {.work = work, .argument = argument};
    const char *compression;
    int threads;
    if (!PyArg_ParseTuple(tuple, "yz#szi:request", &request.name, &request.data, &request.size, &compression,
                          &request.options.encoding, &threads))
        return NK_PY_RAISED;
    if (strcmp(compression, "gzip") == 0)
        request.options.compression = NK_TEXT_GZIP;
    else if (strcmp(compression, "zstd") == 0)
        request.options.compression = NK_TEXT_ZSTD;
    return nk_py_without_gil(ctx, threads, open_and_work, &request);
}

nk_cluster *nk_py_cluster_for_text(int64_t bytes)
{
    enum {
        USUAL_ROW_BYTES = 64
    };
    return bytes / USUAL_ROW_BYTES >= nk_py_least_shared_rows() ? nk_py_cluster() : NULL;
}

PyObject *nk_py_text_dataset(nk_dataset *dataset, PyObject *owner)
{
    nk_py_dataset *object = PyObject_New(nk_py_dataset, &nk_py_dataset_class);
    if (!object) {
        nk_dataset_unref(dataset);
        return NULL;
    }
    object->dataset = dataset;
    object->owner = Py_NewRef(owner);
    return (PyObject *)object;
}
