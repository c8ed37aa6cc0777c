/* The items of FROM that are not joins: names, files, subqueries and series. */
#include <strings.h>

#include "sql/functions.h"
#include "sql/literals.h"
#include "sql/select.h"

#define NK_SQL_LONGEST_SERIES ((int64_t)1 << 36)

enum {
    SHORTEST_MONTH = 28
};

nk_sql_table nk_sql_as_table(nk_binder *b, nk_sql_query query, const char *name, const PgQuery__Alias *alias)
{
    if (alias) {
        name = nk_sql_role(b->source, alias->aliasname) == NK_ROLE_NO_ALIAS
                   ? NULL
                   : nk_sql_name(b, alias->aliasname);
        query = nk_sql_with_names(b, query, alias->colnames, alias->n_colnames);
    }
    /* A leaf is new already, whereas a query of WITH may be used again. */
    if (query.rel->kind != NK_REL_PLAN)
        query = nk_sql_query_of(b, query.rel, query.names, query.exprs);
    nk_sql_table table = {query.rel};
    for (int i = 0; i < query.names.count; i++)
        NK_SQL_PUSH(b, table.entries, (nk_sql_entry){name, query.names.items[i], query.exprs.items[i]});
    return table;
}

static nk_sql_query query_of_plan(nk_binder *b, nk_plan *plan)
{
    nk_sql_query query = {nk_sql_leaf(b, plan)};
    query.exprs = nk_sql_columns(b, query.rel->columns);
    for (int i = 0; i < plan->column_count; i++)
        NK_SQL_PUSH(b, query.names, plan->fields[i].name ? plan->fields[i].name : "");
    return query;
}

static nk_plan *on_shelf(const nk_sql_shelf *shelf, const char *name)
{
    for (int i = 0; i < shelf->names.count; i++) {
        if (strcmp(shelf->names.items[i], name) == 0)
            return shelf->plans.items[i];
    }
    return NULL;
}

static nk_plan *shelve(nk_binder *b, nk_sql_shelf *shelf, const char *name, nk_plan *plan)
{
    NK_SQL_PUSH(b, shelf->names, name);
    NK_SQL_PUSH(b, shelf->plans, plan);
    return plan;
}

static nk_status open_file(nk_ctx *ctx, const nk_sql_catalog *catalog, const char *path,
                           const nk_open_options *options, nk_plan **out)
{
    return catalog->file ? catalog->file(ctx, catalog->host, path, options, out)
                         : nk_open_paths(ctx, 1, &path, options, out);
}

/* A file goes by its name without folders and suffixes. */
static nk_sql_table bind_file(nk_binder *b, const char *path, const nk_open_options *options,
                              const PgQuery__Alias *alias)
{
    nk_plan *plan = options->setting_count ? NULL : on_shelf(&b->files, path);
    if (!plan)
        plan = NK_SQL_PLAN(b, open_file, &b->request->catalog, path, options);
    if (!options->setting_count && !on_shelf(&b->files, path))
        shelve(b, &b->files, path, plan);
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    return nk_sql_as_table(b, query_of_plan(b, plan), nk_sql_print(b, "%.*s", (int)strcspn(name, "."), name),
                           alias);
}

static const nk_sql_query *find_cte(nk_binder *b, const char *name, nk_sql_names *known)
{
    for (const nk_sql_scope *scope = b->scope; scope; scope = scope->parent) {
        if (scope->recursive_name && strcasecmp(scope->recursive_name, name) == 0)
            nk_sql_refuse(b, "a recursive query");
        const int found = nk_sql_find_name(scope->cte_names.items, scope->cte_names.count, name);
        nk_sql_spend(b, 4 * (int64_t)scope->cte_names.count);
        if (found >= 0)
            return &scope->ctes.items[found];
        if (known)
            NK_SQL_EXTEND(b, *known, scope->cte_names);
    }
    return NULL;
}

