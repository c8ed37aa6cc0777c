/* Plan nodes whose keys and operands Python gives as expressions. python/nock/_native.pyi has the arguments.
 */
#pragma once

#include "engine.h"

extern const char *const nk_py_join_kinds[NK_JOIN_MARK + 1];
extern const char *const nk_py_keeps[NK_KEEP_UNIQUE + 1];

NK_CHECKED nk_status nk_py_build_join(nk_ctx *ctx, nk_plan *left, nk_plan *right, const char *kind_name,
                                      PyObject *left_keys, PyObject *right_keys, bool nulls_equal,
                                      nk_plan **out);
NK_CHECKED nk_status nk_py_build_aggregate(nk_ctx *ctx, nk_plan *input, PyObject *given_keys,
                                           PyObject *given_pairs, nk_plan **out);
NK_CHECKED nk_status nk_py_build_distinct(nk_ctx *ctx, nk_plan *input, PyObject *keys, const char *keep_name,
                                          nk_plan **out);
NK_CHECKED nk_status nk_py_build_sort(nk_ctx *ctx, nk_plan *input, PyObject *sequence, nk_plan **out);
/* The three objects are tuples. */
NK_CHECKED nk_status nk_py_build_window(nk_ctx *ctx, nk_plan *input, PyObject *keys, PyObject *triples,
                                        PyObject *given_calls, nk_plan **out);
