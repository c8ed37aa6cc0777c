/* The cluster that this process's queries run on, if it is one of several ranks. */
#pragma once

#include "engine.h"

#include "cluster/cluster.h"

enum {
    NK_PY_TICKETS = 1024 /* more than any ticket of an exception that is held */
};

/* NULL unless there are several ranks, this is the main thread, no joint step is under way, and the thread is
 * not working alone. */
nk_cluster *nk_py_cluster(void);
int64_t nk_py_least_shared_rows(void);
/* Between 1 and the matching -1, this thread's queries use no cluster. */
void nk_py_work_alone(int change);

int nk_py_add_ranks(PyObject *module);
