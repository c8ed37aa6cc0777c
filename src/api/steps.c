/* Building plans a step at a time. Each step is a query over its inputs, so that expressions mean just what
 * they do in SQL. The caller's text has a line to itself, which is the one that an error shows. */
#include "api/sql.h"

typedef struct {
    const nk_relation *inputs[2]; /* called "input" if there is one, else "l" and "r" */
    int argument_count;
    const nk_argument *arguments;
} step;

static nk_status name_input(nk_ctx *ctx, const char *name, const nk_relation *input, nk_names *names)
{
    NK_AUTO(nk_named) *entry = NULL;
    NK_TRY(nk_named_new(ctx, NK_NAMED_TABLE, name, &entry));
    entry->table = nk_plan_ref(input->plan);
    return nk_names_add(ctx, names, entry);
}

/* The query is its `parts`, up to a NULL, a line each. */
static nk_status build(nk_api_call *call, step given, const char *const *parts, nk_relation **out)
{
    nk_ctx *ctx = &call->ctx;
    NK_AUTO_TEXT text = {.ctx = ctx};
    NK_AUTO_FREE char *query = NULL;
    NK_AUTO_NAMES names = {0};
    NK_AUTO(nk_plan) *plan = NULL;
    for (; *parts; parts++)
        nk_text_append(&text, "%s\n", *parts);
    NK_TRY(nk_text_finish(&text, &query));
    NK_TRY(name_input(ctx, given.inputs[1] ? "l" : "input", given.inputs[0], &names));
    if (given.inputs[1])
        NK_TRY(name_input(ctx, "r", given.inputs[1], &names));
    NK_TRY(nk_api_query(call, &names, query, given.argument_count, given.arguments, &plan));
    return nk_api_relation_new(call, plan, out);
}

#define LINES(...) ((const char *const[]){__VA_ARGS__, NULL})

#define CHECK_STEP(input, text, out, problem) \
    do {                                      \
        NK_API_NEEDS(out, problem);           \
        *(out) = NULL;                        \
        NK_API_NEEDS(input, problem);         \
        NK_API_NEEDS(text, problem);          \
    } while (0)

nk_code nk_relation_filter(const nk_relation *input, const char *condition, int argument_count,
                           const nk_argument *arguments, nk_relation **out, nk_problem *problem)
{
    CHECK_STEP(input, condition, out, problem);
    const step given = {{input}, argument_count, arguments};
    NK_API_RETURN(input->session, problem,
                  build(call, given, LINES("select * from input where (", condition, ")"), out));
}

nk_code nk_relation_select(const nk_relation *input, const char *columns, int argument_count,
                           const nk_argument *arguments, nk_relation **out, nk_problem *problem)
{
    CHECK_STEP(input, columns, out, problem);
    const step given = {{input}, argument_count, arguments};
    NK_API_RETURN(input->session, problem, build(call, given, LINES("select", columns, "from input"), out));
}

/* Keys may have names of their own, so they are grouped by position. */
static nk_status group(nk_api_call *call, step given, const char *keys, const char *aggregates,
                       nk_relation **out)
{
    if (!keys)
        return build(call, given, LINES("select", aggregates, "from input group by ()"), out);
    NK_AUTO(nk_relation) *keys_alone = NULL;
    NK_AUTO_TEXT text = {.ctx = &call->ctx};
    NK_AUTO_FREE char *positions = NULL;
    NK_TRY(build(call, given, LINES("select", keys, "from input"), &keys_alone));
    for (int k = 0; k < keys_alone->plan->column_count; k++)
        nk_text_append(&text, "%s%d", k ? ", " : "", k + 1);
    NK_TRY(nk_text_finish(&text, &positions));
    return build(call, given, LINES("select", keys, ",", aggregates, "from input group by", positions), out);
}

nk_code nk_relation_group(const nk_relation *input, const char *keys, const char *aggregates,
                          nk_relation **out, nk_problem *problem)
{
    CHECK_STEP(input, aggregates, out, problem);
    NK_API_RETURN(input->session, problem, group(call, (step){{input}}, keys, aggregates, out));
}

nk_code nk_relation_sort(const nk_relation *input, const char *keys, nk_relation **out, nk_problem *problem)
{
    CHECK_STEP(input, keys, out, problem);
    NK_API_RETURN(input->session, problem,
                  build(call, (step){{input}}, LINES("select * from input order by", keys), out));
}

static nk_status join(nk_api_call *call, step given, const char *kind, const char *condition,
                      nk_relation **out)
{
    static const struct {
        const char *kind;
        const char *start;
    } JOINS[] = {
        {"inner", "select * from l join r on ("},
        {"left", "select * from l left join r on ("},
        {"right", "select * from l right join r on ("},
        {"full", "select * from l full join r on ("},
        {"semi", "select * from l where exists (select 1 from r where"},
        {"anti", "select * from l where not exists (select 1 from r where"},
    };
    for (int i = 0; i < NK_COUNT(JOINS); i++) {
        if (strcmp(kind, JOINS[i].kind) == 0)
            return build(call, given, LINES(JOINS[i].start, condition, ")"), out);
    }
    return NK_FAIL(&call->ctx, NK_INVALID, "a join is inner, left, right, full, semi or anti, not '%.100s'",
                   kind);
}

nk_code nk_relation_join(const nk_relation *left, const nk_relation *right, const char *kind,
                         const char *condition, nk_relation **out, nk_problem *problem)
{
    CHECK_STEP(left, condition, out, problem);
    NK_API_NEEDS(right, problem);
    NK_API_NEEDS(kind, problem);
    const step given = {{left, right}};
    NK_API_RETURN(left->session, problem, join(call, given, kind, condition, out));
}

nk_code nk_relation_concat(const nk_relation *first, const nk_relation *second, nk_relation **out,
                           nk_problem *problem)
{
    CHECK_STEP(first, second, out, problem);
    const step given = {{first, second}};
    NK_API_RETURN(first->session, problem,
                  build(call, given, LINES("select * from l union all select * from r"), out));
}
