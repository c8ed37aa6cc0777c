/* Results kept on a node. A reader must take its reference before a writer drops the node's, so both lock
 * the pointer for an instant, by putting a mark in its place. */
#include "plan/kept.h"

#include <sched.h>

static const nk_kept locked;

static nk_kept *lock(nk_plan *plan)
{
    for (;;) {
        nk_kept *kept = __atomic_exchange_n(&plan->kept, (nk_kept *)&locked, __ATOMIC_ACQUIRE);
        if (kept != &locked)
            return kept;
        sched_yield();
    }
}

static void unlock(nk_plan *plan, nk_kept *kept)
{
    __atomic_store_n(&plan->kept, kept, __ATOMIC_RELEASE);
}

static nk_status check_positions(nk_ctx *ctx, const nk_plan *plan, const nk_dataset *rows,
                                 const int *positions)
{
    for (int c = 0; c < plan->column_count; c++) {
        const int position = positions[c];
        if (position < -1 || position >= nk_dataset_column_count(rows) ||
            (position >= 0 && !nk_type_equal(nk_dataset_fields(rows)[position].type, plan->fields[c].type)))
            return NK_FAIL(ctx, NK_INVALID, "column %d of the rows to keep is not the plan's \"%s\"",
                           position, plan->fields[c].name);
    }
    return NK_OK;
}

nk_status nk_plan_keep_dataset(nk_ctx *ctx, nk_plan *plan, nk_dataset *rows, const int *positions,
                               bool ordered)
{
    NK_TRY(check_positions(ctx, plan, rows, positions));
    NK_AUTO(nk_kept) *kept = NULL;
    NK_ASSIGN_MEMORY(kept,
                     nk_alloc_zeroed(ctx, 1, (int64_t)(sizeof *kept + plan->column_count * sizeof(int))));
    atomic_init(&kept->references, 1);
    kept->ordered = ordered;
    kept->positions = (int *)(kept + 1);
    for (int c = 0; c < plan->column_count; c++)
        kept->positions[c] = positions[c];
    kept->rows = nk_dataset_ref(rows);

    nk_kept *previous = lock(plan);
    unlock(plan, NK_MOVE(kept));
    nk_kept_unref(previous);
    return NK_OK;
}

nk_status nk_plan_keep(nk_ctx *ctx, nk_plan *plan, nk_table *rows, const int *positions, bool ordered)
{
    NK_AUTO(nk_dataset) *dataset = NULL;
    NK_TRY(nk_dataset_of_table(ctx, rows, &dataset));
    return nk_plan_keep_dataset(ctx, plan, dataset, positions, ordered);
}

nk_kept *nk_plan_kept(const nk_plan *plan)
{
    if (!__atomic_load_n(&plan->kept, __ATOMIC_RELAXED))
        return NULL;
    nk_kept *kept = lock((nk_plan *)plan);
    if (kept)
        atomic_fetch_add_explicit(&kept->references, 1, memory_order_relaxed);
    unlock((nk_plan *)plan, kept);
    return kept;
}

void nk_kept_unref(nk_kept *kept)
{
    if (!kept || atomic_fetch_sub_explicit(&kept->references, 1, memory_order_acq_rel) != 1)
        return;
    nk_dataset_unref(kept->rows);
    nk_free(kept);
}
