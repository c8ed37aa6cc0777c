/* Rewrites the text into PostgreSQL's grammar, token by token.
 *
 * What that grammar lacks or would spoil is *disguised* as a quoted name that holds the token's index: a
 * path, a name with capitals or of more than 63 bytes, and the words of the additions below.
 *
 *     FROM 'x.csv'             FROM name
 *     FROM (SELECT ...)        FROM (SELECT ...) name
 *     a SEMI JOIN b ON c       a JOIN name CROSS JOIN b ON c
 *     QUALIFY c                WINDOW name AS (PARTITION BY c)
 *     GROUP BY ALL             GROUP BY name
 *     TRY_CAST(x AS t)         name(CAST(x AS t))
 *     * EXCLUDE (x, y)         *, name(x, y)
 *     f(x) IGNORE NULLS        f(x), and a role for its bracket
 *     INTERVAL 3 WEEKS         INTERVAL '3 WEEKS'
 *     INTERVAL (n) DAY         (INTERVAL '1 DAY' * (n))
 *     ?, $x, :x                $1
 *     FROM $1                  FROM read($1)
 *     COPY t TO $1             COPY t TO 'name'
 *     a // b                   a / b, which has the right precedence */
#include <stdlib.h>

#include "sql/literals.h"

enum {
    LONGEST_NAME = 63
};

/* The state within one pair of brackets. */
typedef struct {
    nk_token *opening;
    bool is_table; /* it stands where a table does */
    bool is_query;
    bool in_from;
    bool has_window;
    bool in_qualify;
    bool is_try_cast;
} group;

typedef struct {
    nk_binder *b;
    const nk_sql_source *source;
    group *outermost;
    group *in;
    nk_token *last_closed; /* the opening bracket of the latest pair */
    bool at_table;         /* the token stands where a table starts */
    int question_marks;
} rewriter;

#define PUT(r, ...) nk_text_append(&(r)->b->text, __VA_ARGS__)

static bool spells(const rewriter *r, const nk_token *token, const char *word)
{
    return nk_sql_token_spells(r->source, token, word);
}

static bool is_one_of(int kind, const int *kinds)
{
    while (*kinds && *kinds != kind)
        kinds++;
    return *kinds;
}

#define IS_ONE_OF(token, ...) is_one_of((token)->kind, (const int[]){__VA_ARGS__, 0})

/* QUALIFY is no keyword, so it counts only between the end of one expression and the start of another. */
static bool starts_qualify(const nk_sql_source *source, const nk_token *token)
{
    return token->kind == NK_TOKEN(IDENT) && nk_sql_token_spells(source, token, "qualify") &&
           (token[-1].is_word ||
            IS_ONE_OF(token - 1, ')', NK_TOKEN(SCONST), NK_TOKEN(ICONST), NK_TOKEN(FCONST),
                      NK_TOKEN(PARAM)) ||
            nk_sql_token_spells(source, token - 1, "?")) &&
           !IS_ONE_OF(token - 1, NK_TOKEN(SELECT), NK_TOKEN(DISTINCT), NK_TOKEN(AS), NK_TOKEN(BY),
                      NK_TOKEN(FROM), NK_TOKEN(JOIN), NK_TOKEN(ON), NK_TOKEN(WHERE), NK_TOKEN(HAVING),
                      NK_TOKEN(AND), NK_TOKEN(OR), NK_TOKEN(NOT), NK_TOKEN(CASE), NK_TOKEN(WHEN),
                      NK_TOKEN(THEN), NK_TOKEN(ELSE)) &&
           token[1].kind && !IS_ONE_OF(token + 1, ',', ')', ';', '.', NK_TOKEN(FROM));
}

bool nk_sql_ends_clause(const nk_sql_source *source, const nk_token *token)
{
    if (token->is_word && IS_ONE_OF(token - 1, '.', NK_TOKEN(AS)))
        return false;
    if (token->kind == NK_TOKEN(FROM))
        return token[-1].kind != NK_TOKEN(DISTINCT);
    if (token->kind == NK_TOKEN(GROUP_P))
        return token[-1].kind != NK_TOKEN(WITHIN);
    return !token->kind || starts_qualify(source, token) ||
           IS_ONE_OF(token, ')', ';', NK_TOKEN(WHERE), NK_TOKEN(HAVING), NK_TOKEN(WINDOW), NK_TOKEN(ORDER),
                     NK_TOKEN(LIMIT), NK_TOKEN(OFFSET), NK_TOKEN(FETCH), NK_TOKEN(UNION), NK_TOKEN(INTERSECT),
                     NK_TOKEN(EXCEPT), NK_TOKEN(INTO));
}

