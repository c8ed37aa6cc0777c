/* The state of one call that runs the engine without the GIL, and can be interrupted by a signal. */
#pragma once

#include "engine.h"

#include "exec/execute.h"

typedef struct {
    nk_ctx ctx;
    nk_control control;
    nk_query_options options;
    PyThreadState *thread; /* set by whoever releases the GIL */
    bool raised;           /* by a signal handler */
    PyObject *bar;         /* of its progress, once that is shown */
    int64_t start;
    int64_t next_drawing;
} nk_py_query;

void nk_py_query_destroy(nk_py_query *query); /* with the GIL */

/* `NK_PY_AUTO_QUERY query = {0};` */
#define NK_PY_AUTO_QUERY __attribute__((cleanup(nk_py_query_destroy))) nk_py_query

void nk_py_query_init(nk_py_query *query, nk_settings settings);
/* An "O&" converter that starts a query from (threads, batch rows, morsel rows, optimise). */
int nk_py_read_settings(PyObject *tuple, void *out);
