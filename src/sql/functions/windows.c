/* The functions that exist only over a window. */
#include "sql/functions.h"

static nk_expr *counted(nk_binder *b, const nk_sql_site *site, const char *function)
{
    return nk_sql_over(b, site->window, function, (nk_sql_exprs){0});
}

static nk_expr *plus(nk_binder *b, nk_expr *count, int64_t more)
{
    return CALL(b, "add", count, nk_sql_int(b, more));
}

static nk_expr *row_number(nk_binder *b, const nk_sql_site *site)
{
    return plus(b, counted(b, site, "rows_before"), 1);
}

static nk_expr *rank(nk_binder *b, const nk_sql_site *site)
{
    return counted(b, site, site->detail);
}

static nk_expr *percent_rank(nk_binder *b, const nk_sql_site *site)
{
    nk_expr *others = CALL(b, "maximum", plus(b, counted(b, site, "partition_rows"), -1), nk_sql_int(b, 1));
    return nk_sql_arithmetic(b, '/', plus(b, counted(b, site, "least_rank"), -1), others);
}

static nk_expr *cumulative_share(nk_binder *b, const nk_sql_site *site)
{
    return nk_sql_arithmetic(b, '/', counted(b, site, "greatest_rank"), counted(b, site, "partition_rows"));
}

/* The first tiles have a row more than the others, as far as the rows go. */
static nk_expr *tile(nk_binder *b, const nk_sql_site *site)
{
    nk_expr *tiles = site->arguments[0], *rows = counted(b, site, "partition_rows"),
            *before = counted(b, site, "rows_before");
    if (tiles->literal.value.int64 < 1)
        nk_sql_fail(b, NK_VALUE, "ntile needs at least one tile");
    nk_expr *size = CALL(b, "floor_divide", rows, tiles);
    nk_expr *if_large = CALL(b, "floor_divide", before, plus(b, size, 1));
    nk_expr *if_small =
        CALL(b, "floor_divide", CALL(b, "subtract", before, CALL(b, "modulo", rows, tiles)), size);
    return plus(b, CALL(b, "maximum", if_large, if_small), 1);
}

static nk_expr *picked(nk_binder *b, const nk_sql_site *site, nk_sql_window window, nk_expr *value,
                       int64_t place)
{
    window.frame[NK_FRAMED_PLACE] = place;
    window.frame[NK_FRAMED_SKIPS_NULLS] = site->ignores_nulls;
    return nk_sql_over_frame(b, &window, "pick", value);
}

/* The nth value among all the rows before, or after. */
static nk_expr *neighbouring_value(nk_binder *b, const nk_sql_site *site, nk_expr *value, int64_t offset)
{
    nk_sql_window window = {site->window->keys, site->window->order};
    window.frame[offset > 0 ? NK_FRAMED_END : NK_FRAMED_START] = NK_BOUND_ROWS;
    window.frame[offset > 0 ? NK_FRAMED_END_OFFSET : NK_FRAMED_START_OFFSET] = offset > 0 ? -1 : 1;
    return picked(b, site, window, value, -offset);
}

static nk_expr *neighbour(nk_binder *b, const nk_sql_site *site)
{
    const int64_t given = site->count > 1 ? NK_MAX(site->arguments[1]->literal.value.int64, -INT64_MAX) : 1;
    const int64_t offset = site->detail ? -given : given;
    nk_expr *both[] = {site->arguments[0], site->count > 2 ? site->arguments[2] : b->null};
    nk_sql_unify(b, (nk_sql_exprs){both, 2}, site->name);
    if (site->ignores_nulls && offset)
        return CALL(b, "coalesce", neighbouring_value(b, site, both[0], offset), both[1]);
    const bool is_constant = both[1]->kind == NK_EXPR_LITERAL;
    nk_expr *value = nk_sql_over(
        b, site->window, "shift",
        EXPRS(b, both[0], nk_sql_int(b, offset), is_constant ? both[1] : nk_sql_null(b, both[0]->type)));
    if (is_constant)
        return value;
    nk_expr *room = counted(b, site, offset < 0 ? "rows_after" : "rows_before");
    return CALL(b, "if_else", CALL(b, "less", room, nk_sql_int(b, offset < 0 ? -offset : offset)), both[1],
                value);
}

static nk_expr *value_in_frame(nk_binder *b, const nk_sql_site *site)
{
    const int64_t place = site->count > 1 ? site->arguments[1]->literal.value.int64 : 1;
    if (place < 1)
        nk_sql_fail(b, NK_VALUE, "nth_value counts from 1");
    return picked(b, site, *site->window, site->arguments[0], site->detail ? -1 : place);
}

const nk_sql_function_entry nk_sql_window_functions[] = {
    {"row_number", "", row_number},
    {"rank", "", rank, "least_rank"},
    {"dense_rank", "", rank, "dense_rank"},
    {"percent_rank", "", percent_rank},
    {"cume_dist", "", cumulative_share},
    {"ntile", "I", tile},
    {"lag", "a|Ia", neighbour},
    {"lead", "a|Ia", neighbour, "ahead"},
    {"first_value first", "a", value_in_frame},
    {"last_value last", "a", value_in_frame, "last"},
    {"nth_value", "aI", value_in_frame},
    {0},
};