static nk_plan *find_plan(nk_binder *b, const char *name)
{
    const nk_sql_catalog *catalog = &b->request->catalog;
    const int view = nk_sql_find_name(b->views->names.items, b->views->names.count, name);
    if (view >= 0)
        return b->views->plans.items[view];
    const int table = nk_sql_find_name(catalog->table_names, catalog->table_count, name);
    if (table >= 0) {
        name = catalog->table_names[table];
        nk_plan *plan = on_shelf(&b->tables, name);
        return plan ? plan : shelve(b, &b->tables, name, NK_SQL_PLAN(b, catalog->table, catalog->host, name));
    }
    if (strpbrk(name, "./"))
        nk_sql_fail(b, NK_INVALID, "there is no table named \"%s\"; a path goes in single quotes", name);
    nk_sql_names known = {0};
    (void)find_cte(b, name, &known);
    NK_SQL_EXTEND(b, known, b->views->names);
    for (int i = 0; i < catalog->table_count; i++)
        NK_SQL_PUSH(b, known, catalog->table_names[i]);
    nk_sql_fail_unknown(b, "table", name, known);
}

nk_sql_table nk_sql_bind_named_table(nk_binder *b, const PgQuery__RangeVar *node)
{
    const char *name = nk_sql_name(b, node->relname);
    b->place = node->location;
    if (nk_sql_role(b->source, node->relname) == NK_ROLE_PATH)
        return bind_file(b, name, &(nk_open_options){0}, node->alias);
    const char *whole =
        node->schemaname[0] ? nk_sql_print(b, "%s.%s", nk_sql_name(b, node->schemaname), name) : name;
    whole = node->catalogname[0] ? nk_sql_print(b, "%s.%s", nk_sql_name(b, node->catalogname), whole) : whole;
    const nk_sql_query *cte = find_cte(b, whole, NULL);
    return nk_sql_as_table(b, cte ? *cte : query_of_plan(b, find_plan(b, whole)), name, node->alias);
}

static void check_constant(nk_binder *b, const nk_expr *value, const char *function)
{
    if (!nk_sql_is_constant(value))
        nk_sql_fail(b, NK_UNSUPPORTED, "the arguments of %s must be constants, and not NULL", function);
}

static nk_expr *bind_constant(nk_binder *b, const nk_syntax *node, const char *function)
{
    nk_expr *value = nk_sql_bind(b, node);
    check_constant(b, value, function);
    return value;
}

/* `name => value`, or `name = value`. */
static nk_file_setting bind_setting(nk_binder *b, const nk_syntax *node, const char *function)
{
    const bool is_equation = NK_SYNTAX_IS(node, A_EXPR) && NK_SYNTAX_IS(node->a_expr->lexpr, COLUMN_REF) &&
                             strcmp(NK_LAST_NAME(b, node->a_expr, name), "=") == 0 &&
                             node->a_expr->kind == PG_QUERY__A__EXPR__KIND__AEXPR_OP;
    if (!is_equation && !NK_SYNTAX_IS(node, NAMED_ARG_EXPR))
        nk_sql_fail(b, NK_INVALID, "after its path, %s takes settings such as sep = ';'", function);
    nk_expr *value =
        bind_constant(b, is_equation ? node->a_expr->rexpr : node->named_arg_expr->arg, function);
    return (nk_file_setting){is_equation ? NK_LAST_NAME(b, node->a_expr->lexpr->column_ref, fields)
                                         : nk_sql_name(b, node->named_arg_expr->name),
                             nk_sql_text_of(b, nk_sql_cast(b, value, NK_SQL_TYPE(STRING)))};
}

static nk_sql_table bind_reader(nk_binder *b, const PgQuery__FuncCall *call, const char *name,
                                const PgQuery__Alias *alias)
{
    if (!call->n_args)
        nk_sql_fail(b, NK_INVALID, "%s needs a path", name);
    const char *path =
        nk_sql_text_of(b, nk_sql_coerce(b, bind_constant(b, call->args[0], name), NK_SQL_TYPE(STRING), name));
    NK_SQL_LIST(nk_file_setting) settings = {0};
    if (strcmp(name, "read") != 0)
        NK_SQL_PUSH(b, settings, (nk_file_setting){"format", name + strlen("read_")});
    for (size_t i = 1; i < call->n_args; i++)
        NK_SQL_PUSH(b, settings, bind_setting(b, call->args[i], name));
    return bind_file(b, path, &(nk_open_options){settings.count, settings.items}, alias);
}

