/* Proving afterwards that the shares show their times as one process would. Nearly always they do. */
#include "format/text/shares.h"

#include "cluster/collectives.h"
#include "format/share.h"

void nk_places_note(nk_places_seen *seen, const nk_chunk *chunk, int column, int64_t groups,
                    const int8_t *places, int stride)
{
    for (int64_t i = 0; i < groups; i++) {
        seen->least = NK_MIN(seen->least, places[i * stride]);
        seen->most = NK_MAX(seen->most, places[i * stride]);
    }
    if (seen->least != seen->most)
        return;
    seen->tail = 0;
    for (int64_t batch = chunk->batch_count - 1; batch >= 0; batch--) {
        for (int64_t row = chunk->batches[batch].rows - 1; row >= 0; row--, seen->tail++) {
            const nk_vector time = nk_vector_slice(&chunk->batches[batch].columns[column], row, 1);
            if (nk_times_places(&time) == seen->most)
                return;
        }
    }
}

nk_status nk_line_shares_check(nk_ctx *ctx, int64_t rows, int64_t group_rows, int column_count,
                               const nk_places_seen *seen, int64_t *total_rows)
{
    NK_SCRATCH_SCOPE(ctx);
    int64_t *starts;
    nk_places_seen *all;
    NK_TRY(nk_all_starts(ctx, rows, &starts));
    NK_SCRATCH(ctx, all, (int64_t)nk_ranks(ctx) * column_count);
    NK_TRY(nk_all_gather(ctx, seen, column_count * (int64_t)sizeof *seen, all));
    *total_rows = starts[nk_ranks(ctx)];
    for (int column = 0; column < column_count; column++) {
        nk_places_seen whole = nk_places_unseen();
        for (int rank = 0; rank < nk_ranks(ctx); rank++) {
            const nk_places_seen *own = &all[(int64_t)rank * column_count + column];
            if (own->least <= own->most)
                whole = (nk_places_seen){NK_MIN(whole.least, own->least), NK_MAX(whole.most, own->most),
                                         own->tail};
        }
        if (whole.least < whole.most || (*total_rows > 0 && whole.tail > (*total_rows - 1) % group_rows))
            return nk_share_refuse(ctx);
    }
    return NK_OK;
}
