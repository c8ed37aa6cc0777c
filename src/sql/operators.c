/* Operators: comparisons, IN with a list, BETWEEN, and the way to all the others. */
#include "sql/expressions.h"
#include "sql/functions.h"

#define KIND(name) PG_QUERY__A__EXPR__KIND__AEXPR_##name

static const char *const COMPARISONS[][2] = {
    {"=", "equal"},       {"==", "equal"},  {"<>", "not_equal"},     {"<", "less"},
    {"<=", "less_equal"}, {">", "greater"}, {">=", "greater_equal"},
};

/* The operators that are functions by another name. */
static const char *const FUNCTIONS[][2] = {
    {"^", "power"},       {"&", "bitand"},       {"|", "bitor"},        {"#", "xor"},
    {"<<", "shift_left"}, {">>", "shift_right"}, {"^@", "starts_with"},
};

static const char *look_up(const char *const (*table)[2], int count, const char *symbol)
{
    for (int i = 0; i < count; i++) {
        if (strcmp(table[i][0], symbol) == 0)
            return table[i][1];
    }
    return NULL;
}

static nk_expr *on_one_type(nk_binder *b, const char *function, nk_expr *left, nk_expr *right)
{
    nk_expr *both[] = {left, right};
    nk_sql_unify(b, (nk_sql_exprs){both, 2}, "a comparison");
    if (both[0]->type.id == NK_CARRIED)
        nk_sql_refuse(b, nk_sql_print(b, "comparing values of %s", nk_sql_type_name(b, both[0]->type)));
    return CALL(b, function, both[0], both[1]);
}

nk_expr *nk_sql_compare(nk_binder *b, const char *symbol, nk_expr *left, nk_expr *right)
{
    const char *function = look_up(COMPARISONS, NK_COUNT(COMPARISONS), symbol);
    if (!function)
        nk_sql_refuse(b, nk_sql_print(b, "the operator %s in this place", symbol));
    return on_one_type(b, function, left, right);
}

static void check_lengths(nk_binder *b, nk_sql_exprs left, nk_sql_exprs right)
{
    if (left.count != right.count)
        nk_sql_fail(b, NK_INVALID, "%d value%s cannot be compared with %d", left.count,
                    left.count == 1 ? "" : "s", right.count);
}

nk_expr *nk_sql_compare_rows(nk_binder *b, const char *symbol, nk_sql_exprs left, nk_sql_exprs right)
{
    check_lengths(b, left, right);
    assert(left.count > 0);
    nk_sql_exprs items = {0};
    for (int i = 0; i < left.count; i++)
        NK_SQL_PUSH(b, items, nk_sql_compare(b, symbol, left.items[i], right.items[i]));
    if (symbol[0] == '=' || strcmp(symbol, "<>") == 0)
        return nk_sql_chain(b, symbol[0] == '=' ? "and" : "or", items);
    /* The first pair that is not equal decides. */
    nk_expr *result = items.items[left.count - 1];
    for (int i = left.count - 2; i >= 0; i--)
        result =
            CALL(b, "if_else", nk_sql_compare(b, "=", left.items[i], right.items[i]), result, items.items[i]);
    return result;
}

static nk_expr *bind_same(nk_binder *b, const PgQuery__AExpr *node)
{
    const nk_sql_exprs left = nk_sql_bind_row(b, node->lexpr), right = nk_sql_bind_row(b, node->rexpr);
    check_lengths(b, left, right);
    for (int i = 0; i < left.count; i++)
        left.items[i] = on_one_type(b, "is_same", left.items[i], right.items[i]);
    return nk_sql_chain(b, "and", left);
}

/* The constants of the list are looked up at once. A null among them makes every miss unknown. */
static nk_expr *is_among(nk_binder *b, nk_expr *subject, const PgQuery__List *list)
{
    nk_sql_exprs constants = EXPRS(b, subject), tests = {0};
    bool has_null = false;
    for (size_t i = 0; i < list->n_items; i++) {
        nk_expr *item = nk_sql_bind(b, list->items[i]);
        if (nk_sql_is_constant(item))
            NK_SQL_PUSH(b, constants, item);
        else if (!nk_sql_is_null(item))
            NK_SQL_PUSH(b, tests, nk_sql_compare(b, "=", subject, item));
        has_null |= nk_sql_is_null(item);
    }
    nk_sql_unify(b, constants, "IN");
    if (constants.count > 1)
        NK_SQL_PUSH(
            b, tests,
            nk_sql_call(b, constants.count > 2 ? "is_in" : "equal", NULL, constants.count, constants.items));
    if (has_null)
        NK_SQL_PUSH(b, tests, nk_sql_null(b, NK_SQL_TYPE(BOOL)));
    return nk_sql_chain(b, "or", tests);
}