static int64_t number_of(nk_binder *b, nk_expr **given, nk_type type, const char *name)
{
    *given = nk_sql_coerce(b, *given, type, name);
    if (!nk_sql_is_constant(*given))
        nk_sql_fail(b, NK_VALUE, "an argument of %s is out of range", name);
    return (*given)->literal.value.int64;
}

/* One column, which counts the rows from 0. */
static nk_sql_rel *numbered_rows(nk_binder *b, nk_int128 rows)
{
    if (rows > NK_SQL_LONGEST_SERIES)
        nk_sql_fail(b, NK_UNSUPPORTED, "a series has at most 2^36 rows");
    return nk_sql_leaf(b, NK_SQL_PLAN(b, nk_plan_row_number, nk_sql_bare_rows(b, (int64_t)rows), true));
}

/* `given` has the start, the end and the step. Returns the values, over the rows of `*rel`. */
static nk_expr *even_series(nk_binder *b, nk_expr **given, const char *name, nk_sql_rel **rel)
{
    const bool has_times = given[2]->type.id == NK_DURATION;
    const nk_type type = has_times ? NK_SQL_TIMESTAMP : NK_SQL_TYPE(INT64);
    const int64_t start = number_of(b, &given[0], type, name), end = number_of(b, &given[1], type, name);
    const int64_t step = number_of(b, &given[2], has_times ? NK_SQL_INTERVAL : type, name);
    if (!step)
        nk_sql_fail(b, NK_VALUE, "the step of %s cannot be zero", name);
    const int direction = step < 0 ? -1 : 1;
    const nk_int128 distance = ((nk_int128)end - start) * direction - (name[0] == 'r');
    *rel = numbered_rows(b, distance < 0 ? 0 : distance / ((nk_int128)step * direction) + 1);
    nk_expr *steps = CALL(b, "multiply", nk_sql_column(b, (*rel)->columns.items[0]), nk_sql_int(b, step));
    return CALL_TO(b, type, "cast", CALL(b, "add", steps, nk_sql_int(b, start)));
}

/* From a later day of the month, systems disagree on what follows February. */
static nk_expr *monthly_series(nk_binder *b, nk_expr **given, const char *name, nk_sql_rel **rel)
{
    const nk_type integer = NK_SQL_TYPE(INT64);
    nk_expr *months = given[2]->arguments[0], *rest = CALL_TO(b, integer, "cast", given[2]->arguments[1]);
    for (int i = 0; i < 2; i++)
        (void)number_of(b, &given[i], NK_SQL_TIMESTAMP, name);
    nk_expr *day = nk_sql_function(b, "day", EXPRS(b, given[0]));
    if (number_of(b, &rest, integer, name) || number_of(b, &day, integer, name) > SHORTEST_MONTH)
        nk_sql_refuse(b, "a series in months that starts after the 28th, or whose step also has days,");
    const bool rises = number_of(b, &months, integer, name) > 0;
    nk_expr *apart = nk_sql_function(b, "date_diff", EXPRS(b, nk_sql_text(b, "month"), given[0], given[1]));
    nk_expr *steps = CALL(b, "floor_divide", apart, months);
    *rel = numbered_rows(b, NK_MAX(number_of(b, &steps, integer, name) + 1, 0));
    nk_expr *value = nk_sql_arithmetic(
        b, '+', given[0], nk_sql_arithmetic(b, '*', given[2], nk_sql_column(b, (*rel)->columns.items[0])));
    const char *within = name[0] == 'r' ? (rises ? "<" : ">") : (rises ? "<=" : ">=");
    *rel = nk_sql_filter(b, *rel, EXPRS(b, nk_sql_compare(b, within, value, given[1])));
    return value;
}

