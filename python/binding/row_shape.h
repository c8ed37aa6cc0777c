/* How the fields of Python rows lie in Arrow's layout: a `nock.beam._forms.Shape`, as C reads it. */
#pragma once

#include "engine.h"

/* The values of `Kind` in `nock.beam._forms`. Text, bytes and lists have offsets of 64 bits, maps of 32. */
typedef enum {
    NK_FIELD_BOOL,
    NK_FIELD_INTEGER,
    NK_FIELD_FLOAT,
    NK_FIELD_TEXT,
    NK_FIELD_BYTES,
    NK_FIELD_DATE,
    NK_FIELD_DATETIME,
    NK_FIELD_DECIMAL,
    NK_FIELD_LIST,
    NK_FIELD_MAP,
    NK_FIELD_ROW,
} nk_field_kind;

/* Its objects are borrowed from the tuple. */
typedef struct nk_row_shape {
    nk_field_kind kind;
    PyObject *name;     /* within its parent */
    PyObject *path;     /* from the top, for errors */
    PyObject *declared; /* the type's name, for errors */
    int nullable;
    int nan_is_none;
    int width; /* in bytes, of a flat value or an offset */
    int precision, scale;
    PyObject *inward, *outward; /* None, or what turns a value into one of this kind, and back */
    PyObject *class;            /* of a row or a decimal */
    int child_count;
    struct nk_row_shape *children;
} nk_row_shape;

/* The children are in scratch memory. */
NK_CHECKED nk_status nk_py_shape_read(nk_ctx *ctx, PyObject *tuple, nk_row_shape *out);

int nk_py_add_rows_in(PyObject *module);
int nk_py_add_rows_out(PyObject *module);
