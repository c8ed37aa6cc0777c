/* The sending half of an exchange, as ordinary steps that give each row the number of its part. */
#include "stage/cutter.h"

enum {
    /* Any of the keys will do, as long as all who must meet take the same. */
    MOST_HASHED_KEYS = 32,
    SAMPLES_PER_PART = 64,
};

static nk_status sort(nk_placer *p, int count, const nk_sort_key *keys, int64_t limit, nk_plan **plan)
{
    NK_MAKE(p, *plan, plan, nk_plan_sort(p->ctx, *plan, count, keys, limit, plan));
    (*plan)->any_order = false;
    return NK_OK;
}

static nk_status sort_by_last(nk_placer *p, int64_t limit, nk_plan **plan)
{
    return sort(p, 1, &(nk_sort_key){(*plan)->column_count - 1}, limit, plan);
}

static nk_expr *hash_of(nk_placer *p, const nk_plan *plan, int count, const int *columns)
{
    nk_expr *hash = nk_make_integer(p, 0);
    for (int k = 0; k < NK_MIN(count, MOST_HASHED_KEYS); k++)
        hash = nk_make_binary(p, "key_hash", hash, nk_make_column(p, plan, columns[k]));
    return hash;
}

static nk_status label_by_hash(nk_placer *p, const nk_exchange *how, nk_plan **plan)
{
    nk_expr *part = nk_make_binary(p, "modulo", hash_of(p, *plan, how->key_count, how->keys),
                                   nk_make_integer(p, p->ranks));
    NK_TRY(nk_make_projection(p, *plan, (*plan)->column_count, 1, &part, plan));
    return sort_by_last(p, -1, plan);
}

/* The rows whose numbers have the least hashes are an even sample, however unequal the pieces are. */
static nk_status sample(nk_placer *p, int64_t count, nk_plan **plan)
{
    const int width = (*plan)->column_count;
    NK_MAKE(p, *plan, plan, nk_plan_row_number(p->ctx, *plan, false, plan));
    nk_expr *hash = hash_of(p, *plan, 1, &width);
    NK_TRY(nk_make_projection(p, *plan, width, 1, &hash, plan));
    NK_TRY(sort_by_last(p, count, plan));
    NK_TRY(nk_make_exchange(p, *plan, &(nk_exchange){NK_ROUTE_EVERYWHERE, true}, plan));
    return sort_by_last(p, count, plan);
}

/* A row that ends each part but the last. It has the keys, nulls for the other columns, and then a 1. */
static nk_status find_borders(nk_placer *p, nk_plan *rows, const nk_exchange *how, nk_plan **out)
{
    const int count = how->order_count;
    const int64_t stride = NK_MAX(1, NK_MIN(p->ctx->settings.least_shared_rows, SAMPLES_PER_PART));
    int *columns;
    nk_sort_key *order;
    NK_PLACER_NEW(p, columns, count);
    NK_PLACER_NEW(p, order, count);
    for (int k = 0; k < count; k++) {
        columns[k] = how->order[k].column;
        order[k] = how->order[k];
        order[k].column = k;
    }
    NK_TRY(nk_make_selection(p, rows, count, columns, out));
    NK_TRY(sample(p, stride * p->ranks - 1, out));
    NK_TRY(sort(p, count, order, -1, out));
    NK_MAKE(p, *out, out, nk_plan_row_number(p->ctx, *out, true, out));
    nk_expr *place =
        nk_make_binary(p, "modulo", nk_make_column(p, *out, count + 1), nk_make_integer(p, stride));
    NK_TRY(nk_make_filter(p, *out, nk_make_binary(p, "equal", place, nk_make_integer(p, stride - 1)), out));
    nk_expr **exprs;
    NK_PLACER_NEW(p, exprs, rows->column_count + 1);
    for (int c = 0; c < rows->column_count; c++)
        exprs[c] = nk_make_literal(p, (nk_scalar){rows->fields[c].type});
    for (int k = 0; k < count; k++)
        exprs[columns[k]] = nk_make_column(p, *out, k);
    exprs[rows->column_count] = nk_make_integer(p, 1);
    return nk_make_projection(p, *out, 0, rows->column_count + 1, exprs, out);
}

/* The borders are sorted in among the rows, and a row's part is the number of them before it. */
static nk_status label_by_ranges(nk_placer *p, const nk_exchange *how, nk_plan **plan)
{
    const int width = (*plan)->column_count;
    nk_plan *both[2];
    nk_expr *zero = nk_make_integer(p, 0);
    NK_TRY(nk_make_projection(p, *plan, width, 1, &zero, &both[0]));
    NK_TRY(find_borders(p, *plan, how, &both[1]));
    NK_MAKE(p, *plan, plan, nk_plan_concat(p->ctx, NK_COUNT(both), both, plan));
    NK_TRY(sort(p, how->order_count, how->order, -1, plan));
    nk_expr *is_border = nk_make_column(p, *plan, width);
    nk_expr *part = nk_make_unary(p, "running_sum", is_border);
    NK_TRY(nk_make_window(p, *plan, 1, &part, plan));
    NK_TRY(nk_make_filter(p, *plan, nk_make_binary(p, "equal", is_border, zero), plan));
    part = nk_make_column(p, *plan, width + 1);
    return nk_make_projection(p, *plan, width, 1, &part, plan);
}

nk_status nk_label_rows(nk_placer *p, const nk_plan *exchange, nk_plan **out)
{
    const nk_exchange *how = &exchange->exchange;
    assert(how->route != NK_ROUTE_HALO && how->border_count == 0);
    *out = exchange->inputs[0];
    if (how->route == NK_ROUTE_RANGES)
        return label_by_ranges(p, how, out);
    if (how->route == NK_ROUTE_KEYS && how->key_count)
        return label_by_hash(p, how, out);
    *out = NULL;
    return NK_OK;
}
