/* Relations: a plan and its session. */
#include "api/api.h"

nk_status nk_api_relation_new(nk_api_call *call, nk_plan *plan, nk_relation **out)
{
    NK_AUTO(nk_relation) *relation = NULL;
    const int64_t size = (int64_t)sizeof *relation + (int64_t)plan->column_count * NK_TYPE_NAME_SIZE;
    NK_ASSIGN_MEMORY(relation, nk_alloc(&call->ctx, size, 1));
    relation->session = nk_session_ref(call->session);
    relation->plan = nk_plan_ref(plan);
    for (int c = 0; c < plan->column_count; c++)
        NK_TRY(nk_api_type_name(call, plan->fields[c].type, relation->type_names[c]));
    *out = NK_MOVE(relation);
    return NK_OK;
}

void nk_relation_free(nk_relation *relation)
{
    if (!relation)
        return;
    nk_plan_unref(relation->plan);
    nk_session_free(relation->session);
    nk_free(relation);
}

int nk_relation_column_count(const nk_relation *relation)
{
    return relation->plan->column_count;
}

static bool has_column(const nk_relation *relation, int column)
{
    return column >= 0 && column < relation->plan->column_count;
}

const char *nk_relation_column_name(const nk_relation *relation, int column)
{
    if (!has_column(relation, column))
        return NULL;
    const char *name = relation->plan->fields[column].name;
    return name ? name : "";
}

const char *nk_relation_column_type(const nk_relation *relation, int column)
{
    return has_column(relation, column) ? relation->type_names[column] : NULL;
}

static nk_status limit(nk_api_call *call, nk_plan *input, int64_t offset, int64_t count, nk_relation **out)
{
    if (offset < 0)
        return NK_FAIL(&call->ctx, NK_INVALID, "a limit's offset cannot be negative");
    const int64_t most = INT64_MAX - offset;
    NK_AUTO(nk_plan) *plan = NULL;
    NK_TRY(nk_plan_limit(&call->ctx, input, offset, count < 0 ? most : NK_MIN(count, most), &plan));
    return nk_api_relation_new(call, plan, out);
}

nk_code nk_relation_limit(const nk_relation *input, int64_t offset, int64_t count, nk_relation **out,
                          nk_problem *problem)
{
    NK_API_NEEDS(out, problem);
    *out = NULL;
    NK_API_NEEDS(input, problem);
    NK_API_RETURN(input->session, problem, limit(call, input->plan, offset, count, out));
}

nk_status nk_api_explain(nk_api_call *call, nk_plan *plan, bool analyze, char **out)
{
    if (analyze)
        NK_TRY(nk_api_check(call));
    return nk_explain(&call->ctx, plan, &(nk_query_options){call->options.optimize}, analyze, out);
}

nk_code nk_relation_explain(const nk_relation *relation, int analyze, char **out, nk_problem *problem)
{
    NK_API_NEEDS(out, problem);
    *out = NULL;
    NK_API_NEEDS(relation, problem);
    NK_API_RETURN(relation->session, problem, nk_api_explain(call, relation->plan, analyze, out));
}

void nk_explanation_free(char *explanation)
{
    nk_free(explanation);
}
