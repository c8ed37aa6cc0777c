/* See guards.h. */
#include "sql/guards.h"

#include "expr/functions/cast.h"

enum {
    LARGEST_REPEATED = 64 /* a larger condition is computed once, into a column */
};

typedef struct {
    nk_binder *b;
    nk_sql_rel *input;
} guarding;

typedef struct {
    nk_expr *expr;
    bool is_masked; /* it is null on the rows that do not want it */
} guarded;

static nk_expr *narrowed(guarding *g, nk_expr *wanted, nk_expr *condition)
{
    nk_binder *b = g->b;
    nk_expr *both = wanted ? CALL(b, "and", wanted, condition) : condition;
    if (both->size <= LARGEST_REPEATED)
        return both;
    nk_sql_rel *before = g->input;
    const int id = nk_sql_store(b, &g->input, EXPRS(b, both)).items[0];
    g->input->is_guarded |= g->input != before;
    return nk_sql_column(b, id);
}

/* `wanted` is true on the rows whose value matters, or NULL for all. */
static guarded guard(guarding *g, nk_expr *expr, nk_expr *wanted)
{
    nk_binder *b = g->b;
    if (!expr->can_fail)
        return (guarded){expr};
    nk_expr *operands[NK_MAX_OPERANDS] = {0};
    const bool chooses = nk_expr_is_call(expr, "if_else"), coalesces = nk_expr_is_call(expr, "coalesce");
    bool is_masked = false;
    for (int i = 0; i < expr->function->operands; i++) {
        nk_expr *when = wanted;
        if (i && coalesces && expr->arguments[i]->can_fail) {
            when = narrowed(g, wanted, CALL(b, "is_null", operands[0]));
        } else if (i && chooses && expr->arguments[i]->can_fail) {
            nk_expr *holds = CALL(b, "is_true", operands[0]);
            when = narrowed(g, wanted, i == 1 ? holds : CALL(b, "not", holds));
        }
        const guarded operand = guard(g, expr->arguments[i], when);
        operands[i] = operand.expr;
        is_masked |= operand.is_masked;
    }
    const bool is_strict = expr->function->nulls <= NK_NULL_ADDED;
    if (wanted && nk_expr_is_call(expr, "or_fail"))
        operands[1] = nk_sql_only_if(b, wanted, operands[1]);
    else if (wanted && is_strict && !is_masked && operands[0])
        operands[0] = nk_sql_only_if(b, wanted, operands[0]);
    return (guarded){nk_sql_with_operands(b, expr, operands), wanted && is_strict};
}

nk_sql_rel *nk_sql_guard(nk_binder *b, const nk_sql_rel *rel)
{
    guarding g = {b, rel->inputs.items[0]};
    nk_sql_rel model = *rel;
    model.is_guarded = true;
    model.exprs = (nk_sql_exprs){0};
    for (int i = 0; i < rel->exprs.count; i++)
        NK_SQL_PUSH(b, model.exprs, guard(&g, rel->exprs.items[i], NULL).expr);
    return nk_sql_node(b, model, g.input, NULL);
}

bool nk_sql_is_hazardous(const nk_expr *expr)
{
    if (!expr->can_fail)
        return false;
    bool operand_can_fail = false;
    for (int i = 0; i < expr->function->operands; i++) {
        if (nk_sql_is_hazardous(expr->arguments[i]))
            return true;
        operand_can_fail |= expr->arguments[i]->can_fail;
    }
    if (nk_expr_is_cast(expr))
        return nk_operand_type(expr, 0).id == NK_STRING;
    if (nk_expr_is_call(expr, "or_fail") || nk_expr_is_call(expr, "quotient") ||
        nk_expr_is_call(expr, "remainder"))
        return true;
    return !operand_can_fail && !strstr(expr->function->name, "_checked") && expr->type.id != NK_DECIMAL &&
           !nk_expr_is_call(expr, "matches");
}
