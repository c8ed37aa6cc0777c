/* Joins on any conditions, from the engine's joins on equal keys. */
#include "expr/functions/compare.h"
#include "sql/relation.h"

/* A join's conditions, sorted by what can be done with them. */
typedef struct {
    nk_sql_exprs keys[2];
    bool nulls_equal;
    nk_sql_exprs right_filters;
    nk_sql_exprs rest;
} sorted;

/* A condition on one side alone is a key too: it must be true, as the other side's key always is. */
static void add_one_sided(nk_binder *b, sorted *into, nk_expr *condition, int side)
{
    NK_SQL_PUSH(b, into->keys[side], CALL(b, "is_true", condition));
    NK_SQL_PUSH(b, into->keys[1 - side], nk_sql_bool(b, true));
}

/* Of a call with an operand from each side, the index of the left one. Otherwise -1. */
static int left_operand(nk_binder *b, const nk_expr *call)
{
    const int first = nk_sql_sides(b, call->arguments[0]), second = nk_sql_sides(b, call->arguments[1]);
    return first * second == NK_READS_LEFT * NK_READS_RIGHT ? first != NK_READS_LEFT : -1;
}

static sorted sort_conditions(nk_binder *b, const nk_sql_rel *join)
{
    sorted out = {0};
    nk_sql_exprs never_null = {0};
    const nk_sql_exprs conditions = nk_sql_conjuncts(b, join->exprs);
    nk_sql_mark_sides(b, join->inputs.items[0]->columns, join->inputs.items[1]->columns);
    for (int i = 0; i < conditions.count; i++) {
        nk_expr *condition = conditions.items[i];
        const int sides = nk_sql_sides(b, condition);
        const bool is_same = nk_expr_is_call(condition, "is_same");
        const int left = is_same || nk_expr_is_call(condition, "equal") ? left_operand(b, condition) : -1;
        if (left >= 0) {
            NK_SQL_PUSH(b, out.keys[0], condition->arguments[left]);
            NK_SQL_PUSH(b, out.keys[1], condition->arguments[1 - left]);
            out.nulls_equal |= is_same;
            if (!is_same)
                NK_SQL_PUSH(b, never_null, condition->arguments[1 - left]);
        } else if (join->join == NK_JOIN_INNER || sides == (NK_READS_LEFT | NK_READS_RIGHT)) {
            NK_SQL_PUSH(b, out.rest, condition);
        } else if (sides != NK_READS_LEFT && join->join != NK_JOIN_FULL) {
            NK_SQL_PUSH(b, out.right_filters, condition);
        } else {
            add_one_sided(b, &out, condition, sides == NK_READS_RIGHT);
        }
    }
    for (int i = 0; out.nulls_equal && i < never_null.count; i++) {
        nk_expr *present = nk_sql_not_null(b, never_null.items[i]);
        if (join->join == NK_JOIN_FULL)
            add_one_sided(b, &out, present, 1);
        else
            NK_SQL_PUSH(b, out.right_filters, present);
    }
    return out;
}

static nk_sql_rel *on_keys(nk_binder *b, nk_sql_rel model, nk_sql_rel *left, nk_sql_rel *right,
                           const sorted *conditions)
{
    model.exprs = (nk_sql_exprs){0};
    model.keys = nk_sql_store(b, &left, conditions->keys[0]);
    model.right_keys = nk_sql_store(b, &right, conditions->keys[1]);
    model.nulls_equal = conditions->nulls_equal;
    if (!model.keys.count && model.join >= NK_JOIN_SEMI)
        right = nk_sql_limit(b, right, 0, 1);
    return nk_sql_node(b, model, left, right);
}

/* The comparison that is all that remains of a test for existence, with the left operand first, or NULL. */
static nk_expr *lone_comparison(nk_binder *b, const nk_sql_rel *join, const sorted *conditions)
{
    if (join->join < NK_JOIN_SEMI || conditions->rest.count != 1 ||
        !nk_expr_is_comparison(conditions->rest.items[0]))
        return NULL;
    nk_expr *comparison = conditions->rest.items[0];
    const nk_comparison holds = comparison->function->code;
    nk_sql_mark_sides(b, join->inputs.items[0]->columns, join->inputs.items[1]->columns);
    const int left = left_operand(b, comparison);
    if (left < 0 || (holds == NK_NOT_EQUAL && nk_type_is_float(nk_operand_type(comparison, 0))))
        return NULL;
    return left ? CALL(b, nk_comparison_name(nk_comparison_mirror(holds)), comparison->arguments[1],
                       comparison->arguments[0])
                : comparison;
}

/* Some row of a group is greater than x just if its greatest is, and differs from x just if an extreme does.
 */
