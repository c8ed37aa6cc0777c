/* SQL: from text to plans. Binding reads schemas but no rows. docs/sql.md describes the language.
 *
 * A mistake in the text is NK_INVALID (syntax, an unknown or ambiguous name), NK_TYPE, NK_VALUE (a malformed
 * literal) or NK_UNSUPPORTED (also past a limit). Its message names the cause and the nearest known name, and
 * then shows the line with a caret under the place. */
#pragma once

#include "expr/user_function.h"
#include "open/open.h"

/* Where names lead. A callback's error is passed on with its status. */
typedef struct {
    void *host;
    /* The tables' names. A name in the text means the one spelled the same, else the only one that differs
     * just in case. */
    int table_count;
    const char *const *table_names;
    /* A new reference to the plan of one of them, whose fields name its columns. It is asked at most once for
     * each name in a statement. */
    nk_status (*table)(nk_ctx *ctx, void *host, const char *name, nk_plan **out);
    /* The same for a path or glob in FROM. If NULL, nk_open_paths opens it. */
    nk_status (*file)(nk_ctx *ctx, void *host, const char *path, const nk_open_options *options,
                      nk_plan **out);
    /* Optional: the host's function of this name, which is in lower case, or NULL. It is borrowed, and comes
     * before SQL's own. */
    const nk_user_function *(*find_function)(void *host, const char *name);
} nk_sql_catalog;

typedef struct {
    const char *name; /* for `$name`; NULL for the next of `$1`, `$2`... or of the `?`s */
    nk_scalar value;  /* a null of any type fits everywhere; a string converts as a quoted literal does */
} nk_sql_parameter;

/* Everything in it is borrowed for as long as it is used: by nk_sql_prepare, or until the script is freed. */
typedef struct {
    const char *text; /* UTF-8, ending in a zero byte */
    nk_sql_catalog catalog;
    int parameter_count;
    const nk_sql_parameter *parameters;
    int64_t *error_offset; /* optional; after a failure, the byte of `text` that it concerns, or -1 */
} nk_sql_request;

typedef enum {
    NK_SQL_QUERY,   /* deliver the plan's rows */
    NK_SQL_COPY,    /* write them to `path` */
    NK_SQL_EXPLAIN, /* show the plan, with nk_explain */
} nk_sql_kind;

typedef struct {
    nk_sql_kind kind;
    nk_plan *plan;    /* its fields have the result's column names, which may repeat */
    bool is_ordered;  /* whether the text asks for an order of the rows */
    bool analyze;     /* EXPLAIN ANALYZE */
    const char *path; /* COPY's target; NULL for STDOUT */
    int option_count;
    const nk_file_setting *options; /* for nk_save_options */
    nk_arena memory;
} nk_sql_statement;

void nk_sql_statement_free(nk_sql_statement *statement); /* accepts NULL */
NK_DEFINE_AUTO(nk_sql_statement, nk_sql_statement_free)

/* Binds a text that has exactly one query, COPY or EXPLAIN, besides any CREATE VIEW and DROP VIEW. */
NK_CHECKED nk_status nk_sql_prepare(nk_ctx *ctx, const nk_sql_request *request, nk_sql_statement **out);

/* Statements separated by semicolons. All are parsed at once, but each is bound when it is asked for, so it
 * may read a file that an earlier one wrote. Views last until the script ends. */
typedef struct nk_sql_script nk_sql_script;

NK_CHECKED nk_status nk_sql_script_new(nk_ctx *ctx, const nk_sql_request *request, nk_sql_script **out);
/* The next query, COPY or EXPLAIN, or NULL at the end. It may outlive the script. */
NK_CHECKED nk_status nk_sql_script_next(nk_ctx *ctx, nk_sql_script *script, nk_sql_statement **out);
void nk_sql_script_free(nk_sql_script *script); /* accepts NULL */
NK_DEFINE_AUTO(nk_sql_script, nk_sql_script_free)
