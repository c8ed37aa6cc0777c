/* What an expression can give without running it: nulls, truth under nulls or statistics, and cost. */
#include <math.h>

#include "expr/function.h"
#include "expr/functions/compare.h"

bool nk_expr_nullable(const nk_expr *expr, const nk_field *fields)
{
    if (expr->kind != NK_EXPR_CALL)
        return expr->kind == NK_EXPR_COLUMN ? !fields || fields[expr->column].nullable : !expr->literal.valid;
    const nk_null_rule rule = expr->function->nulls;
    if (rule == NK_NULL_NEVER || rule == NK_NULL_ADDED)
        return rule == NK_NULL_ADDED;
    const bool needs_all = rule == NK_NULL_IF_ALL;
    for (int i = rule == NK_NULL_IF_CHOSEN; i < expr->function->operands; i++) {
        if (nk_expr_nullable(expr->arguments[i], fields) != needs_all)
            return !needs_all;
    }
    return needs_all;
}

double nk_expr_cost(const nk_expr *expr)
{
    if (expr->kind != NK_EXPR_CALL)
        return 0;
    const nk_function *function = expr->function;
    const bool wide = !function->ignores_values && nk_type_width(nk_operand_type(expr, 0)) == 16;
    double cost =
        (nk_operand_type(expr, 0).id == NK_BOOL ? 0.125 : 1) + function->extra_cost + (wide ? 3 : 0);
    for (int i = 0; i < function->operands; i++)
        cost += nk_expr_cost(expr->arguments[i]);
    return cost;
}

/* The set of what an expression may give. A value that is not a bool counts as both true and false. */
enum {
    MAY_BE_FALSE = 1,
    MAY_BE_TRUE = 2,
    MAY_BE_NULL = 4,
    MAY_BE_VALUE = MAY_BE_FALSE | MAY_BE_TRUE,
};

/* One of `is_null` and `stats` is given. */
typedef struct {
    const bool *is_null;
    const nk_column_stats *stats;
    int64_t rows;
} knowledge;

typedef struct {
    const nk_scalar *min; /* NULL if unknown */
    const nk_scalar *max;
    bool may_be_nan;
} bounds;

static bool is_nan(const nk_scalar *value)
{
    return nk_type_is_float(value->type) && isnan(nk_scalar_as_double(value));
}

static const nk_scalar *usable(const nk_scalar *bound)
{
    return bound->valid && !is_nan(bound) ? bound : NULL;
}

static bounds bounds_of(const nk_expr *expr, const knowledge *known)
{
    bounds found = {.may_be_nan = nk_type_is_float(expr->type)};
    if (expr->kind == NK_EXPR_LITERAL) {
        found = (bounds){usable(&expr->literal), usable(&expr->literal), is_nan(&expr->literal)};
    } else if (expr->kind == NK_EXPR_COLUMN && known->stats) {
        found.min = usable(&known->stats[expr->column].min);
        found.max = usable(&known->stats[expr->column].max);
    } else if (nk_expr_is_call(expr, "nan_to_null")) {
        found = bounds_of(expr->arguments[0], known);
        found.may_be_nan = false;
    }
    return found;
}

/* Whether some value of `a` may be below (or, with `or_equal`, at most) some value of `b`. */
static bool may_be_below(bounds a, bounds b, bool or_equal)
{
    return !a.min || !b.max || nk_scalar_compare(a.min, b.max) < (int)or_equal;
}

static bool may_meet(bounds a, bounds b)
{
    return may_be_below(a, b, true) && may_be_below(b, a, true);
}

static int compare_outcomes(const nk_expr *call, const knowledge *known)
{
    const bounds a = bounds_of(call->arguments[0], known);
    const bounds b = bounds_of(call->arguments[1], known);
    const int possible = (may_be_below(a, b, false) ? NK_WHEN_LESS : 0) |
                         (may_meet(a, b) ? NK_WHEN_EQUAL : 0) |
                         (may_be_below(b, a, false) ? NK_WHEN_GREATER : 0);
    const int holds = call->function->code;
    int outcomes = (possible & holds ? MAY_BE_TRUE : 0) | (possible & ~holds ? MAY_BE_FALSE : 0);
    if (a.may_be_nan || b.may_be_nan)
        outcomes |= holds == NK_NOT_EQUAL ? MAY_BE_TRUE : MAY_BE_FALSE;
    return outcomes;
}

static int membership_outcomes(const nk_expr *call, const knowledge *known)
{
    enum {
        LONGEST_CHECKED = 4096
    };
    const bounds range = bounds_of(call->arguments[0], known);
    if (call->argument_count > LONGEST_CHECKED || (!range.min && !range.max))
        return MAY_BE_VALUE;
    for (int i = 1; i < call->argument_count; i++) {
        if (call->arguments[i]->literal.valid && may_meet(range, bounds_of(call->arguments[i], known)))
            return MAY_BE_VALUE;
    }
    return MAY_BE_FALSE;
}

/* The order of `text`, cut to the length of `prefix`, and `prefix`. */
static int compare_head(const nk_string *text, const nk_string *prefix)
{
    const nk_string head = nk_string_view(nk_string_data(text), NK_MIN(text->length, prefix->length));
    return nk_string_compare(&head, prefix);
}