static nk_sql_rel *by_extremes(nk_binder *b, const nk_sql_rel *join, nk_sql_rel *right, sorted conditions,
                               const nk_expr *comparison)
{
    nk_expr *compared = comparison->arguments[1];
    nk_sql_exprs stored = conditions.keys[1];
    NK_SQL_PUSH(b, stored, nk_type_is_float(compared->type) ? CALL(b, "nan_to_null", compared) : compared);
    const nk_sql_ids ids = nk_sql_store(b, &right, stored);
    nk_sql_rel extremes = {NK_REL_AGGREGATE};
    for (int i = 0; i < ids.count - 1; i++) {
        if (nk_sql_find_id(b, extremes.keys, ids.items[i]) < 0)
            NK_SQL_PUSH(b, extremes.keys, ids.items[i]);
    }
    nk_sql_exprs tests = {0};
    for (int is_less = 0; is_less < 2; is_less++) {
        if (!(comparison->function->code & (is_less ? NK_WHEN_LESS : NK_WHEN_GREATER)))
            continue;
        const int extreme = nk_sql_new_column(b, NULL, compared->type, true);
        NK_SQL_PUSH(b, extremes.aggregations,
                    (nk_aggregation){nk_aggregate_find(is_less ? "max" : "min"), ids.items[ids.count - 1]});
        NK_SQL_PUSH(b, extremes.defines, extreme);
        NK_SQL_PUSH(b, tests,
                    CALL(b, comparison->function->name, comparison->arguments[0], nk_sql_column(b, extreme)));
    }
    conditions.keys[1] = nk_sql_columns(b, (nk_sql_ids){ids.items, ids.count - 1});
    nk_sql_rel *joined =
        on_keys(b, (nk_sql_rel){NK_REL_JOIN, .join = extremes.keys.count ? NK_JOIN_LEFT : NK_JOIN_INNER},
                join->inputs.items[0], nk_sql_node(b, extremes, right, NULL), &conditions);
    nk_expr *exists = CALL(b, "is_true", nk_sql_chain(b, "or", tests));
    if (join->join == NK_JOIN_MARK)
        return nk_sql_extend(b, joined, join->defines, EXPRS(b, exists));
    return nk_sql_filter(b, joined, EXPRS(b, join->join == NK_JOIN_SEMI ? exists : CALL(b, "not", exists)));
}

/* An inner join finds the matches of each combination of the left values, and the rows then look them up. */
static nk_sql_rel *by_combinations(nk_binder *b, const nk_sql_rel *join, nk_join_kind kind, nk_sql_rel *left,
                                   nk_sql_rel *right)
{
    const nk_sql_ids reads = nk_sql_reads(b, join->exprs);
    nk_sql_ids values = {0};
    for (int i = 0; i < reads.count; i++) {
        if (nk_sql_find_id(b, left->columns, reads.items[i]) >= 0)
            NK_SQL_PUSH(b, values, reads.items[i]);
    }
    nk_sql_rel *combinations = nk_sql_combinations(b, left, values);
    const nk_sql_exprs conditions = nk_sql_rename(b, join->exprs, values, combinations->columns);
    nk_sql_rel *matches = nk_sql_join(b, NK_JOIN_INNER, combinations, right, conditions, -1);
    return nk_sql_join(b, kind, left, matches, nk_sql_all_same(b, values, combinations->columns),
                       kind == NK_JOIN_MARK ? join->defines.items[0] : -1);
}

static nk_sql_rel *by_halves(nk_binder *b, const nk_sql_rel *join)
{
    nk_sql_rel *left = join->inputs.items[0], *right = join->inputs.items[1];
    nk_sql_exprs nulls = {0};
    for (int i = 0; i < left->columns.count; i++)
        NK_SQL_PUSH(b, nulls, nk_sql_null(b, b->fields.items[left->columns.items[i]].type));
    nk_sql_rel *unmatched =
        nk_sql_extend(b, by_combinations(b, join, NK_JOIN_ANTI, right, left), left->columns, nulls);
    nk_sql_rels halves = {0};
    NK_SQL_PUSH(b, halves,
                nk_sql_keep(b, by_combinations(b, join, NK_JOIN_LEFT, left, right), join->columns));
    NK_SQL_PUSH(b, halves, nk_sql_keep(b, unmatched, join->columns));
    return nk_sql_concat(b, halves, join->columns);
}

nk_sql_rel *nk_sql_join_by_keys(nk_binder *b, const nk_sql_rel *join)
{
    const sorted conditions = sort_conditions(b, join);
    nk_sql_rel *left = join->inputs.items[0];
    nk_sql_rel *right = nk_sql_filter(b, join->inputs.items[1], conditions.right_filters);
    if (join->join == NK_JOIN_INNER || !conditions.rest.count)
        return nk_sql_filter(b, on_keys(b, *join, left, right, &conditions), conditions.rest);
    const nk_expr *comparison = lone_comparison(b, join, &conditions);
    if (comparison)
        return by_extremes(b, join, right, conditions, comparison);
    return join->join == NK_JOIN_FULL ? by_halves(b, join)
                                      : by_combinations(b, join, join->join, left, join->inputs.items[1]);
}
