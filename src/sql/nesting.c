/* Bounds the depth of the syntax tree from the tokens alone. The parser's library walks its tree by
 * recursion and has no limit of its own, so this must run before it.
 *
 * Brackets are not all that nests: `1 + 1 + 1...` and a chain of joins lean to the left. Within brackets,
 * commas, AND, OR and WHEN separate items that lie side by side, and every other operator or keyword may put
 * its item one level deeper. */
#include "sql/binder.h"

typedef struct {
    bool ends_with_word; /* CASE ... END */
    bool in_between;     /* the next AND belongs to BETWEEN */
    int chained;         /* joins and set operations, which reach across items */
    int operators;       /* in the current item */
    int inner;           /* the deepest bracket in the current item */
    int deepest;         /* of the earlier items */
} group;

static int depth_of(const group *of)
{
    return 1 + of->chained + NK_MAX(of->deepest, of->operators + of->inner);
}

static void end_item(group *in)
{
    in->deepest = NK_MAX(in->deepest, in->operators + in->inner);
    in->operators = in->inner = 0;
}

static group *close_group(group *closed)
{
    closed[-1].inner = NK_MAX(closed[-1].inner, depth_of(closed));
    return closed - 1;
}

static void count_token(group *in, int kind)
{
    switch (kind) {
    case NK_TOKEN(IDENT):
    case NK_TOKEN(ICONST):
    case NK_TOKEN(FCONST):
    case NK_TOKEN(SCONST):
    case NK_TOKEN(PARAM):
    case '.':
        return;
    case NK_TOKEN(UNION):
    case NK_TOKEN(INTERSECT):
    case NK_TOKEN(EXCEPT):
    case NK_TOKEN(JOIN):
        in->chained++;
        end_item(in);
        return;
    case NK_TOKEN(AND):
        if (!in->in_between)
            end_item(in);
        in->in_between = false;
        return;
    case ',':
    case NK_TOKEN(OR):
    case NK_TOKEN(WHEN):
        end_item(in);
        return;
    default:
        in->in_between |= kind == NK_TOKEN(BETWEEN);
        in->operators++;
    }
}

void nk_sql_check_nesting(nk_binder *b)
{
    group *const outermost = NK_SQL_NEW(b, group, NK_SQL_MAX_BRACKETS + 1);
    group *in = outermost;
    for (const nk_token *token = b->source->tokens; token <= b->source->tokens + b->source->token_count;
         token++) {
        const int kind = token->is_word && (token[-1].kind == NK_TOKEN(AS) || token[-1].kind == '.')
                             ? NK_TOKEN(IDENT)
                             : token->kind;
        if (kind == '(' || kind == '[' || kind == NK_TOKEN(CASE) || kind == NK_TOKEN(ATOMIC)) {
            if (in == outermost + NK_SQL_MAX_BRACKETS)
                nk_sql_fail_at(b, token->start, NK_UNSUPPORTED, "brackets are nested more than %d deep",
                               NK_SQL_MAX_BRACKETS);
            *++in = (group){.ends_with_word = token->is_word};
        } else if (kind == NK_TOKEN(END_P) && in->ends_with_word) {
            in = close_group(in);
        } else if (kind == ')' || kind == ']' || !kind) {
            while (in > outermost && (in->ends_with_word || !kind))
                in = close_group(in);
            in = in > outermost ? close_group(in) : in;
        } else if (kind == ';' && in == outermost) {
            *in = (group){0};
        } else {
            count_token(in, kind);
            /* The rewriting splits an operator such as `?+?+?`. */
            in->operators += kind == NK_TOKEN(Op) ? token->end - token->start - 1 : 0;
        }
        if (depth_of(in) > NK_SQL_MAX_DEPTH)
            nk_sql_fail_at(b, token->start, NK_UNSUPPORTED,
                           "operators, joins and set operations are nested more than %d deep",
                           NK_SQL_MAX_DEPTH);
    }
}