static void disguise(rewriter *r, nk_token *token, nk_token_role role)
{
    token->role = role;
    PUT(r, " \"\1%d\" ", (int)(token - r->source->tokens));
}

/* With the space and the comments that follow it. */
static void copy(rewriter *r, const nk_token *token)
{
    PUT(r, "%.*s", token[1].start - token->start, r->source->text + token->start);
}

static bool is_plain_string(const rewriter *r, const nk_token *token)
{
    return token->kind == NK_TOKEN(SCONST) && r->source->text[token->start] == '\'';
}

static bool starts_semi_join(const rewriter *r, const nk_token *token)
{
    return token[1].kind == NK_TOKEN(JOIN) &&
           !IS_ONE_OF(token - 1, NK_TOKEN(AS), NK_TOKEN(FROM), NK_TOKEN(JOIN), '.', ',') &&
           (spells(r, token, "semi") || spells(r, token, "anti"));
}

static bool would_be_spoiled(const rewriter *r, const nk_token *token)
{
    const char *text = r->source->text;
    bool is_spoiled = token->end - token->start > LONGEST_NAME || text[token->start + 1] == '\1';
    for (int at = token->start; text[token->start] != '"' && at < token->end; at++)
        is_spoiled |= text[at] >= 'A' && text[at] <= 'Z';
    return is_spoiled && !(token[-1].kind == '(' && token[-2].kind == NK_TOKEN(EXTRACT));
}

static void close_group(rewriter *r, nk_token *token)
{
    const group closed = *r->in--;
    const nk_token *next = token + 1;
    r->last_closed = closed.opening;
    PUT(r, closed.is_try_cast ? ")) " : ") ");
    if (!closed.is_table || !closed.is_query)
        return;
    const bool ends = nk_sql_ends_clause(r->source, next);
    if (ends && closed.opening - 1 == r->in->opening) {
        r->in->is_query = true;
        r->in->in_from = false;
    } else if (ends || starts_semi_join(r, next) ||
               IS_ONE_OF(next, ',', NK_TOKEN(JOIN), NK_TOKEN(INNER_P), NK_TOKEN(LEFT), NK_TOKEN(RIGHT),
                         NK_TOKEN(FULL), NK_TOKEN(CROSS), NK_TOKEN(NATURAL), NK_TOKEN(ON), NK_TOKEN(USING))) {
        disguise(r, token, NK_ROLE_NO_ALIAS);
    }
}

static void put_operator(rewriter *r, const nk_token *token)
{
    for (int at = token->start; at < token->end - spells(r, token, "//"); at++) {
        if (r->source->text[at] == '?')
            PUT(r, " $%d ", ++r->question_marks);
        else
            PUT(r, "%c", r->source->text[at]);
    }
    PUT(r, " ");
}

/* The number of tokens that it took: none unless they are an amount and a unit. */
static int put_interval(rewriter *r, const nk_token *token)
{
    const char *text = r->source->text;
    const int quotes = is_plain_string(r, token);
    const int sign = token->kind == '-';
    const nk_token *amount = token + sign, *unit = amount + 1;
    if (token[-1].kind != NK_TOKEN(INTERVAL) ||
        !(quotes || IS_ONE_OF(amount, NK_TOKEN(ICONST), NK_TOKEN(FCONST))) || !unit->is_word ||
        unit[1].kind == NK_TOKEN(TO) || !nk_sql_find_unit(text + unit->start, unit->end - unit->start))
        return 0;
    PUT(r, "'%s%.*s %.*s' ", sign ? "-" : "", amount->end - amount->start - 2 * quotes,
        text + amount->start + quotes, unit->end - unit->start, text + unit->start);
    const bool has_precision = unit[1].kind == '(' && unit[2].kind == NK_TOKEN(ICONST) && unit[3].kind == ')';
    return sign + 2 + 3 * has_precision;
}

