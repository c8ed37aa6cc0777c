/* Statements: queries, COPY, EXPLAIN and views, one after another. */
#include <strings.h>

#include "sql/literals.h"
#include "sql/select.h"

struct nk_sql_script {
    nk_sql_request request;
    nk_sql_source source;
    size_t next;
    nk_sql_shelf views; /* owns the plans, and has room for one from each statement */
    nk_arena memory;
};

typedef struct {
    nk_sql_script *script;
    nk_sql_statement *statement; /* stays without a plan if the statement has no result */
} binding;

static const char *kept(nk_binder *b, nk_arena *arena, const char *text)
{
    const char *copy = nk_arena_copy(b->ctx, arena, text, (int64_t)strlen(text) + 1);
    nk_sql_check(b, copy ? NK_OK : NK_NO_MEMORY);
    return copy;
}

static nk_plan *plan_of(nk_binder *b, nk_sql_query query)
{
    return nk_sql_lower(b, nk_sql_query_of(b, query.rel, query.names, query.exprs).rel);
}

static void bind_query(nk_binder *b, const nk_syntax *node, nk_sql_statement *out)
{
    out->plan = nk_plan_ref(plan_of(b, nk_sql_bind_query(b, node)));
    out->is_ordered = node->select_stmt->n_sort_clause > 0;
}

static const char *value_of(nk_binder *b, const PgQuery__DefElem *option)
{
    const nk_syntax *value = option->arg;
    b->place = option->location < 0 ? b->place : option->location;
    if (!value || NK_SYNTAX_IS(value, BOOLEAN))
        return !value || value->boolean->boolval ? "true" : "false";
    if (NK_SYNTAX_IS(value, INTEGER))
        return nk_sql_print(b, "%d", value->integer->ival);
    if (!NK_SYNTAX_IS(value, STRING) && !NK_SYNTAX_IS(value, FLOAT))
        nk_sql_refuse(b, "a list as the value of an option");
    return NK_SYNTAX_IS(value, FLOAT) ? value->float_->fval : nk_sql_name_of(b, value);
}

static void bind_explain(nk_binder *b, const PgQuery__ExplainStmt *explain, nk_sql_statement *out)
{
    out->kind = NK_SQL_EXPLAIN;
    for (size_t i = 0; i < explain->n_options; i++) {
        const PgQuery__DefElem *option = explain->options[i]->def_elem;
        const char *value = value_of(b, option), *name = nk_sql_name(b, option->defname);
        if (strcasecmp(name, "analyze") != 0)
            nk_sql_refuse(b, nk_sql_print(b, "the option %s of EXPLAIN", name));
        out->analyze =
            strcmp(value, "false") != 0 && strcasecmp(value, "off") != 0 && strcmp(value, "0") != 0;
    }
    bind_query(b, explain->query, out);
}

static nk_sql_query query_of_table(nk_binder *b, const PgQuery__CopyStmt *copy)
{
    b->scope = NK_SQL_NEW(b, nk_sql_scope, 1);
    const nk_sql_table table = nk_sql_bind_named_table(b, copy->relation);
    nk_sql_names all = {0};
    for (int i = 0; i < table.entries.count; i++)
        NK_SQL_PUSH(b, all, table.entries.items[i].name);
    nk_sql_query query = {table.rel};
    for (int i = 0; i < (copy->n_attlist ? (int)copy->n_attlist : all.count); i++) {
        const nk_sql_entry *entry =
            copy->n_attlist ? nk_sql_find_entry(b, table.entries, NULL, nk_sql_name_of(b, copy->attlist[i]))
                            : &table.entries.items[i];
        if (!entry)
            nk_sql_fail_unknown(b, "column", nk_sql_name_of(b, copy->attlist[i]), all);
        NK_SQL_PUSH(b, query.names, entry->name);
        NK_SQL_PUSH(b, query.exprs, entry->expr);
    }
    return query;
}

