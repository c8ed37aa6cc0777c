/* Running SQL: a session as the binder's catalog, and statements as relations. */
#include "api/sql.h"

#include "api/files.h"
#include "kernel/utf8.h"
#include "sql/sql.h"

/* A request, and what its catalog refers to. */
typedef struct {
    nk_sql_request request;
    nk_api_call *call;
    nk_names names;
    nk_arena memory;
} binding;

static void binding_destroy(binding *self)
{
    nk_names_destroy(&self->names);
    nk_arena_destroy(&self->memory);
}

#define AUTO_BINDING __attribute__((cleanup(binding_destroy))) binding

static nk_status find_table(nk_ctx *ctx, void *host, const char *name, nk_plan **out)
{
    *out = nk_plan_ref(nk_names_find(&((binding *)host)->names, NK_NAMED_TABLE, name)->table);
    return NK_OK;
}

static nk_status open_file(nk_ctx *ctx, void *host, const char *path, const nk_open_options *options,
                           nk_plan **out)
{
    nk_api_call *call = ((binding *)host)->call;
    assert(ctx == &call->ctx);
    return nk_api_open(call, 1, &path, options ? *options : (nk_open_options){0}, out);
}

static const nk_user_function *find_function(void *host, const char *name)
{
    const nk_named *entry = nk_names_find(&((binding *)host)->names, NK_NAMED_FUNCTION, name);
    return entry ? entry->function : NULL;
}

static nk_status read_bytes(nk_ctx *ctx, const nk_argument *argument, nk_scalar *out)
{
    const bool is_text = argument->kind == NK_ARGUMENT_TEXT;
    if (!argument->bytes && (is_text || argument->integer))
        return NK_FAIL(ctx, NK_INVALID, "its `bytes` is NULL");
    const int64_t length = is_text ? (int64_t)strlen(argument->bytes) : argument->integer;
    if (length < 0 || length > NK_STRING_MAX_LENGTH)
        return NK_FAIL(ctx, NK_INVALID, "it cannot have %lld bytes", (long long)length);
    if (is_text && !nk_utf8_valid(argument->bytes, length))
        return NK_FAIL(ctx, NK_VALUE, "it is not UTF-8");
    *out = (nk_scalar){nk_type_of(is_text ? NK_STRING : NK_BINARY),
                       true,
                       {.string = nk_string_view(argument->bytes, (uint32_t)length)}};
    return NK_OK;
}

static nk_status read_argument(nk_ctx *ctx, const nk_argument *argument, nk_scalar *out)
{
    *out = (nk_scalar){nk_type_of(NK_INT64), argument->kind != NK_ARGUMENT_NULL, {.decimal = 0}};
    switch (argument->kind) {
    case NK_ARGUMENT_NULL:
        return NK_OK;
    case NK_ARGUMENT_BOOL:
        out->type = nk_type_of(NK_BOOL);
        out->value.boolean = argument->integer != 0;
        return NK_OK;
    case NK_ARGUMENT_INTEGER:
        out->value.int64 = argument->integer;
        return NK_OK;
    case NK_ARGUMENT_REAL:
        out->type = nk_type_of(NK_FLOAT64);
        out->value.float64 = argument->real;
        return NK_OK;
    case NK_ARGUMENT_TEXT:
    case NK_ARGUMENT_BINARY:
        return read_bytes(ctx, argument, out);
    }
    return NK_FAIL(ctx, NK_INVALID, "there is no kind %d", (int)argument->kind);
}

static nk_status bind_arguments(binding *self, int count, const nk_argument *arguments)
{
    nk_ctx *ctx = &self->call->ctx;
    if (count < 0 || (count && !arguments))
        return NK_FAIL(ctx, NK_INVALID, "there are not %d arguments", count);
    nk_sql_parameter *parameters;
    NK_ARENA_NEW(ctx, &self->memory, parameters, count);
    for (int i = 0; i < count; i++) {
        parameters[i].name = arguments[i].name;
        const nk_status status = read_argument(ctx, &arguments[i], &parameters[i].value);
        if (status != NK_OK)
            nk_error_prefix(ctx, "argument %d", i + 1);
        NK_TRY(status);
    }
    self->request.parameter_count = count;
    self->request.parameters = parameters;
    return NK_OK;
}

/* The names that `self` has already come before the session's. */
static nk_status bind_request(binding *self, const char *text, int count, const nk_argument *arguments)
{
    nk_ctx *ctx = &self->call->ctx;
    const char **tables;
    int table_count = 0;
    NK_TRY(nk_session_names(ctx, self->call->session, &self->names));
    NK_ARENA_NEW(ctx, &self->memory, tables, self->names.count);
    for (int64_t i = 0; i < self->names.count; i++) {
        if (self->names.entries[i]->kind == NK_NAMED_TABLE)
            tables[table_count++] = self->names.entries[i]->name;
    }
    self->request.text = text;
    self->request.catalog = (nk_sql_catalog){.host = self,
                                             .table_count = table_count,
                                             .table_names = tables,
                                             .table = find_table,
                                             .file = open_file,
                                             .find_function = find_function};
    return bind_arguments(self, count, arguments);
}

nk_status nk_api_query(nk_api_call *call, const nk_names *inputs, const char *text, int argument_count,
                       const nk_argument *arguments, nk_plan **out)
{
    AUTO_BINDING self = {.call = call};
    NK_AUTO(nk_sql_statement) *statement = NULL;
    for (int64_t i = 0; i < inputs->count; i++)
        NK_TRY(nk_names_add(&call->ctx, &self.names, inputs->entries[i]));
    NK_TRY(bind_request(&self, text, argument_count, arguments));
    NK_TRY(nk_sql_prepare(&call->ctx, &self.request, &statement));
    *out = nk_plan_ref(statement->plan);
    return NK_OK;
}

