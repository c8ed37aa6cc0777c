/* Dropping duplicates. The rows are held, those to keep are marked, and those are delivered. But rows that
 * are all key need not be held: they are a group-by with nothing to aggregate. */
#include "exec/aggregator.h"
#include "exec/borrow.h"
#include "exec/kept_rows.h"
#include "exec/resident.h"
#include "exec/sort_order.h"
#include "exec/spill.h"
#include "kernel/take.h"

static bool is_key(const nk_plan *plan, int column)
{
    for (int k = 0; k < plan->distinct.key_count; k++) {
        if (plan->distinct.keys[k] == column)
            return true;
    }
    return false;
}

static bool is_plain_grouping(const nk_plan *plan)
{
    /* Equal floats can differ in the sign of zero, and then it matters which row is kept. */
    for (int column = 0; column < plan->column_count; column++) {
        if (!is_key(plan, column) || nk_type_is_float(plan->fields[column].type))
            return false;
    }
    const nk_keep keep = plan->distinct.keep;
    return plan->column_count > 0 && (keep == NK_KEEP_FIRST || (keep == NK_KEEP_LAST && plan->any_order));
}

static nk_status group_all_columns(nk_ctx *ctx, const nk_step *step)
{
    const nk_plan *plan = step->plan;
    int *keys;
    NK_SCRATCH(ctx, keys, plan->column_count);
    for (int i = 0; i < plan->column_count; i++)
        keys[i] = i;
    const nk_aggregator_spec spec = {
        plan->column_count,          plan->fields,
        plan->column_count,          keys,
        .ordered = !plan->any_order, .expected_rows = plan->inputs[0]->estimated_rows};
    return nk_aggregate_input(ctx, step, &spec);
}

/* Whether the rows lie in memory already, and are not a few strings, which a group-by finds in one pass. */
static bool is_cheap_to_hold(const nk_ctx *ctx, const nk_step *step)
{
    const nk_plan *plan = step->plan;
    const nk_plan *input = plan->inputs[0];
    bool has_strings = false;
    for (int column = 0; column < plan->column_count; column++)
        has_strings |= nk_type_is_bytes(plan->fields[column].type);
    if (has_strings && is_plain_grouping(plan) && plan->estimated_rows < (double)ctx->settings.morsel_rows)
        return false;
    const int64_t row_bytes = NK_KEPT_ROWS_BYTES + plan->column_count * (int64_t)sizeof(nk_string);
    return step->hints->count == 0 && nk_rows_are_resident(step->run, input) &&
           input->exact_rows <= NK_MAX_HELD_ROWS && nk_is_affordable(ctx, input->exact_rows * row_bytes);
}

static nk_status emit_distinct(nk_ctx *ctx, const nk_step *step, const nk_rowset *rows)
{
    const nk_plan *plan = step->plan;
    if (rows->rows == 0)
        return NK_OK;
    NK_AUTO_FREE uint8_t *kept = NULL;
    NK_AUTO_FREE uint32_t *chosen = NULL;
    NK_NEW(ctx, kept, rows->rows);
    NK_TRY(nk_mark_kept_rows(ctx, rows, plan->distinct.key_count, plan->distinct.keys, plan->distinct.keep,
                             kept));
    const int64_t count = nk_mask_count(kept, rows->rows);
    if (count == rows->rows)
        return nk_drive_rows(ctx, step->run, nk_rowset_source(rows), step->into);
    NK_NEW(ctx, chosen, count); /* the few that are written past these fall in its padding */
    nk_mask_positions(kept, rows->rows, chosen);
    return nk_emit_chosen(ctx, step, rows, chosen, count, rows->column_count);
}

nk_status nk_produce_distinct(nk_ctx *ctx, const nk_step *step)
{
    const nk_plan *plan = step->plan;
    if (is_cheap_to_hold(ctx, step)) {
        NK_AUTO_BORROWED input = {0};
        NK_TRY(nk_borrow(ctx, step->run, plan->inputs[0], &input));
        return emit_distinct(ctx, step, &input.rows);
    }
    if (is_plain_grouping(plan))
        return group_all_columns(ctx, step);
    nk_key_hints hints = {0};
    for (int i = 0; i < step->hints->count; i++) {
        const nk_key_hint hint = step->hints->items[i];
        if (is_key(plan, hint.column) && !hint.exposed)
            nk_key_hints_add(&hints, hint, hint.column);
    }
    NK_AUTO(nk_hold) *held = NULL;
    NK_TRY(nk_hold_plan(ctx, step->run, plan->inputs[0], &hints, NK_DISTINCT_BYTES_PER_ROW, &held));
    return held->rows ? emit_distinct(ctx, step, held->rows) : nk_distinct_spilled(ctx, step, &held->tape);
}
