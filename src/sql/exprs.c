/* See exprs.h. */
#include "sql/exprs.h"

#include "expr/rewrite.h"

enum {
    STEP = 4 /* what a step of a walk counts as, against the statement's limit */
};

nk_expr *nk_sql_call(nk_binder *b, const char *function, const nk_type *type, int count,
                     nk_expr *const *arguments)
{
    nk_expr *call = NK_SQL_EXPR(b, nk_expr_call, function, count, arguments, type, 0);
    bool is_constant = !call->function->window;
    for (int i = 0; i < call->function->operands; i++)
        is_constant &= arguments[i]->kind == NK_EXPR_LITERAL;
    if (is_constant)
        call = NK_SQL_EXPR(b, nk_expr_simplify, call);
    if (nk_sql_is_constant(call) && nk_type_is_bytes(call->type))
        nk_sql_spend(b, call->literal.value.string.length);
    return call;
}

nk_sql_exprs nk_sql_list(nk_binder *b, int count, nk_expr *const *exprs)
{
    nk_sql_exprs list = {0};
    for (int i = 0; i < count; i++)
        NK_SQL_PUSH(b, list, exprs[i]);
    return list;
}

nk_expr *nk_sql_column(nk_binder *b, int id)
{
    if (!b->columns.items[id].expr)
        b->columns.items[id].expr = NK_SQL_EXPR(b, nk_expr_column, id, b->fields.items[id].type);
    return b->columns.items[id].expr;
}

nk_sql_exprs nk_sql_columns(nk_binder *b, nk_sql_ids ids)
{
    nk_sql_exprs list = {0};
    for (int i = 0; i < ids.count; i++)
        NK_SQL_PUSH(b, list, nk_sql_column(b, ids.items[i]));
    return list;
}

nk_expr *nk_sql_literal(nk_binder *b, nk_scalar value)
{
    return NK_SQL_EXPR(b, nk_expr_literal, &value);
}

nk_expr *nk_sql_null(nk_binder *b, nk_type type)
{
    return nk_sql_literal(b, (nk_scalar){.type = type});
}

nk_expr *nk_sql_bool(nk_binder *b, bool value)
{
    return NK_SQL_EXPR(b, nk_expr_boolean, value);
}

nk_expr *nk_sql_int(nk_binder *b, int64_t value)
{
    return nk_sql_literal(b, (nk_scalar){nk_type_of(NK_INT64), true, {.int64 = value}});
}

nk_expr *nk_sql_float(nk_binder *b, double value)
{
    return nk_sql_literal(b, (nk_scalar){nk_type_of(NK_FLOAT64), true, {.float64 = value}});
}

nk_expr *nk_sql_text(nk_binder *b, const char *text)
{
    return nk_sql_literal(
        b,
        (nk_scalar){nk_type_of(NK_STRING), true, {.string = nk_string_view(text, (uint32_t)strlen(text))}});
}

nk_expr *nk_sql_only_if(nk_binder *b, nk_expr *condition, nk_expr *value)
{
    return CALL(b, "if_else", condition, value, nk_sql_null(b, value->type));
}

nk_expr *nk_sql_not_null(nk_binder *b, nk_expr *value)
{
    return CALL(b, "not", CALL(b, "is_null", value));
}

nk_expr *nk_sql_chain(nk_binder *b, const char *function, nk_sql_exprs operands)
{
    nk_expr *tree = NK_SQL_EXPR(b, nk_expr_join, function, operands.count, operands.items);
    bool is_constant = operands.count > 1;
    for (int i = 0; i < operands.count; i++)
        is_constant &= operands.items[i]->kind == NK_EXPR_LITERAL;
    return is_constant ? NK_SQL_EXPR(b, nk_expr_simplify, tree) : tree;
}

nk_sql_exprs nk_sql_conjuncts(nk_binder *b, nk_sql_exprs predicates)
{
    nk_sql_exprs conjuncts = {0};
    for (int i = 0; i < predicates.count; i++) {
        nk_sql_spend(b, 16 * STEP * (int64_t)predicates.items[i]->size);
        const nk_expr *simple = NK_SQL_EXPR(b, nk_expr_simplify_predicate, predicates.items[i]);
        nk_expr **parts;
        int count;
        nk_sql_check(b, nk_expr_split(b->ctx, &b->memory, simple, "and", &parts, &count));
        for (int k = 0; k < count; k++) {
            if (!nk_sql_is_constant(parts[k]) || !parts[k]->literal.value.boolean)
                NK_SQL_PUSH(b, conjuncts, parts[k]);
        }
    }
    return conjuncts;
}

const char *nk_sql_text_of(nk_binder *b, const nk_expr *constant)
{
    const nk_string *string = &constant->literal.value.string;
    if (memchr(nk_string_data(string), 0, string->length))
        nk_sql_refuse(b, "a zero byte in this text");
    return nk_sql_print(b, "%.*s", (int)string->length, nk_string_data(string));
}