static nk_status scan_column(nk_ctx *ctx, const char *name, nk_array *array, nk_plan **out)
{
    NK_AUTO(nk_table) *table = NULL;
    NK_TRY(nk_table_new(ctx, array->length, 1, &table));
    NK_TRY(nk_table_set_column(ctx, table, 0, name, array->type, 1, &array));
    return nk_plan_of_table(ctx, table, out);
}

static nk_status copy(nk_api_call *call, const nk_sql_statement *statement, nk_plan **out)
{
    nk_ctx *ctx = &call->ctx;
    NK_AUTO(nk_array) *rows = NULL;
    NK_TRY(nk_array_new(ctx, nk_type_of(NK_INT64), 1, &rows));
    NK_TRY(nk_buffer_new(ctx, sizeof(int64_t), &rows->values));
    NK_TRY(nk_api_save(call, statement->plan, statement->path ? statement->path : "-",
                       statement->option_count, statement->options, (int64_t *)rows->values->data));
    return scan_column(ctx, "rows", rows, out);
}

static nk_status explain(nk_api_call *call, const nk_sql_statement *statement, nk_plan **out)
{
    nk_ctx *ctx = &call->ctx;
    NK_AUTO_FREE char *text = NULL;
    NK_TRY(nk_api_explain(call, statement->plan, statement->analyze, &text));
    const int64_t size = (int64_t)strlen(text);
    NK_AUTO(nk_array) *lines = NULL;
    NK_TRY(nk_array_new(ctx, nk_type_of(NK_STRING), 0, &lines));
    NK_TRY(nk_buffer_new(ctx, (size + 2) * (int64_t)sizeof(int64_t), &lines->values));
    NK_TRY(nk_buffer_new(ctx, size, &lines->bytes));
    lines->layout = NK_LAYOUT_OFFSETS64;
    int64_t *offsets = (int64_t *)lines->values->data;
    offsets[0] = 0;
    for (const char *line = text; *line; lines->length++, offsets++) {
        const size_t length = strcspn(line, "\n");
        memcpy(lines->bytes->data + offsets[0], line, length);
        offsets[1] = offsets[0] + (int64_t)length;
        line += length + (line[length] == '\n');
    }
    return scan_column(ctx, "plan", lines, out);
}

static nk_status result_of(nk_api_call *call, const nk_sql_statement *statement, nk_relation **out)
{
    if (statement->kind == NK_SQL_QUERY)
        return nk_api_relation_new(call, statement->plan, out);
    NK_AUTO(nk_plan) *plan = NULL;
    NK_TRY((statement->kind == NK_SQL_COPY ? copy : explain)(call, statement, &plan));
    return nk_api_relation_new(call, plan, out);
}

static nk_status run_one(nk_api_call *call, const char *text, int count, const nk_argument *arguments,
                         nk_relation **out)
{
    AUTO_BINDING self = {.call = call};
    NK_AUTO(nk_sql_statement) *statement = NULL;
    NK_TRY(bind_request(&self, text, count, arguments));
    NK_TRY(nk_sql_prepare(&call->ctx, &self.request, &statement));
    return result_of(call, statement, out);
}

nk_code nk_relation_sql(nk_session *session, const char *sql, int argument_count,
                        const nk_argument *arguments, nk_relation **out, nk_problem *problem)
{
    NK_API_NEEDS(out, problem);
    *out = NULL;
    NK_API_NEEDS(session, problem);
    NK_API_NEEDS(sql, problem);
    NK_API_RETURN(session, problem, run_one(call, sql, argument_count, arguments, out));
}

typedef nk_code result_handler(void *data, nk_statement_kind kind, const nk_relation *result,
                               nk_problem *problem);

static nk_status run_script(nk_api_call *call, const char *text, int count, const nk_argument *arguments,
                            result_handler *each, void *data)
{
    static const nk_statement_kind KINDS[] = {[NK_SQL_QUERY] = NK_STATEMENT_QUERY,
                                              [NK_SQL_COPY] = NK_STATEMENT_COPY,
                                              [NK_SQL_EXPLAIN] = NK_STATEMENT_EXPLAIN};
    nk_ctx *ctx = &call->ctx;
    AUTO_BINDING self = {.call = call};
    NK_AUTO(nk_sql_script) *script = NULL;
    NK_TRY(bind_request(&self, text, count, arguments));
    NK_TRY(nk_sql_script_new(ctx, &self.request, &script));
    for (;;) {
        NK_AUTO(nk_sql_statement) *statement = NULL;
        NK_AUTO(nk_relation) *result = NULL;
        NK_TRY(nk_api_check(call));
        NK_TRY(nk_sql_script_next(ctx, script, &statement));
        if (!statement)
            return NK_OK;
        NK_TRY(result_of(call, statement, &result));
        nk_problem problem = {0};
        if (each)
            NK_TRY(
                nk_api_callback_status(ctx, each(data, KINDS[statement->kind], result, &problem), &problem));
    }
}

nk_code nk_session_run(nk_session *session, const char *sql, int argument_count, const nk_argument *arguments,
                       result_handler *each, void *data, nk_problem *problem)
{
    NK_API_NEEDS(session, problem);
    NK_API_NEEDS(sql, problem);
    NK_API_RETURN(session, problem, run_script(call, sql, argument_count, arguments, each, data));
}
