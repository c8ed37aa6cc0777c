/* What the readers of text formats share: opening the text, and working on it without the GIL. */
#pragma once

#include "engine.h"

#include "fs/text_source.h"

/* Takes over `text`, even on failure. It must not touch Python. */
typedef nk_status (*nk_py_text_work)(nk_ctx *ctx, nk_file *text, void *argument);

/* Opens the text that `request` describes (`TextSource.request()` in nock/_text_source.py) and calls `work`,
 * on the data pool, with the request's threads, and open to Ctrl-C. On failure the error is in `ctx`, for
 * nk_py_engine_error. What `work` made is then the caller's to release, since a signal may follow success.
 * Whatever keeps the file must have the source's `owner` as its own. */
NK_CHECKED nk_status nk_py_with_text(nk_ctx *ctx, PyObject *request, nk_py_text_work work, void *argument);
/* The same for further work on a text that is already open. */
NK_CHECKED nk_status nk_py_without_gil(nk_ctx *ctx, int threads, nk_status (*work)(nk_ctx *, void *),
                                       void *argument);
/* The cluster among which the survey of so many bytes is worth sharing, or NULL. */
nk_cluster *nk_py_cluster_for_text(int64_t bytes);
/* Takes over the reference to `dataset`. */
PyObject *nk_py_text_dataset(nk_dataset *dataset, PyObject *owner);