static const char *target_of(nk_binder *b, const char *written)
{
    if (nk_sql_role(b->source, written) != NK_ROLE_PARAMETER)
        return written;
    const nk_token *token = nk_sql_disguised(b->source, written);
    b->place = token->place;
    const nk_expr *path = nk_sql_parameter_value(b, token->parameter);
    if (!nk_sql_is_constant(path) || path->type.id != NK_STRING)
        nk_sql_fail(b, NK_TYPE, "the path of COPY must be a text");
    return nk_sql_text_of(b, path);
}

static void bind_copy(nk_binder *b, const PgQuery__CopyStmt *copy, nk_sql_statement *out)
{
    if (copy->is_from || copy->is_program)
        nk_sql_refuse(b, copy->is_from ? "COPY FROM" : "COPY to a program");
    out->kind = NK_SQL_COPY;
    out->path = copy->filename[0] ? kept(b, &out->memory, target_of(b, copy->filename)) : NULL;
    nk_file_setting *options =
        nk_arena_alloc(b->ctx, &out->memory, (int64_t)copy->n_options, sizeof *options);
    nk_sql_check(b, options ? NK_OK : NK_NO_MEMORY);
    for (size_t i = 0; i < copy->n_options; i++) {
        const PgQuery__DefElem *option = copy->options[i]->def_elem;
        options[i] = (nk_file_setting){kept(b, &out->memory, nk_sql_name(b, option->defname)),
                                       kept(b, &out->memory, value_of(b, option))};
    }
    out->options = options;
    out->option_count = (int)copy->n_options;
    if (copy->query)
        bind_query(b, copy->query, out);
    else
        out->plan = nk_plan_ref(plan_of(b, query_of_table(b, copy)));
}

static void forget_view(nk_sql_shelf *views, int index)
{
    nk_plan_unref(views->plans.items[index]);
    views->plans.items[index] = views->plans.items[--views->plans.count];
    views->names.items[index] = views->names.items[--views->names.count];
}

static void create_view(nk_binder *b, nk_sql_script *script, const PgQuery__ViewStmt *view)
{
    nk_sql_shelf *views = &script->views;
    b->place = view->view->location;
    if (view->view->schemaname[0])
        nk_sql_refuse(b, "a view in a schema");
    const char *name = kept(b, &script->memory, nk_sql_name(b, view->view->relname));
    const int old = nk_sql_find_name(views->names.items, views->names.count, name);
    if (old >= 0 && !view->replace)
        nk_sql_fail(b, NK_INVALID, "there is already a view named \"%s\"", name);
    nk_plan *plan =
        plan_of(b, nk_sql_with_names(b, nk_sql_bind_query(b, view->query), view->aliases, view->n_aliases));
    if (old >= 0)
        forget_view(views, old);
    views->names.items[views->names.count++] = name;
    views->plans.items[views->plans.count++] = nk_plan_ref(plan);
}

static void drop_views(nk_binder *b, nk_sql_shelf *views, const PgQuery__DropStmt *drop)
{
    for (size_t i = 0; i < drop->n_objects; i++) {
        const char *name = NK_LAST_NAME(b, drop->objects[i]->list, items);
        const int found = nk_sql_find_name(views->names.items, views->names.count, name);
        if (found >= 0)
            forget_view(views, found);
        else if (!drop->missing_ok)
            nk_sql_fail_unknown(b, "view", name, views->names);
    }
}

static const nk_token *first_token_of(const nk_sql_source *source, const PgQuery__RawStmt *statement)
{
    const nk_token *token = nk_sql_token_at(source, statement->stmt_location);
    while (token->kind == ';')
        token++;
    return token;
}