static nk_expr *bind_step(nk_binder *b, const nk_syntax *node, const nk_expr *start, const char *name)
{
    nk_expr *step = nk_sql_bind_operand(b, node);
    if (nk_sql_is_moment(start->type) && step->type.id == NK_STRING && nk_sql_is_constant(step))
        return nk_sql_read_interval(b, nk_sql_text_of(b, step));
    const bool has_months = nk_sql_has_months(step);
    for (int i = 0; i <= has_months; i++)
        check_constant(b, has_months ? step->arguments[i] : step, name);
    return step;
}

/* generate_series includes its end, and range does not. Dates and timestamps go in steps of an interval. */
static nk_sql_table bind_series(nk_binder *b, const PgQuery__FuncCall *call, const char *name,
                                const PgQuery__Alias *alias)
{
    if (call->n_args < 1 || call->n_args > 3)
        nk_sql_fail(b, NK_INVALID, "%s takes 1 to 3 arguments, not %zu", name, call->n_args);
    nk_expr *given[] = {nk_sql_int(b, 0), nk_sql_int(b, 0), nk_sql_int(b, 1)};
    for (size_t i = 0; i < NK_MIN(call->n_args, 2); i++)
        given[i + (call->n_args == 1)] = bind_constant(b, call->args[i], name);
    if (call->n_args == 3)
        given[2] = bind_step(b, call->args[2], given[0], name);
    nk_sql_rel *rel;
    nk_expr *value = (nk_sql_has_months(given[2]) ? monthly_series : even_series)(b, given, name, &rel);
    nk_sql_table table =
        nk_sql_as_table(b, nk_sql_query_of(b, rel, (nk_sql_names){&name, 1}, EXPRS(b, value)), name, alias);
    assert(table.entries.items);
    if (alias && !alias->n_colnames)
        table.entries.items[0].name = table.entries.items[0].table;
    return table;
}

static nk_sql_table bind_function(nk_binder *b, const PgQuery__RangeFunction *node)
{
    static const char *const NAMES[] = {"generate_series", "range",     "read",      "read_parquet",
                                        "read_csv",        "read_json", "read_arrow"};
    const nk_syntax *call = node->functions[0]->list->items[0];
    b->place = nk_syntax_place(call);
    if (node->is_rowsfrom || node->ordinality || node->n_coldeflist || !NK_SYNTAX_IS(call, FUNC_CALL))
        nk_sql_refuse(b, "this use of a function in FROM");
    const char *name = NK_LAST_NAME(b, call->func_call, funcname);
    const int found = nk_sql_find_name(NAMES, NK_COUNT(NAMES), name);
    if (found < 0 && strcasecmp(name, "unnest") == 0)
        nk_sql_refuse(b, "UNNEST");
    if (found < 0)
        nk_sql_fail_unknown(b, "table function", name, (nk_sql_names){(const char **)NAMES, NK_COUNT(NAMES)});
    return (found < 2 ? bind_series : bind_reader)(b, call->func_call, NAMES[found], node->alias);
}

nk_sql_table nk_sql_bind_table(nk_binder *b, const nk_syntax *node)
{
    if (NK_SYNTAX_IS(node, RANGE_VAR))
        return nk_sql_bind_named_table(b, node->range_var);
    if (NK_SYNTAX_IS(node, RANGE_FUNCTION))
        return bind_function(b, node->range_function);
    b->place = nk_syntax_place(node) < 0 ? b->place : nk_syntax_place(node);
    if (!NK_SYNTAX_IS(node, RANGE_SUBSELECT))
        nk_sql_refuse(b, NK_SYNTAX_IS(node, RANGE_TABLE_SAMPLE) ? "TABLESAMPLE" : "this kind of table");
    if (!node->range_subselect->lateral)
        b->scope->entries = (nk_sql_entries){0};
    return nk_sql_as_table(b, nk_sql_bind_query(b, node->range_subselect->subquery), NULL,
                           node->range_subselect->alias);
}
