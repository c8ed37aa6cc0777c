/* Follows projections and row numbers down to a scan without a filter. */
#include "exec/resident.h"

#include "exec/run.h"
#include "expr/function.h"

enum {
    AFFORDABLE_SHARE = 2
};

static bool holds_its_rows(const nk_run *run, const nk_plan *plan)
{
    return plan->kind == NK_PLAN_WINDOW || nk_run_node(run, plan)->shared;
}

nk_provenance nk_provenance_of(const nk_run *run, const nk_plan *plan, int column)
{
    bool is_copied = false;
    for (; plan->kind != NK_PLAN_SCAN; plan = plan->inputs[0]) {
        is_copied |= holds_its_rows(run, plan);
        if (plan->kind == NK_PLAN_PROJECT) {
            const nk_expr *expr = plan->project.exprs[column];
            if (expr->kind == NK_EXPR_CALL && strcmp(expr->function->name, "nan_to_null") == 0)
                expr = expr->arguments[0];
            if (expr->kind != NK_EXPR_COLUMN)
                return (nk_provenance){0};
            column = expr->column;
        } else if ((plan->kind != NK_PLAN_ROW_NUMBER && plan->kind != NK_PLAN_WINDOW) ||
                   column >= plan->inputs[0]->column_count) {
            return (nk_provenance){0};
        }
    }
    const nk_scan *scan = &plan->scan;
    const nk_table *table = nk_dataset_table(scan->dataset);
    if (!table || table->rows == 0 || scan->predicate || plan->is_split)
        return (nk_provenance){0};
    if (scan->columns[column] == NK_ROW_POSITION)
        return (nk_provenance){.is_position = true};
    const nk_column *stored = &table->columns[scan->columns[column]];
    const bool is_text = stored->field.type.id == NK_STRING || stored->field.type.id == NK_BINARY;
    return (nk_provenance){stored, .strings_last = is_text && !is_copied};
}

static const nk_scan *plain_scan_of(const nk_run *run, const nk_plan *plan)
{
    while ((plan->kind == NK_PLAN_PROJECT || plan->kind == NK_PLAN_ROW_NUMBER) && !holds_its_rows(run, plan))
        plan = plan->inputs[0];
    return plan->kind == NK_PLAN_SCAN && plan->exact_rows >= 0 ? &plan->scan : NULL;
}

bool nk_announces_rows(const nk_run *run, const nk_plan *plan)
{
    return plain_scan_of(run, plan);
}

bool nk_rows_are_resident(const nk_run *run, const nk_plan *plan)
{
    const nk_scan *scan = plain_scan_of(run, plan);
    return scan && nk_dataset_table(scan->dataset);
}

bool nk_is_affordable(const nk_ctx *ctx, int64_t bytes)
{
    return bytes <= nk_claimable(ctx) / AFFORDABLE_SHARE;
}
