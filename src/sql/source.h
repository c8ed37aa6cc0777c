/* SQL text, its tokens, and its syntax tree from libpg_query, which is PostgreSQL's parser.
 *
 * The parser reads a rewriting of the text (tokens.c), so the tree's locations are *places* in that. Tokens
 * lead from places back to the text. */
#pragma once

#include <pg_query/pg_query.pb-c.h>

#include "base/text.h"

enum {
    NK_SQL_MAX_TEXT_BYTES = 8 << 20,
    NK_SQL_MAX_BRACKETS = 200,        /* inside each other */
    NK_SQL_MAX_DEPTH = 1000,          /* of the syntax tree: brackets, operators, joins and set operations */
    NK_SQL_NAMED_PARAMETER = 1 << 24, /* plus a token's index, as the number of a parameter */
};

typedef PgQuery__Node nk_syntax;

#define NK_SYNTAX_IS(node, kind) ((node) && (node)->node_case == PG_QUERY__NODE__NODE_##kind)
#define NK_TOKEN(name) PG_QUERY__TOKEN__##name

/* What a token stands for, where the rewriting has disguised it as a name. */
typedef enum {
    NK_ROLE_NAME,
    NK_ROLE_PATH,
    NK_ROLE_NO_ALIAS,
    NK_ROLE_SEMI,
    NK_ROLE_ANTI,
    NK_ROLE_QUALIFY,
    NK_ROLE_ALL,
    NK_ROLE_TRY_CAST,
    NK_ROLE_EXCLUDE,
    NK_ROLE_PARAMETER,     /* as COPY's target, and so disguised as a string */
    NK_ROLE_UNIT,          /* not disguised: of an interval whose amount is computed */
    NK_ROLE_IGNORES_NULLS, /* not disguised: the bracket that opens a call's arguments */
} nk_token_role;

typedef struct {
    int kind;       /* NK_TOKEN(...), or a character; 0 for the one that follows the last */
    int start, end; /* in the text */
    int place;
    bool is_word; /* an identifier or a keyword */
    nk_token_role role;
    int parameter; /* its number, for NK_ROLE_PARAMETER */
} nk_token;

typedef struct {
    const char *text;
    nk_token *tokens; /* without comments; they are padded on both sides with a few of kind 0 */
    int token_count;
    PgQuery__ParseResult *tree;
    int parameters_used; /* the highest number so far */
} nk_sql_source;

typedef struct nk_binder nk_binder;

/* Fills in b->source, from its `text`. */
void nk_sql_parse(nk_binder *b);
void nk_sql_check_nesting(nk_binder *b);
/* Sets the tokens' places and roles. */
const char *nk_sql_rewrite_tokens(nk_binder *b);

const nk_token *nk_sql_token_at(const nk_sql_source *source, int place);
bool nk_sql_token_spells(const nk_sql_source *source, const nk_token *token, const char *word);
/* Whether the token ends a clause, as a bracket does and the keywords that start another. */
bool nk_sql_ends_clause(const nk_sql_source *source, const nk_token *token);

/* For a name in the tree: the token that it disguises, or NULL; its role; and its spelling in the text. */
const nk_token *nk_sql_disguised(const nk_sql_source *source, const char *name);
nk_token_role nk_sql_role(const nk_sql_source *source, const char *name);
const char *nk_sql_name(nk_binder *b, const char *name);
/* The same for a node that is a name, and for the last of a qualified name's. */
const char *nk_sql_name_of(nk_binder *b, const nk_syntax *node);
#define NK_LAST_NAME(b, message, field) nk_sql_name_of(b, (message)->field[(message)->n_##field - 1])

/* The node's place, or -1. */
int nk_syntax_place(const nk_syntax *node);
