/* The extension module `nock._native`. python/nock/_native.pyi documents what it offers. */
#include "audit.h"
#include "csv.h"
#include "dataset.h"
#include "detour.h"
#include "engine.h"
#include "function.h"
#include "gate.h"
#include "json.h"
#include "list_objects.h"
#include "messages.h"
#include "output.h"
#include "postgres.h"
#include "ranks.h"
#include "remote.h"
#include "row_shape.h"
#include "served.h"
#include "stages.h"
#include "steps.h"
#include "survey.h"
#include "unicode_tables.h"
#include "writers.h"

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "nock._native",
    .m_size = -1,
};

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void)
{
    NK_PY_AUTO *module = PyModule_Create(&definition);
    if (!module || nk_py_add_served(module) < 0 || nk_py_add_gates(module) < 0 ||
        nk_py_add_detours(module) < 0 || nk_py_add_batches(module) < 0 || nk_py_add_audit(module) < 0 ||
        nk_py_add_errors(module) < 0 || nk_py_add_types(module) < 0 || nk_py_add_exprs(module) < 0 ||
        nk_py_add_plans(module) < 0 || nk_py_add_arrays(module) < 0 || nk_py_add_datasets(module) < 0 ||
        nk_py_add_csv(module) < 0 || nk_py_add_json(module) < 0 || nk_py_add_queries(module) < 0 ||
        nk_py_add_outputs(module) < 0 || nk_py_add_writers(module) < 0 ||
        nk_py_add_list_objects(module) < 0 || nk_py_add_unions(module) < 0 || nk_py_add_opening(module) < 0 ||
        nk_py_add_functions(module) < 0 || nk_py_add_surveys(module) < 0 ||
        nk_py_add_unicode_tables(module) < 0 || nk_py_add_parquet(module) < 0 || nk_py_add_remote(module) < 0)
        return NULL;
    return nk_py_add_ipc(module) < 0 || nk_py_add_sql(module) < 0 || nk_py_add_store(module) < 0 ||
                   nk_py_add_ranks(module) < 0 || nk_py_add_digests(module) < 0 ||
                   nk_py_add_messages(module) < 0 || nk_py_add_steps(module) < 0 ||
                   nk_py_add_rows_in(module) < 0 || nk_py_add_rows_out(module) < 0 ||
                   nk_py_add_stages(module) < 0 || nk_py_add_postgres(module) < 0
               ? NULL
               : NK_PY_MOVE(module);
}
