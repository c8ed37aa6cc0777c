/* The items of FROM that are not joins: names, files, subqueries and series. */
#include <strings.h>

#include "sql/select.h"

#define NK_SQL_LONGEST_SERIES ((int64_t)1 << 36)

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

static nk_expr *bind_constant(nk_binder *b, const nk_syntax *node, const char *function)
{
    nk_expr *value = nk_sql_bind(b, node);
    if (!nk_sql_is_constant(value))
        nk_sql_fail(b, NK_UNSUPPORTED, "the arguments of %s must be constants, and not NULL", function);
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

/* generate_series includes its end, and range does not. Dates and timestamps go in steps of an interval. */
static nk_sql_table bind_series(nk_binder *b, const PgQuery__FuncCall *call, const char *name,
                                const PgQuery__Alias *alias)
{
    if (call->n_args < 1 || call->n_args > 3)
        nk_sql_fail(b, NK_INVALID, "%s takes 1 to 3 arguments, not %zu", name, call->n_args);
    nk_expr *given[] = {nk_sql_int(b, 0), NULL, nk_sql_int(b, 1)};
    for (size_t i = 0; i < call->n_args; i++)
        given[i + (call->n_args == 1)] = bind_constant(b, call->args[i], name);
    const bool has_times = given[2]->type.id == NK_DURATION;
    int64_t numbers[3];
    for (int i = 0; i < 3; i++) {
        given[i] = nk_sql_coerce(b, given[i],
                                 !has_times ? NK_SQL_TYPE(INT64)
                                 : i < 2    ? NK_SQL_TIMESTAMP
                                            : NK_SQL_INTERVAL,
                                 name);
        if (!nk_sql_is_constant(given[i]))
            nk_sql_fail(b, NK_VALUE, "argument %d of %s is out of range", i + 1, name);
        numbers[i] = given[i]->literal.value.int64;
    }
    if (!numbers[2])
        nk_sql_fail(b, NK_VALUE, "the step of %s cannot be zero", name);
    const int direction = numbers[2] < 0 ? -1 : 1;
    const nk_int128 distance = ((nk_int128)numbers[1] - numbers[0]) * direction - (name[0] == 'r');
    const nk_int128 rows = distance < 0 ? 0 : distance / ((nk_int128)numbers[2] * direction) + 1;
    if (rows > NK_SQL_LONGEST_SERIES)
        nk_sql_fail(b, NK_UNSUPPORTED, "a series has at most 2^36 rows");
    nk_sql_rel *rel =
        nk_sql_leaf(b, NK_SQL_PLAN(b, nk_plan_row_number, nk_sql_bare_rows(b, (int64_t)rows), true));
    nk_expr *steps = CALL(b, "multiply", nk_sql_column(b, rel->columns.items[0]), nk_sql_int(b, numbers[2]));
    nk_expr *value = CALL_TO(b, given[0]->type, "cast", CALL(b, "add", steps, nk_sql_int(b, numbers[0])));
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