static void bind_statement(nk_binder *b, void *state)
{
    const binding *work = state;
    const PgQuery__RawStmt *statement = b->source->tree->stmts[work->script->next++];
    const nk_token *first = first_token_of(b->source, statement);
    const nk_syntax *node = statement->stmt;
    b->place = first->place;
    b->null = nk_sql_null(b, NK_SQL_TYPE(INT32));
    for (int i = 0; i < b->request->parameter_count; i++)
        b->has_named_parameters |= b->request->parameters[i].name != NULL;
    if (NK_SYNTAX_IS(node, SELECT_STMT))
        bind_query(b, node, work->statement);
    else if (NK_SYNTAX_IS(node, EXPLAIN_STMT))
        bind_explain(b, node->explain_stmt, work->statement);
    else if (NK_SYNTAX_IS(node, COPY_STMT))
        bind_copy(b, node->copy_stmt, work->statement);
    else if (NK_SYNTAX_IS(node, VIEW_STMT))
        create_view(b, work->script, node->view_stmt);
    else if (NK_SYNTAX_IS(node, DROP_STMT) &&
             node->drop_stmt->remove_type == PG_QUERY__OBJECT_TYPE__OBJECT_VIEW)
        drop_views(b, &work->script->views, node->drop_stmt);
    else
        nk_sql_fail(b, NK_UNSUPPORTED,
                    "this statement is not supported; there are SELECT, VALUES, COPY ... TO, EXPLAIN, CREATE "
                    "VIEW and DROP VIEW");
}

static nk_status attempt(nk_ctx *ctx, nk_sql_script *script, void (*work)(nk_binder *b, void *state),
                         void *state, nk_arena *keep)
{
    return nk_sql_attempt(&(nk_binder){ctx, &script->request, &script->source, &script->views}, work, state,
                          keep);
}

static void parse(nk_binder *b, void *state)
{
    nk_sql_shelf *views = state;
    nk_sql_parse(b);
    views->names.items = NK_SQL_NEW(b, const char *, (int64_t)b->source->tree->n_stmts);
    views->plans.items = NK_SQL_NEW(b, nk_plan *, (int64_t)b->source->tree->n_stmts);
}

nk_status nk_sql_script_new(nk_ctx *ctx, const nk_sql_request *request, nk_sql_script **out)
{
    NK_AUTO(nk_sql_script) *script = NULL;
    NK_NEW_ZEROED(ctx, script, 1);
    script->request = *request;
    script->source.text = request->text;
    NK_TRY(attempt(ctx, script, parse, &script->views, &script->memory));
    *out = NK_MOVE(script);
    return NK_OK;
}

nk_status nk_sql_script_next(nk_ctx *ctx, nk_sql_script *script, nk_sql_statement **out)
{
    NK_AUTO(nk_sql_statement) *statement = NULL;
    NK_NEW_ZEROED(ctx, statement, 1);
    while (!statement->plan && script->next < script->source.tree->n_stmts)
        NK_TRY(attempt(ctx, script, bind_statement, &(binding){script, statement}, NULL));
    *out = statement->plan ? NK_MOVE(statement) : NULL;
    return NK_OK;
}

void nk_sql_script_free(nk_sql_script *script)
{
    if (!script)
        return;
    for (int i = 0; i < script->views.plans.count; i++)
        nk_plan_unref(script->views.plans.items[i]);
    nk_arena_destroy(&script->memory);
    nk_free(script);
}

void nk_sql_statement_free(nk_sql_statement *statement)
{
    if (!statement)
        return;
    nk_plan_unref(statement->plan);
    nk_arena_destroy(&statement->memory);
    nk_free(statement);
}

nk_status nk_sql_prepare(nk_ctx *ctx, const nk_sql_request *request, nk_sql_statement **out)
{
    NK_AUTO(nk_sql_script) *script = NULL;
    NK_AUTO(nk_sql_statement) *statement = NULL;
    NK_AUTO(nk_sql_statement) *another = NULL;
    NK_TRY(nk_sql_script_new(ctx, request, &script));
    NK_TRY(nk_sql_script_next(ctx, script, &statement));
    NK_TRY(nk_sql_script_next(ctx, script, &another));
    if (!statement || another)
        return NK_FAIL(ctx, NK_INVALID, "the SQL must have one query, but has %s",
                       another ? "several" : "none");
    int given = 0;
    for (int i = 0; i < request->parameter_count; i++)
        given += !request->parameters[i].name;
    if (given > script->source.parameters_used)
        return NK_FAIL(ctx, NK_INVALID, "there are values for %d parameters, but the SQL has %d", given,
                       script->source.parameters_used);
    *out = NK_MOVE(statement);
    return NK_OK;
}