int nk_sql_find_expr(nk_binder *b, nk_sql_exprs list, const nk_expr *expr)
{
    nk_sql_spend(b, list.count);
    for (int i = 0; i < list.count; i++) {
        if (list.items[i]->hash == expr->hash && nk_expr_equal(list.items[i], expr))
            return i;
    }
    return -1;
}

int nk_sql_find_id(nk_binder *b, nk_sql_ids list, int id)
{
    nk_sql_spend(b, list.count / 4);
    for (int i = 0; i < list.count; i++) {
        if (list.items[i] == id)
            return i;
    }
    return -1;
}

static void add_reads(nk_binder *b, const nk_expr *expr, nk_sql_ids *reads)
{
    if (expr->kind == NK_EXPR_COLUMN && b->columns.items[expr->column].seen != b->stamp) {
        b->columns.items[expr->column].seen = b->stamp;
        NK_SQL_PUSH(b, *reads, expr->column);
    }
    for (int i = 0; i < nk_sql_operand_count(expr); i++)
        add_reads(b, expr->arguments[i], reads);
}

nk_sql_ids nk_sql_reads(nk_binder *b, nk_sql_exprs exprs)
{
    nk_sql_ids reads = {0};
    b->stamp++;
    for (int i = 0; i < exprs.count; i++) {
        nk_sql_spend(b, STEP * (int64_t)exprs.items[i]->size);
        add_reads(b, exprs.items[i], &reads);
    }
    return reads;
}

void nk_sql_clear_marks(nk_binder *b)
{
    b->mark++;
}

void nk_sql_mark(nk_binder *b, nk_sql_ids ids, int tag)
{
    nk_sql_spend(b, ids.count);
    for (int i = 0; i < ids.count; i++) {
        b->columns.items[ids.items[i]].marked = b->mark;
        b->columns.items[ids.items[i]].tag = tag;
    }
}

int nk_sql_tag(const nk_binder *b, int id)
{
    return b->columns.items[id].marked == b->mark ? b->columns.items[id].tag : 0;
}

void nk_sql_mark_sides(nk_binder *b, nk_sql_ids left, nk_sql_ids right)
{
    nk_sql_clear_marks(b);
    nk_sql_mark(b, left, NK_READS_LEFT);
    nk_sql_mark(b, right, NK_READS_RIGHT);
}

int nk_sql_sides(nk_binder *b, const nk_expr *expr)
{
    if (expr->kind == NK_EXPR_COLUMN)
        return nk_sql_tag(b, expr->column) ? nk_sql_tag(b, expr->column) : NK_READS_OTHER;
    int sides = 0;
    nk_sql_spend(b, STEP);
    for (int i = 0; i < nk_sql_operand_count(expr); i++)
        sides |= nk_sql_sides(b, expr->arguments[i]);
    return sides;
}

nk_expr *nk_sql_with_operands(nk_binder *b, nk_expr *call, nk_expr *const *operands)
{
    if (memcmp(operands, call->arguments, (size_t)call->function->operands * sizeof *operands) == 0)
        return call;
    nk_sql_spend(b, call->argument_count * (int64_t)sizeof *operands);
    return NK_SQL_EXPR(b, nk_expr_with_operands, call, operands);
}

nk_expr *nk_sql_rewrite(nk_binder *b, nk_expr *expr,
                        nk_expr *(*replace)(nk_binder *b, nk_expr *part, void *state), void *state)
{
    nk_expr *replaced = replace(b, expr, state);
    if (replaced || expr->kind != NK_EXPR_CALL)
        return replaced ? replaced : expr;
    nk_expr *operands[NK_MAX_OPERANDS];
    nk_sql_spend(b, STEP);
    for (int i = 0; i < expr->function->operands; i++)
        operands[i] = nk_sql_rewrite(b, expr->arguments[i], replace, state);
    return nk_sql_with_operands(b, expr, operands);
}

/* A column's tag is its counterpart's id, plus one. */
static nk_expr *counterpart(nk_binder *b, nk_expr *part, void *state)
{
    const int tag = part->kind == NK_EXPR_COLUMN ? nk_sql_tag(b, part->column) : 0;
    return tag ? nk_sql_column(b, tag - 1) : NULL;
}

nk_sql_exprs nk_sql_rename(nk_binder *b, nk_sql_exprs exprs, nk_sql_ids from, nk_sql_ids to)
{
    nk_sql_exprs renamed = {0};
    nk_sql_clear_marks(b);
    for (int i = 0; i < from.count; i++)
        nk_sql_mark(b, (nk_sql_ids){&from.items[i], 1}, to.items[i] + 1);
    for (int i = 0; i < exprs.count; i++)
        NK_SQL_PUSH(b, renamed, nk_sql_rewrite(b, exprs.items[i], counterpart, NULL));
    return renamed;
}
