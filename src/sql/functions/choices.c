/* The functions that choose among values of any type. */
#include "sql/functions.h"

static nk_expr *coalesce(nk_binder *b, const nk_sql_site *site)
{
    nk_sql_unify(b, nk_sql_arguments(site), site->name);
    return nk_sql_chain(b, "coalesce", nk_sql_arguments(site));
}

static nk_expr *null_if(nk_binder *b, const nk_sql_site *site)
{
    nk_expr *x = site->arguments[0];
    return CALL(b, "if_else", nk_sql_compare(b, "=", x, site->arguments[1]), nk_sql_null(b, x->type), x);
}

static nk_expr *choose(nk_binder *b, const nk_sql_site *site)
{
    return nk_sql_choose(b, EXPRS(b, site->arguments[0]), (nk_sql_exprs){site->arguments + 1, 2});
}

/* Nulls are passed over: each takes the value of the first that is not null. */
static nk_expr *extreme(nk_binder *b, const nk_sql_site *site)
{
    nk_expr *any = coalesce(b, site);
    for (int i = 0; i < site->count; i++) {
        if (!nk_sql_is_constant(site->arguments[i]))
            site->arguments[i] = CALL(b, "coalesce", site->arguments[i], any);
    }
    return nk_sql_chain(b, site->detail, nk_sql_arguments(site));
}

static nk_expr *type_of(nk_binder *b, const nk_sql_site *site)
{
    return nk_sql_text(b, nk_sql_type_name(b, site->arguments[0]->type));
}

const nk_sql_function_entry nk_sql_choice_functions[] = {
    {"coalesce", "a+", coalesce},
    {"ifnull nvl", "aa", coalesce},
    {"nullif", "aa", null_if},
    {"if iff", "baa", choose},
    {"greatest", "a+", extreme, "maximum"},
    {"least", "a+", extreme, "minimum"},
    {"typeof", "a", type_of},
    {0},
};