/* How many tokens from here on are one parameter: 0, 1 or 2. */
static int parameter_length(const rewriter *r, const nk_token *token)
{
    if (IS_ONE_OF(token, '$', ':'))
        return 2 * (token[1].is_word && token[1].start == token->end);
    return token->kind == NK_TOKEN(PARAM) || spells(r, token, "?");
}

static int put_parameter(rewriter *r, nk_token *token)
{
    const int length = parameter_length(r, token);
    const long written =
        token->kind == NK_TOKEN(PARAM) ? strtol(r->source->text + token->start + 1, NULL, 10) : 0;
    const int number = length > 1 ? NK_SQL_NAMED_PARAMETER + (int)(token + 1 - r->source->tokens)
                       : token->kind == NK_TOKEN(PARAM) ? (int)NK_MIN(written, NK_SQL_NAMED_PARAMETER - 1)
                                                        : ++r->question_marks;
    if (token[-1].kind == NK_TOKEN(TO) && token[-2].kind != NK_TOKEN(SIMILAR)) {
        token->role = NK_ROLE_PARAMETER;
        token->parameter = number;
        PUT(r, " '\1%d' ", (int)(token - r->source->tokens));
    } else {
        PUT(r, r->at_table ? " read($%d) " : " $%d ", number);
    }
    return length;
}

/* The unit of an INTERVAL whose amount is a parameter or in brackets, or NULL. */
static nk_token *unit_after_amount(const rewriter *r, nk_token *token)
{
    if (token->kind != NK_TOKEN(INTERVAL) || IS_ONE_OF(token - 1, NK_TOKEN(AS), NK_TOKEN(TYPECAST), '.'))
        return NULL;
    nk_token *unit = token + 1 + parameter_length(r, token + 1);
    for (int depth = 0; unit->kind && (depth || (unit == token + 1 && unit->kind == '(')); unit++)
        depth += (unit->kind == '(') - (unit->kind == ')');
    const bool is_unit = unit > token + 1 && unit->is_word &&
                         nk_sql_find_unit(r->source->text + unit->start, unit->end - unit->start);
    return is_unit ? unit : NULL;
}

static bool put_computed_interval(rewriter *r, nk_token *token)
{
    nk_token *unit = unit_after_amount(r, token);
    if (unit) {
        unit->role = NK_ROLE_UNIT;
        PUT(r, " (INTERVAL '1 %.*s' * ", unit->end - unit->start, r->source->text + unit->start);
    } else if (token->role == NK_ROLE_UNIT) {
        PUT(r, ") ");
    }
    return unit || token->role == NK_ROLE_UNIT;
}

/* IGNORE NULLS and RESPECT NULLS stand last in a call's brackets, or between those and OVER. */
static bool take_null_treatment(const rewriter *r, const nk_token *token)
{
    nk_token *opening = token[2].kind == ')'              ? r->in->opening
                        : token[2].kind == NK_TOKEN(OVER) ? r->last_closed
                                                          : NULL;
    if (token[1].kind != NK_TOKEN(NULLS_P) || !opening ||
        !(spells(r, token, "ignore") || spells(r, token, "respect")))
        return false;
    opening->role = spells(r, token, "ignore") ? NK_ROLE_IGNORES_NULLS : opening->role;
    return true;
}

