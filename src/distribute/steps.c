/* Each step takes its estimate and its want of order from its input. */
#include "distribute/steps.h"

nk_status nk_placer_make_room(nk_placer *p)
{
    NK_RESERVE(p->ctx, p->plans, p->plan_capacity, p->plan_count + 1);
    NK_RESERVE(p->ctx, p->exprs, p->expr_capacity, p->expr_count + 1);
    return NK_OK;
}

void nk_placer_own(nk_placer *p, nk_plan *plan, const nk_plan *like)
{
    p->plans[p->plan_count++] = plan;
    plan->any_order = like->any_order;
    plan->estimated_rows = like->estimated_rows;
}

void nk_placer_destroy(nk_placer *p)
{
    while (p->plan_count)
        nk_plan_unref(p->plans[--p->plan_count]);
    while (p->expr_count)
        nk_expr_unref(p->exprs[--p->expr_count]);
    nk_free(p->plans);
    nk_free(p->exprs);
    nk_arena_destroy(&p->arena);
}

/* `call` is a builder that writes to `made`. */
#define RETURN_EXPR(call)                                   \
    nk_expr *made = NULL;                                   \
    if (nk_placer_make_room(p) != NK_OK || (call) != NK_OK) \
        return NULL;                                        \
    return p->exprs[p->expr_count++] = made

static bool are_all_made(int count, nk_expr *const *exprs)
{
    for (int i = 0; i < count; i++) {
        if (!exprs[i])
            return false;
    }
    return true;
}

nk_expr *nk_make_column(nk_placer *p, const nk_plan *plan, int column)
{
    RETURN_EXPR(nk_expr_column(p->ctx, column, plan->fields[column].type, &made));
}

nk_expr *nk_make_literal(nk_placer *p, nk_scalar value)
{
    RETURN_EXPR(nk_expr_literal(p->ctx, &value, &made));
}

nk_expr *nk_make_integer(nk_placer *p, int64_t value)
{
    return nk_make_literal(p, (nk_scalar){nk_type_of(NK_INT64), true, {.int64 = value}});
}

nk_expr *nk_make_call(nk_placer *p, const char *function, int count, nk_expr *const *operands,
                      const nk_type *type)
{
    if (!are_all_made(count, operands))
        return NULL;
    RETURN_EXPR(nk_expr_call(p->ctx, function, count, operands, type, 0, &made));
}

nk_expr *nk_make_substitution(nk_placer *p, const nk_expr *expr, nk_expr *const *replacements)
{
    RETURN_EXPR(nk_expr_substitute(p->ctx, expr, replacements, &made));
}

static nk_status check_made(const nk_placer *p, int count, nk_expr *const *exprs)
{
    if (are_all_made(count, exprs))
        return NK_OK;
    return p->ctx->error.status == NK_OK ? NK_NO_MEMORY : p->ctx->error.status;
}

nk_status nk_make_selection(nk_placer *p, nk_plan *input, int count, const int *columns, nk_plan **out)
{
    bool is_all = count == input->column_count;
    for (int c = 0; is_all && columns && c < count; c++)
        is_all = columns[c] == c;
    if (is_all) {
        *out = input;
        return NK_OK;
    }
    nk_expr **exprs;
    NK_PLACER_NEW(p, exprs, count);
    for (int c = 0; c < count; c++)
        exprs[c] = nk_make_column(p, input, columns ? columns[c] : c);
    return nk_make_projection(p, input, 0, count, exprs, out);
}

nk_status nk_make_projection(nk_placer *p, nk_plan *input, int kept, int count, nk_expr *const *exprs,
                             nk_plan **out)
{
    nk_expr **all;
    NK_PLACER_NEW(p, all, kept + count);
    for (int c = 0; c < kept + count; c++)
        all[c] = c < kept ? nk_make_column(p, input, c) : exprs[c - kept];
    NK_TRY(check_made(p, kept + count, all));
    NK_MAKE(p, input, out, nk_plan_project(p->ctx, input, kept + count, all, NULL, out));
    return NK_OK;
}

nk_status nk_make_filter(nk_placer *p, nk_plan *input, nk_expr *predicate, nk_plan **out)
{
    NK_TRY(check_made(p, 1, &predicate));
    NK_MAKE(p, input, out, nk_plan_filter(p->ctx, input, predicate, out));
    return NK_OK;
}

nk_status nk_make_ordered_window(nk_placer *p, nk_plan *input, int key_count, const nk_sort_key *keys,
                                 int count, nk_expr **calls, nk_plan **out)
{
    NK_TRY(check_made(p, count, calls));
    const nk_window window = {.order_count = key_count, keys, count, calls};
    NK_MAKE(p, input, out, nk_plan_window(p->ctx, input, &window, out));
    return NK_OK;
}

nk_status nk_make_window(nk_placer *p, nk_plan *input, int count, nk_expr **calls, nk_plan **out)
{
    return nk_make_ordered_window(p, input, 0, NULL, count, calls, out);
}

nk_status nk_make_totals(nk_placer *p, nk_plan *input, int count, const nk_aggregation *aggregations,
                         nk_plan **out)
{
    NK_MAKE(p, input, out, nk_plan_aggregate(p->ctx, input, 0, NULL, count, aggregations, out));
    (*out)->estimated_rows = 1;
    (*out)->any_order = true;
    return NK_OK;
}

nk_status nk_make_total(nk_placer *p, nk_plan *input, const char *function, int column, nk_plan **out)
{
    return nk_make_totals(p, input, 1, &(nk_aggregation){nk_aggregate_find(function), column}, out);
}

nk_status nk_make_with_row(nk_placer *p, nk_plan *left, nk_plan *right, nk_plan **out)
{
    NK_MAKE(p, left, out, nk_plan_join(p->ctx, left, right, &(nk_join){NK_JOIN_INNER}, out));
    return NK_OK;
}

nk_status nk_make_sort(nk_placer *p, nk_plan *input, int count, const nk_sort_key *keys, nk_plan **out)
{
    NK_MAKE(p, input, out, nk_plan_sort(p->ctx, input, count, keys, -1, out));
    (*out)->any_order = false;
    return NK_OK;
}

nk_status nk_make_counts(nk_placer *p, nk_plan *input, int count, const int *keys, nk_plan **out)
{
    const nk_aggregation rows = {nk_aggregate_find("count_rows"), -1};
    NK_MAKE(p, input, out, nk_plan_aggregate(p->ctx, input, count, keys, 1, &rows, out));
    (*out)->any_order = true;
    (*out)->estimated_rows = count ? -1 : 1;
    return NK_OK;
}

nk_status nk_make_sequence(nk_placer *p, int first, int count, int **out)
{
    NK_PLACER_NEW(p, *out, count);
    for (int i = 0; i < count; i++)
        (*out)[i] = first + i;
    return NK_OK;
}