static nk_expr *bind_in(nk_binder *b, const PgQuery__AExpr *node)
{
    const nk_sql_exprs subject = nk_sql_bind_row(b, node->lexpr);
    const PgQuery__List *list = node->rexpr->list;
    if (subject.count == 1)
        return is_among(b, subject.items[0], list);
    nk_sql_exprs tests = {0};
    for (size_t i = 0; i < list->n_items; i++)
        NK_SQL_PUSH(b, tests, nk_sql_compare_rows(b, "=", subject, nk_sql_bind_row(b, list->items[i])));
    return nk_sql_chain(b, "or", tests);
}

static nk_expr *is_between(nk_binder *b, nk_expr *x, nk_expr *low, nk_expr *high)
{
    return CALL(b, "and", nk_sql_compare(b, ">=", x, low), nk_sql_compare(b, "<=", x, high));
}

static nk_expr *bind_between(nk_binder *b, const PgQuery__AExpr *node)
{
    nk_expr *x = nk_sql_bind(b, node->lexpr);
    const nk_sql_exprs ends = nk_sql_bind_all(b, node->rexpr->list->items, 2);
    nk_expr *within = is_between(b, x, ends.items[0], ends.items[1]);
    if (node->kind == KIND(BETWEEN_SYM) || node->kind == KIND(NOT_BETWEEN_SYM))
        within = CALL(b, "or", within, is_between(b, x, ends.items[1], ends.items[0]));
    return node->kind == KIND(NOT_BETWEEN) || node->kind == KIND(NOT_BETWEEN_SYM) ? CALL(b, "not", within)
                                                                                  : within;
}

static nk_expr *bind_prefix(nk_binder *b, const char *symbol, const nk_syntax *operand)
{
    if (strcmp(symbol, "-") == 0)
        return nk_sql_negate(b, nk_sql_bind_operand(b, operand));
    if (strcmp(symbol, "+") == 0)
        return nk_sql_bind_operand(b, operand);
    if (strcmp(symbol, "~") != 0)
        nk_sql_refuse(b, nk_sql_print(b, "the operator %s before a value", symbol));
    return CALL(b, "bit_not", nk_sql_coerce(b, nk_sql_bind(b, operand), NK_SQL_TYPE(INT64), "~"));
}

static nk_expr *bind_infix(nk_binder *b, const char *symbol, const PgQuery__AExpr *node)
{
    if (look_up(COMPARISONS, NK_COUNT(COMPARISONS), symbol)) {
        const nk_sql_exprs left = nk_sql_bind_row(b, node->lexpr);
        return nk_sql_compare_rows(b, symbol, left, nk_sql_bind_row(b, node->rexpr));
    }
    if (symbol[symbol[0] == '!'] == '~')
        return nk_sql_bind_pattern(b, node);
    if (!symbol[1] && strchr("+-*/%", symbol[0])) {
        const bool cuts = nk_sql_token_spells(b->source, nk_sql_token_at(b->source, node->location), "//");
        nk_expr *left = nk_sql_bind_operand(b, node->lexpr);
        return nk_sql_arithmetic(b, cuts ? 'q' : symbol[0], left, nk_sql_bind_operand(b, node->rexpr));
    }
    const char *function = look_up(FUNCTIONS, NK_COUNT(FUNCTIONS), symbol);
    if (!function && strcmp(symbol, "||") != 0)
        nk_sql_refuse(b, nk_sql_print(b, "the operator %s", symbol));
    const nk_sql_exprs both = nk_sql_bind_all(b, (nk_syntax *[]){node->lexpr, node->rexpr}, 2);
    if (function)
        return nk_sql_function(b, function, both);
    return CALL(b, "concat", nk_sql_cast(b, both.items[0], NK_SQL_TYPE(STRING)),
                nk_sql_cast(b, both.items[1], NK_SQL_TYPE(STRING)));
}

nk_expr *nk_sql_bind_operator(nk_binder *b, const PgQuery__AExpr *node)
{
    const char *symbol = NK_LAST_NAME(b, node, name);
    switch (node->kind) {
    case KIND(OP):
        return node->lexpr ? bind_infix(b, symbol, node) : bind_prefix(b, symbol, node->rexpr);
    case KIND(DISTINCT):
        return CALL(b, "not", bind_same(b, node));
    case KIND(NOT_DISTINCT):
        return bind_same(b, node);
    case KIND(NULLIF):
        return nk_sql_function(b, "nullif", nk_sql_bind_all(b, (nk_syntax *[]){node->lexpr, node->rexpr}, 2));
    case KIND(IN):
        return symbol[0] == '=' ? bind_in(b, node) : CALL(b, "not", bind_in(b, node));
    case KIND(LIKE):
    case KIND(ILIKE):
    case KIND(SIMILAR):
        return nk_sql_bind_pattern(b, node);
    case KIND(OP_ANY):
    case KIND(OP_ALL):
        nk_sql_refuse(b, "ANY or ALL of anything but a subquery");
    default:
        return bind_between(b, node);
    }
}
