/* LIKE, ILIKE, SIMILAR TO, and the operators of regular expressions. */
#include "sql/expressions.h"
#include "sql/functions.h"

static nk_expr *bind_text(nk_binder *b, const nk_syntax *node)
{
    return nk_sql_coerce(b, nk_sql_bind(b, node), NK_SQL_TYPE(STRING), "matching a pattern");
}

/* The parser wraps a pattern and its ESCAPE in a call. */
static nk_expr *bind_escaped(nk_binder *b, const nk_syntax *node, const char **escape)
{
    *escape = "";
    const char *name = NK_SYNTAX_IS(node, FUNC_CALL) && node->func_call->n_args
                           ? NK_LAST_NAME(b, node->func_call, funcname)
                           : "";
    if (strcmp(name, "like_escape") != 0 && strcmp(name, "similar_to_escape") != 0)
        return bind_text(b, node);
    if (node->func_call->n_args > 1) {
        const nk_expr *given = bind_text(b, node->func_call->args[1]);
        if (!nk_sql_is_constant(given) || given->literal.value.string.length > 1)
            nk_sql_refuse(b, "an ESCAPE that is not one constant ASCII character");
        *escape = nk_sql_text_of(b, given);
    }
    return bind_text(b, node->func_call->args[0]);
}

/* The simplest patterns become the functions that statistics and dictionaries can answer. */
static nk_expr *like(nk_binder *b, nk_expr *text, nk_expr *pattern, const char *escape)
{
    if (nk_sql_is_constant(pattern)) {
        const char *whole = nk_sql_text_of(b, pattern), *part = whole + strspn(whole, "%");
        const size_t length = strcspn(part, "%");
        const bool is_plain =
            !strchr(part, '_') && !strpbrk(whole, escape) && !part[length + strspn(part + length, "%")];
        if (is_plain && (length || part == whole)) {
            const char *function = part > whole   ? (part[length] ? "contains" : "ends_with")
                                   : part[length] ? "starts_with"
                                                  : "equal";
            return CALL(b, function, text, nk_sql_text(b, nk_sql_print(b, "%.*s", (int)length, part)));
        }
    }
    return CALL(b, "like", text, pattern, nk_sql_text(b, escape));
}

static nk_expr *similar_as_regular(nk_binder *b, nk_expr *pattern, const char *escape)
{
    if (!nk_sql_is_constant(pattern))
        return pattern;
    bool in_class = false;
    const char *at = nk_sql_text_of(b, pattern);
    for (nk_text_append(&b->text, "(?s)^(?:"); *at; at++) {
        if (*at == *escape && at[1]) {
            const uint8_t escaped = (uint8_t) * ++at;
            nk_text_append(&b->text, escaped < 0x80 ? "\\x{%x}" : "%c", escaped);
            continue;
        }
        if (!in_class && (*at == '%' || *at == '_'))
            nk_text_append(&b->text, *at == '%' ? ".*" : ".");
        else
            nk_text_append(&b->text, *at == '\\' || (!in_class && strchr(".^$", *at)) ? "\\%c" : "%c", *at);
        in_class = *at == '[' || (in_class && *at != ']');
    }
    nk_text_append(&b->text, ")\\z");
    return nk_sql_text(b, nk_sql_take_text(b));
}

/* The parser names them all by PostgreSQL's operators: ~~ is LIKE, ! negates, and * ignores case. */
nk_expr *nk_sql_bind_pattern(nk_binder *b, const PgQuery__AExpr *node)
{
    const char *symbol = NK_LAST_NAME(b, node, name), *escape;
    const bool is_negated = symbol[0] == '!', is_like = symbol[is_negated + 1] == '~';
    const bool ignores_case = symbol[is_negated + 1 + is_like] == '*';
    if (symbol[is_negated + 1 + is_like + ignores_case])
        nk_sql_refuse(b, nk_sql_print(b, "the operator %s", symbol));
    nk_expr *text = bind_text(b, node->lexpr);
    nk_expr *pattern = bind_escaped(b, node->rexpr, &escape);
    nk_expr *matches;
    if (is_like && ignores_case)
        matches = like(b, CALL(b, "lower", text), CALL(b, "lower", pattern),
                       nk_sql_text_of(b, CALL(b, "lower", nk_sql_text(b, escape))));
    else if (is_like)
        matches = like(b, text, pattern, escape);
    else if (node->kind == PG_QUERY__A__EXPR__KIND__AEXPR_SIMILAR)
        matches = nk_sql_function(b, "regexp_like", EXPRS(b, text, similar_as_regular(b, pattern, escape)));
    else
        matches = nk_sql_function(b, "regexp_like",
                                  EXPRS(b, text, pattern, nk_sql_text(b, ignores_case ? "i" : "")));
    return is_negated ? CALL(b, "not", matches) : matches;
}
