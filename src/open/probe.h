/* Small queries about a file's columns. A probe owns all that is built with it. After a failure its builders
 * give NULL, and take NULL, so the status is asked once, by whatever runs. */
#pragma once

#include "plan/plan.h"

typedef struct nk_probe_item nk_probe_item;

typedef struct {
    nk_ctx *ctx;
    nk_status status;
    nk_probe_item *items;
    int64_t count;
    int64_t capacity;
} nk_probe;

/* `NK_AUTO_PROBE probe = {ctx};` */
#define NK_AUTO_PROBE __attribute__((cleanup(nk_probe_destroy))) nk_probe
void nk_probe_destroy(nk_probe *probe);

nk_expr *nk_probe_column(nk_probe *probe, const nk_plan *plan, int column);
nk_expr *nk_probe_input(nk_probe *probe, int column, nk_type type);
nk_expr *nk_probe_literal(nk_probe *probe, nk_scalar value);
nk_expr *nk_probe_text(nk_probe *probe, const char *text);
/* `type` may be NULL. */
nk_expr *nk_probe_apply(nk_probe *probe, const char *function, const nk_type *type, int32_t tag, int count,
                        nk_expr *const *arguments);
#define NK_PROBE_TYPED(probe, function, type, ...)                                   \
    nk_probe_apply(probe, function, type, 0, NK_COUNT(((nk_expr *[]){__VA_ARGS__})), \
                   (nk_expr *[]){__VA_ARGS__})
#define NK_PROBE_CALL(probe, function, ...) NK_PROBE_TYPED(probe, function, NULL, __VA_ARGS__)
nk_expr *nk_probe_all(nk_probe *probe, int count, nk_expr *const *conditions);

nk_plan *nk_probe_scan(nk_probe *probe, nk_dataset *dataset);
nk_plan *nk_probe_filter(nk_probe *probe, nk_plan *input, nk_expr *predicate);
nk_plan *nk_probe_project(nk_probe *probe, nk_plan *input, int count, nk_expr *const *exprs,
                          const char *const *names);
nk_plan *nk_probe_limit(nk_probe *probe, nk_plan *input, int64_t count);
nk_plan *nk_probe_number_rows(nk_probe *probe, nk_plan *input);

/* The plan's columns, as flat vectors that last as long as the probe and ctx->scratch. */
NK_CHECKED nk_status nk_probe_run(nk_probe *probe, nk_plan *plan, nk_batch *out);
/* How many values of each expression are not null. The counts are in ctx->scratch. */
NK_CHECKED nk_status nk_probe_count(nk_probe *probe, nk_plan *plan, int count, nk_expr *const *exprs,
                                    int64_t **out);
/* Puts a new reference to `plan` in place of the one in `*slot`, if nothing has failed. */
NK_CHECKED nk_status nk_probe_keep(const nk_probe *probe, nk_plan *plan, nk_plan **slot);
