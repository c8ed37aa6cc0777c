/* What the parts of the binding share: the Python objects that hold engine values, contexts and errors. */
#pragma once

#include "reference.h"

#include "plan/plan.h"

typedef struct {
    PyObject_HEAD nk_type type;
} nk_py_type;

typedef struct {
    PyObject_HEAD nk_expr *expr;
} nk_py_expr;

/* The engine borrows Python's memory without a reference of its own. That is safe because results share
 * nothing with inputs, and a Plan holds its inputs, its Dataset, and through that each Array's buffers. */
typedef struct {
    PyObject_HEAD nk_table *table;
    int column;
    PyObject *owner;
    Py_buffer values; /* .obj is NULL unless it is borrowed */
    Py_buffer mask;
} nk_py_array;

typedef struct {
    PyObject_HEAD nk_dataset *dataset;
    PyObject *owner;
} nk_py_dataset;

typedef struct {
    PyObject_HEAD nk_plan *plan;
    PyObject *inputs;
    PyObject *dataset; /* NULL unless it is a scan */
    PyObject *columns; /* made on first use */
} nk_py_plan;

extern PyTypeObject nk_py_type_class, nk_py_expr_class, nk_py_array_class, nk_py_dataset_class,
    nk_py_plan_class;

/* Each adds one part to the module; 0, or -1 with an exception. */
int nk_py_add_errors(PyObject *module);
int nk_py_add_types(PyObject *module);
int nk_py_add_exprs(PyObject *module);
int nk_py_add_plans(PyObject *module);
int nk_py_add_arrays(PyObject *module);
int nk_py_add_datasets(PyObject *module);
int nk_py_add_queries(PyObject *module);
int nk_py_add_batches(PyObject *module);
int nk_py_add_sql(PyObject *module);
int nk_py_add_store(PyObject *module);
int nk_py_add_digests(PyObject *module);

/* The pool of all rows, to which the memory limit applies. Plans and footers are charged to its parent. */
nk_pool *nk_py_data_pool(void);
nk_settings nk_py_default_settings(void);

/* `NK_PY_CONTEXT(ctx, pool);` declares `nk_ctx *ctx` for the rest of the scope. */
#define NK_PY_CONTEXT(name, pool)                                   \
    __attribute__((cleanup(nk_ctx_destroy))) nk_ctx name##_storage; \
    nk_ctx *const name = &name##_storage;                           \
    nk_ctx_init(name, pool, nk_py_default_settings(), NULL)

/* The same, for long work that Ctrl-C may end wherever it checks, with or without the GIL. */
#define NK_PY_INTERRUPTIBLE_CONTEXT(name, pool)                      \
    nk_control name##_control = {.interrupted = nk_py_hear_signals}; \
    NK_PY_CONTEXT(name, pool);                                       \
    (name)->control = &name##_control
/* Runs Python's signal handlers, and says whether one has raised. */
bool nk_py_hear_signals(void *unused);

/* A status for a failure that has already set a Python exception. */
#define NK_PY_RAISED NK_INVALID

/* Both raise the context's error and return NULL, unless a Python exception is already set. */
PyObject *nk_py_plan_error(const nk_ctx *ctx);
PyObject *nk_py_engine_error(const nk_ctx *ctx);

/* Sets a TypeError unless `object` is of exactly this class. */
NK_CHECKED nk_status nk_py_expect(PyObject *object, PyTypeObject *class);
/* The items of a sequence, all of that class unless it is NULL, as a new tuple. */
NK_CHECKED nk_status nk_py_tuple(PyObject *sequence, PyTypeObject *class, PyObject **out);
/* The engine's values in a tuple from nk_py_tuple, borrowed, in scratch memory. */
NK_CHECKED nk_status nk_py_unwrap_exprs(nk_ctx *ctx, PyObject *tuple, nk_expr ***out);
NK_CHECKED nk_status nk_py_unwrap_plans(nk_ctx *ctx, PyObject *tuple, nk_plan ***out);
/* Fails if `expr` reads a column from `width` on. */
NK_CHECKED nk_status nk_py_check_columns(nk_ctx *ctx, const nk_expr *expr, Py_ssize_t width);

PyObject *nk_py_type_wrap(nk_type type);
/* These take over the reference to the engine's value, and to `inputs`, which may be a failure's NULL. */
PyObject *nk_py_expr_wrap(nk_expr *expr);
PyObject *nk_py_plan_wrap(nk_plan *plan, PyObject *inputs, PyObject *dataset);
/* These borrow. */
PyObject *nk_py_column_expr(int position, nk_type type);
nk_py_array *nk_py_array_wrap(nk_table *table, int column, PyObject *owner);

/* Object arrays, in objects.c. Reading is NK_UNSUPPORTED unless they are all of one kind that the engine has.
 */
NK_CHECKED nk_status nk_py_objects_read(nk_ctx *ctx, const Py_buffer *objects, PyObject *na, bool text,
                                        nk_array **out, PyObject **missing);
int nk_py_objects_write(const nk_array *array, PyObject **objects, PyObject *missing);
int nk_py_objects_prepare(void);
