/* One type for the columns of several files, and how each becomes it: with every value intact, or an error.
 */
#pragma once

#include "open/probe.h"

/* False if no type holds both. docs/datasets.md has the table. */
NK_CHECKED nk_status nk_common_type(nk_ctx *ctx, nk_type one, nk_type other, nk_type *out, bool *exists);

/* For the errors of conversions; 0 if the host has no use for them. */
typedef struct {
    int32_t out_of_range;
    int32_t inexact; /* of an integer as a float; the host then words the cause itself */
} nk_conversion_tags;

/* NULL if there is no such conversion, or the probe has failed. A carried type that differs only in what its
 * items are called is left as it is. */
nk_expr *nk_probe_widen(nk_probe *probe, nk_expr *column, nk_type wanted, nk_conversion_tags tags);
