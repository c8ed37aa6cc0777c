/* Finding the function that a call names, and fitting the arguments to it. */
#include "sql/functions.h"

#include <ctype.h>

#include "sql/literals.h"

static const nk_sql_function_entry *const SCALARS[] = {nk_sql_choice_functions, nk_sql_number_functions,
                                                       nk_sql_text_functions, nk_sql_time_functions};

/* What other systems have, so that a call of one is not taken for a slip of the pen. */
static const char MISSING[] =
    "random uuid gen_random_uuid unnest array_agg list mode string_split md5 sha256 hash to_char to_date age "
    "json_extract initcap format printf overlay overlaps width_bucket skewness kurtosis bit_and bit_or "
    "to_days epoch_ms grouping_id generate_series approx_quantile regr_r2 array_extract";

static bool has_word(const char *words, const char *word)
{
    const size_t length = strlen(word);
    for (const char *at = words; length && !strchr(word, ' ') && (at = strstr(at, word)); at += length) {
        if ((at == words || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    }
    return false;
}

static const nk_sql_function_entry *find_in(const nk_sql_function_entry *entry, const char *name)
{
    while (entry->names && !has_word(entry->names, name))
        entry++;
    return entry->names ? entry : NULL;
}

static const nk_sql_function_entry *find_scalar(const char *name)
{
    const nk_sql_function_entry *found = NULL;
    for (int i = 0; !found && i < NK_COUNT(SCALARS); i++)
        found = find_in(SCALARS[i], name);
    return found;
}

static void list_names(nk_binder *b, const nk_sql_function_entry *entry, nk_sql_names *known)
{
    for (; entry->names; entry++) {
        for (const char *at = entry->names; *at; at += strcspn(at, " "), at += *at == ' ')
            NK_SQL_PUSH(b, *known, nk_sql_print(b, "%.*s", (int)strcspn(at, " "), at));
    }
}

__attribute__((noreturn)) static void fail_unknown(nk_binder *b, const char *name)
{
    if (has_word(MISSING, name))
        nk_sql_refuse(b, nk_sql_print(b, "the function %s", name));
    nk_sql_names known = {0};
    list_names(b, nk_sql_aggregates, &known);
    list_names(b, nk_sql_window_functions, &known);
    for (int i = 0; i < NK_COUNT(SCALARS); i++)
        list_names(b, SCALARS[i], &known);
    nk_sql_fail_unknown(b, "function", name, known);
}

static void check_count(nk_binder *b, const nk_sql_site *site, int least, int most)
{
    if (site->count >= least && site->count <= most)
        return;
    const char *range = least == most ? "" : most == INT32_MAX ? " or more" : nk_sql_print(b, " to %d", most);
    nk_sql_fail(b, NK_INVALID, "%s takes %d%s argument%s, not %d", site->name, least, range,
                most == 1 ? "" : "s", site->count);
}

static nk_expr *fit(nk_binder *b, nk_expr *argument, char letter, const char *what)
{
    static const char LETTERS[] = "bifs";
    static const nk_type_id TYPES[] = {NK_BOOL, NK_INT64, NK_FLOAT64, NK_STRING};
    if (letter == 'v')
        return argument;
    const nk_type type = nk_sql_whole_value(b, argument)->type;
    const char *known = strchr(LETTERS, letter);
    if (known)
        return nk_sql_coerce(b, argument, nk_type_of(TYPES[known - LETTERS]), what);
    if (letter == 'a' || (letter == 'n' ? nk_sql_is_number(type) : nk_sql_is_moment(type)))
        return argument;
    if (!nk_sql_is_untyped(b, argument))
        nk_sql_fail(b, NK_TYPE, "%s needs %s, not %s", what,
                    letter == 'n' ? "a number" : "a date or a timestamp", nk_sql_type_name(b, type));
    return nk_sql_cast(b, argument, letter == 'n' ? NK_SQL_TYPE(FLOAT64) : NK_SQL_TIMESTAMP);
}

static nk_expr *build(nk_binder *b, const nk_sql_function_entry *entry, nk_sql_site *site)
{
    const char *letter = entry->signature;
    const int length = (int)strlen(letter);
    check_count(b, site, (int)strcspn(letter, "|+"),
                strchr(letter, '+') ? INT32_MAX : length - (strchr(letter, '|') != NULL));
    for (int i = 0; i < site->count; i++) {
        letter += *letter == '|';
        const char *what =
            site->count > 1 ? nk_sql_print(b, "argument %d of %s", i + 1, site->name) : site->name;
        site->arguments[i] = fit(b, site->arguments[i], (char)(*letter | ('a' - 'A')), what);
        if (isupper((uint8_t)*letter) && !nk_sql_is_constant(site->arguments[i]))
            nk_sql_fail(b, NK_UNSUPPORTED, "%s must be a constant, and not NULL", what);
        letter += letter[1] != '+';
    }
    site->detail = entry->detail;
    return entry->build ? entry->build(b, site)
                        : nk_sql_call(b, entry->detail, NULL, site->count, site->arguments);
}

nk_expr *nk_sql_function(nk_binder *b, const char *name, nk_sql_exprs arguments)
{
    const nk_sql_function_entry *entry = find_scalar(name);
    if (!entry)
        fail_unknown(b, name);
    return build(b, entry,
                 &(nk_sql_site){name, .count = arguments.count,
                                .arguments = nk_sql_list(b, arguments.count, arguments.items).items});
}

static nk_expr *call_user(nk_binder *b, const nk_user_function *function, const nk_sql_site *site)
{
    check_count(b, site, function->argument_count, function->argument_count);
    for (int i = 0; i < site->count; i++)
        site->arguments[i] =
            nk_sql_coerce(b, nk_sql_whole_value(b, site->arguments[i]), function->arguments[i],
                          nk_sql_print(b, "argument %d of %s", i + 1, site->name));
    nk_expr *call = NK_SQL_EXPR(b, nk_user_call, function, site->arguments, 0);
    return function->is_aggregate
               ? nk_sql_aggregate_at(b, site, (nk_aggregation){nk_user_aggregate(function)}, call)
               : call;
}

static const char *name_of(nk_binder *b, const PgQuery__FuncCall *node)
{
    char *name = (char *)nk_sql_print(b, "%s", NK_LAST_NAME(b, node, funcname));
    for (char *at = name; *at; at++)
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at + ('a' - 'A') : *at);
    return name;
}

static nk_sql_site site_of(nk_binder *b, const PgQuery__FuncCall *node, const char *name)
{
    nk_sql_site site = {name, .is_distinct = node->agg_distinct,
                        .order = nk_sql_bind_order(b, node->agg_order, node->n_agg_order)};
    /* percentile_cont(q) WITHIN GROUP (ORDER BY x) is another way to write quantile_cont(x, q). */
    nk_sql_exprs arguments = {0};
    if (node->agg_within_group && strncmp(name, "percentile_", strlen("percentile_")) == 0)
        NK_SQL_EXTEND(b, arguments, site.order.exprs);
    for (size_t i = 0; i < node->n_args; i++)
        NK_SQL_PUSH(b, arguments, nk_sql_bind_operand(b, node->args[i]));
    site.ignores_nulls = nk_sql_token_at(b->source, node->location)[1].role == NK_ROLE_IGNORES_NULLS;
    site.count = arguments.count;
    site.arguments = arguments.items;
    site.filter = node->agg_filter ? nk_sql_bind_condition(b, node->agg_filter, "FILTER") : NULL;
    site.window = node->over ? nk_sql_bind_window(b, node->over) : NULL;
    return site;
}

nk_expr *nk_sql_bind_call(nk_binder *b, const PgQuery__FuncCall *node)
{
    const nk_sql_catalog *catalog = &b->request->catalog;
    if (nk_sql_role(b->source, node->funcname[0]->string->sval) == NK_ROLE_TRY_CAST && node->n_args == 1 &&
        NK_SYNTAX_IS(node->args[0], TYPE_CAST)) {
        const PgQuery__TypeCast *cast = node->args[0]->type_cast;
        nk_expr *x = nk_sql_bind(b, cast->arg);
        return nk_sql_fit_precision(b, nk_sql_try_cast(b, x, nk_sql_read_type(b, cast->type_name)),
                                    cast->type_name);
    }
    const char *name = name_of(b, node);
    const nk_user_function *user =
        catalog->find_function && node->n_funcname == 1 ? catalog->find_function(catalog->host, name) : NULL;
    const nk_sql_function_entry *scalar = find_scalar(name), *aggregate = find_in(nk_sql_aggregates, name);
    const nk_sql_function_entry *window =
        aggregate && !node->over ? NULL : find_in(nk_sql_window_functions, name);
    if (!user && !scalar && !aggregate && !window)
        fail_unknown(b, name);
    const bool is_aggregate = user ? user->is_aggregate : aggregate && !window;
    if (!is_aggregate && (node->agg_star || node->agg_distinct || node->agg_filter || node->n_agg_order))
        nk_sql_fail(b, NK_INVALID, "%s is not an aggregate, so it takes no *, DISTINCT, ORDER BY or FILTER",
                    name);
    if (!is_aggregate && !node->over != (user || !window))
        nk_sql_fail(b, NK_INVALID,
                    node->over ? "%s is not a window function, so it takes no OVER" : "%s needs OVER", name);
    const nk_sql_ids *grouped = b->scope->grouped;
    b->scope->grouped = is_aggregate && !node->over ? NULL : grouped;
    nk_sql_site site = site_of(b, node, name);
    b->scope->grouped = grouped;
    return user ? call_user(b, user, &site)
                : build(b,
                        window      ? window
                        : aggregate ? aggregate
                                    : scalar,
                        &site);
}