/* Writes the token, and perhaps some after it. Returns how many. */
static int put_token(rewriter *r, nk_token *token)
{
    const int taken = put_interval(r, token);
    if (taken)
        return taken;
    if (parameter_length(r, token))
        return put_parameter(r, token);
    if (put_computed_interval(r, token))
        return 1;
    if (take_null_treatment(r, token))
        return 2;
    if (r->in->in_from && token->kind == NK_TOKEN(LEFT) && starts_semi_join(r, token + 1))
        return 1;
    if (r->in->in_from && starts_semi_join(r, token)) {
        PUT(r, " JOIN");
        disguise(r, token, spells(r, token, "semi") ? NK_ROLE_SEMI : NK_ROLE_ANTI);
        PUT(r, "CROSS ");
    } else if (token->kind == NK_TOKEN(Op)) {
        put_operator(r, token);
    } else if (token->kind == ')' && r->in > r->outermost) {
        close_group(r, token);
    } else if (r->at_table && is_plain_string(r, token)) {
        disguise(r, token, NK_ROLE_PATH);
    } else if (r->in->is_query && starts_qualify(r->source, token)) {
        PUT(r, r->in->has_window ? " ," : " WINDOW");
        disguise(r, token, NK_ROLE_QUALIFY);
        PUT(r, "AS (PARTITION BY ");
        r->in->in_qualify = true;
    } else if (token->kind == NK_TOKEN(ALL) && token[-1].kind == NK_TOKEN(BY) &&
               (nk_sql_ends_clause(r->source, token + 1) ||
                IS_ONE_OF(token + 1, NK_TOKEN(ASC), NK_TOKEN(DESC), NK_TOKEN(NULLS_P)))) {
        disguise(r, token, NK_ROLE_ALL);
    } else if (token->kind == NK_TOKEN(EXCLUDE) && token[-1].kind == '*' && token[1].kind == '(') {
        PUT(r, ",");
        disguise(r, token, NK_ROLE_EXCLUDE);
    } else if (token[1].kind == '(' && spells(r, token, "try_cast")) {
        disguise(r, token, NK_ROLE_TRY_CAST);
        PUT(r, "(CAST");
    } else if (token->kind == NK_TOKEN(IDENT) && would_be_spoiled(r, token)) {
        disguise(r, token, NK_ROLE_NAME);
    } else {
        copy(r, token);
    }
    return 1;
}

/* The grammar would take these words for aliases, and give another join. */
static void refuse_other_joins(const rewriter *r, const nk_token *token)
{
    const bool before_join = token[1].kind == NK_TOKEN(JOIN) ||
                             (token[1].kind == NK_TOKEN(LEFT) && token[2].kind == NK_TOKEN(JOIN));
    if (before_join && !r->at_table && token[-1].kind != NK_TOKEN(AS) &&
        (spells(r, token, "asof") || spells(r, token, "positional")))
        nk_sql_fail_at(r->b, token->start, NK_UNSUPPORTED, "ASOF and POSITIONAL joins are not supported");
}

static void follow_clauses(rewriter *r, nk_token *token)
{
    group *in = r->in;
    const bool was_at_table = r->at_table;
    r->at_table = false;
    if (token->kind == '(' && in < r->outermost + NK_SQL_MAX_BRACKETS) {
        const bool is_table = was_at_table && token[-1].kind != NK_TOKEN(COPY);
        *++r->in =
            (group){token, is_table, .in_from = is_table, .is_try_cast = token[-1].role == NK_ROLE_TRY_CAST};
        r->at_table = is_table;
    } else if (token->kind == ';') {
        *in = (group){in->opening};
    } else if (token->kind != ')' && nk_sql_ends_clause(r->source, token)) {
        r->at_table = in->in_from = in->is_query && token->kind == NK_TOKEN(FROM);
        in->has_window = token->kind == NK_TOKEN(WINDOW);
    } else if (token->kind == NK_TOKEN(SELECT) ||
               (token - 1 == in->opening && IS_ONE_OF(token, NK_TOKEN(VALUES), NK_TOKEN(WITH)))) {
        in->is_query = true;
        in->in_from = false;
    } else {
        r->at_table = token->kind == NK_TOKEN(COPY)
                          ? !token[-1].kind || token[-1].kind == ';'
                          : in->in_from && IS_ONE_OF(token, ',', NK_TOKEN(JOIN), NK_TOKEN(LATERAL_P));
    }
}

const char *nk_sql_rewrite_tokens(nk_binder *b)
{
    rewriter r = {b, b->source, NK_SQL_NEW(b, group, NK_SQL_MAX_BRACKETS + 1)};
    r.in = r.outermost;
    for (nk_token *token = b->source->tokens;;) {
        if (r.in->in_qualify && nk_sql_ends_clause(r.source, token)) {
            PUT(&r, "\n) ");
            r.in->in_qualify = false;
        }
        if (token >= b->source->tokens + b->source->token_count)
            return nk_sql_take_text(b);
        refuse_other_joins(&r, token);
        const int place = (int)b->text.length;
        const int taken = put_token(&r, token);
        follow_clauses(&r, token);
        for (int i = 0; i < taken; i++)
            token++->place = i ? (int)b->text.length - 1 : place;
    }
}