static int prefix_outcomes(const nk_expr *call, const knowledge *known)
{
    const bounds range = bounds_of(call->arguments[0], known);
    const nk_string *prefix = &nk_option(call, 0)->value.string;
    const int low = range.min ? compare_head(&range.min->value.string, prefix) : -1;
    const int high = range.max ? compare_head(&range.max->value.string, prefix) : 1;
    if (low > 0 || high < 0)
        return MAY_BE_FALSE;
    return low == 0 && high == 0 ? MAY_BE_TRUE : MAY_BE_VALUE;
}

static int column_outcomes(const nk_expr *column, const knowledge *known)
{
    if (!known->stats)
        return known->is_null && known->is_null[column->column] ? MAY_BE_NULL : MAY_BE_VALUE | MAY_BE_NULL;
    const nk_column_stats *stats = &known->stats[column->column];
    if (stats->null_count >= known->rows)
        return MAY_BE_NULL;
    int outcomes = MAY_BE_VALUE | (stats->null_count ? MAY_BE_NULL : 0);
    if (column->type.id == NK_BOOL && stats->min.valid && stats->min.value.boolean)
        outcomes &= ~MAY_BE_FALSE;
    if (column->type.id == NK_BOOL && stats->max.valid && !stats->max.value.boolean)
        outcomes &= ~MAY_BE_TRUE;
    return outcomes;
}

/* `and`, where false decides, and `or`, where true does. */
static int connective_outcomes(int a, int b, int deciding)
{
    const int neutral = MAY_BE_VALUE & ~deciding;
    const bool undecided = (a & ~deciding) && (b & ~deciding);
    return ((a | b) & deciding) | (a & b & neutral) | (undecided ? (a | b) & MAY_BE_NULL : 0);
}

/* For a call whose operands are not null; `first` is what its first operand may be. */
static int value_outcomes(const nk_expr *call, int first, const knowledge *known)
{
    if (nk_expr_is_comparison(call))
        return compare_outcomes(call, known);
    if (nk_expr_is_call(call, "not"))
        return (first & MAY_BE_TRUE ? MAY_BE_FALSE : 0) | (first & MAY_BE_FALSE ? MAY_BE_TRUE : 0);
    if (nk_expr_is_call(call, "is_in"))
        return membership_outcomes(call, known);
    if (nk_expr_is_call(call, "starts_with"))
        return prefix_outcomes(call, known);
    return MAY_BE_VALUE;
}

static int outcomes_of(const nk_expr *expr, const knowledge *known)
{
    if (expr->kind == NK_EXPR_COLUMN)
        return column_outcomes(expr, known);
    if (expr->kind == NK_EXPR_LITERAL) {
        if (!expr->literal.valid || expr->type.id != NK_BOOL)
            return expr->literal.valid ? MAY_BE_VALUE : MAY_BE_NULL;
        return expr->literal.value.boolean ? MAY_BE_TRUE : MAY_BE_FALSE;
    }
    const nk_function *function = expr->function;
    int of[NK_MAX_OPERANDS] = {0};
    bool always_null = false;
    int of_any = 0;
    for (int i = 0; i < function->operands; i++) {
        of[i] = outcomes_of(expr->arguments[i], known);
        always_null |= of[i] == MAY_BE_NULL;
        of_any |= of[i];
    }
    switch (function->nulls) {
    case NK_NULL_IF_ANY:
        return always_null ? MAY_BE_NULL : value_outcomes(expr, of[0], known) | (of_any & MAY_BE_NULL);
    case NK_NULL_ADDED:
        return always_null ? MAY_BE_NULL : MAY_BE_VALUE | MAY_BE_NULL;
    case NK_NULL_IF_ALL:
        return (of[0] & MAY_BE_VALUE) | (of[0] & MAY_BE_NULL ? of[1] : 0);
    case NK_NULL_IF_UNDECIDED:
        return connective_outcomes(of[0], of[1], nk_expr_is_call(expr, "or") ? MAY_BE_TRUE : MAY_BE_FALSE);
    case NK_NULL_IF_CHOSEN:
        return (of[0] & MAY_BE_TRUE ? of[1] : 0) | (of[0] & ~MAY_BE_TRUE ? of[2] : 0);
    case NK_NULL_NEVER:
        break;
    }
    if (nk_expr_is_call(expr, "is_null"))
        return (of[0] & MAY_BE_NULL ? MAY_BE_TRUE : 0) | (of[0] & MAY_BE_VALUE ? MAY_BE_FALSE : 0);
    if (nk_expr_is_call(expr, "is_true"))
        return (of[0] & MAY_BE_TRUE) | (of[0] & ~MAY_BE_TRUE ? MAY_BE_FALSE : 0);
    return MAY_BE_VALUE;
}

bool nk_expr_rejects_nulls(const nk_expr *predicate, const bool *is_null)
{
    return !(outcomes_of(predicate, &(knowledge){.is_null = is_null}) & MAY_BE_TRUE);
}

bool nk_expr_may_hold(const nk_expr *predicate, const nk_column_stats *stats, int64_t rows)
{
    return rows > 0 && outcomes_of(predicate, &(knowledge){.stats = stats, .rows = rows}) & MAY_BE_TRUE;
}
