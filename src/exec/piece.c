/* A piece takes a range of the morsels' numbers, as a rank does. */
#include "exec/piece.h"

#include "exec/collect.h"
#include "exec/run.h"

nk_status nk_execute_piece(nk_ctx *ctx, nk_plan *plan, int piece, int pieces, nk_table **out)
{
    if (piece < 0 || piece >= pieces)
        return NK_FAIL(ctx, NK_INVALID, "there is no piece %d among %d", piece, pieces);
    NK_AUTO(nk_run) *run = NULL;
    NK_TRY(nk_run_new(ctx, 1, &plan, false, &run));
    const int64_t morsels = (1 << NK_MORSEL_BITS) / pieces;
    run->morsels = morsels * piece;
    run->morsel_limit = run->morsels + morsels;
    return nk_collect(ctx, run, plan, plan->fields, out);
}
