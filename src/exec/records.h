/* Rows held side by side, for reading in another order: one cache miss then fetches all of a row's columns.
 */
#pragma once

#include "exec/pipeline.h"

typedef struct nk_records nk_records;

/* Whether the rows of `plan` can be records: their number is known, their long strings stay where they are,
 * and there is room for them and for `more_per_row` bytes each. */
bool nk_records_suit(const nk_ctx *ctx, const nk_run *run, const nk_plan *plan, int64_t more_per_row);
/* `plan` must outlive the records. */
NK_CHECKED nk_status nk_records_new(nk_ctx *ctx, const nk_run *run, const nk_plan *plan, nk_records **out);
void nk_records_free(nk_records *records);
NK_DEFINE_AUTO(nk_records, nk_records_free)
nk_consumer *nk_records_consumer(nk_records *records);
/* A batch of these rows, in ctx->scratch. */
NK_CHECKED nk_status nk_records_read(nk_ctx *ctx, const nk_records *records, const uint32_t *rows,
                                     int64_t count, nk_batch *out);
/* Delivers the rows that `order` names. */
NK_CHECKED nk_status nk_records_emit(nk_ctx *ctx, const nk_step *step, const nk_records *records,
                                     const uint32_t *order, int64_t count);
