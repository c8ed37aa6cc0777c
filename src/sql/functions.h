/* SQL's functions. Each family in functions/ has a table of them, so a new one is an entry there. */
#pragma once

#include "expr/windows/framed.h"
#include "sql/expressions.h"

/* What OVER says. */
typedef struct {
    nk_sql_exprs keys;
    nk_sql_order order;
    int64_t frame[NK_FRAMED_OPTIONS];
    nk_expr *bounds[2]; /* for the sides of the frame that are NK_BOUND_GIVEN */
} nk_sql_window;

/* One call. The members after `arguments` are for aggregates and window functions. */
typedef struct {
    const char *name;
    const char *detail; /* the entry's */
    int count;
    nk_expr **arguments;
    bool is_distinct;
    bool ignores_nulls;
    nk_expr *filter;
    nk_sql_order order;
    const nk_sql_window *window;
} nk_sql_site;

typedef struct {
    const char *names; /* separated by spaces */
    /* A letter for each argument, to which it is converted: b(oolean), i(nteger), f(loat), s(tring), n(umber
     * of any kind), t (date or timestamp), a(nything), v (even an interval of months). A capital must be a
     * constant. Those after `|` may be left out, and the one before `+` may be repeated. */
    const char *signature;
    /* If NULL, the call is of the engine's function that `detail` names. */
    nk_expr *(*build)(nk_binder *b, const nk_sql_site *site);
    const char *detail;
} nk_sql_function_entry;

/* Each ends with an entry that has no names. */
extern const nk_sql_function_entry nk_sql_choice_functions[], nk_sql_number_functions[],
    nk_sql_text_functions[], nk_sql_time_functions[], nk_sql_aggregates[], nk_sql_window_functions[];

nk_expr *nk_sql_bind_call(nk_binder *b, const PgQuery__FuncCall *node);
/* A call of one of SQL's own scalar functions. */
nk_expr *nk_sql_function(nk_binder *b, const char *name, nk_sql_exprs arguments);

NK_INLINE nk_sql_exprs nk_sql_arguments(const nk_sql_site *site)
{
    return (nk_sql_exprs){site->arguments, site->count};
}

/* In functions/times.c. It is the same throughout a statement. */
nk_expr *nk_sql_now(nk_binder *b);

/* In functions/aggregates.c: the engine's aggregate of `value`, or of the rows if that is NULL, with all that
 * the site adds to it. */
nk_expr *nk_sql_aggregate_at(nk_binder *b, const nk_sql_site *site, nk_aggregation aggregation,
                             nk_expr *value);

/* In frames.c. */
const nk_sql_window *nk_sql_bind_window(nk_binder *b, const PgQuery__WindowDef *over);
bool nk_sql_frame_is_whole(const nk_sql_window *window);
/* A pending call of one of the engine's window functions. */
nk_expr *nk_sql_over(nk_binder *b, const nk_sql_window *window, const char *function, nk_sql_exprs arguments);
/* The same for `frame_<name>`. */
nk_expr *nk_sql_over_frame(nk_binder *b, const nk_sql_window *window, const char *name, nk_expr *value);
