/* Remote objects: opening them where a path is expected, and Python's side of the queue of requests. */
#pragma once

#include "engine.h"

#include "fs/filesystem.h"

int nk_py_add_remote(PyObject *module);

/* Opens a local path, which is absolute, or a remote object's locator: "remote:<number>:<size>:<name>". */
typedef struct {
    nk_filesystem base;
    const nk_filesystem *local;
    bool downloads;
} nk_py_filesystem;

/* For so many files at once. One that `downloads` gives a copy of the whole object, in the data pool. */
nk_py_filesystem nk_py_filesystem_for(int64_t file_count, bool downloads);
NK_CHECKED nk_status nk_py_file_open(nk_ctx *ctx, const char *path, bool downloads, nk_file **out);
