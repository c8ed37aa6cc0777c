/* The state of binding one statement: its memory, its columns, and its way of failing.
 *
 * The binder owns all that it makes until the statement is bound, so nothing is released on the way and an
 * error unwinds to nk_sql_attempt with longjmp. No function here returns a failure, and none may hold an
 * NK_AUTO variable.
 *
 * Expressions are the engine's, but they name columns by ids that are unique in the statement. */
#pragma once

#include <setjmp.h>

#include "sql/source.h"
#include "sql/sql.h"

/* A list is a value: pushing onto a copy of it leaves the original as it was. Zeroed, it is empty. */
#define NK_SQL_LIST(type) \
    struct {              \
        type *items;      \
        int count;        \
    }
#define NK_SQL_PUSH(b, list, ...)                                                             \
    do {                                                                                      \
        __typeof__(*(list).items) nk_pushed_ = __VA_ARGS__;                                   \
        (list).items = nk_sql_grow(b, (list).items, (list).count, (int)sizeof *(list).items); \
        (list).items[(list).count++] = nk_pushed_;                                            \
    } while (0)
#define NK_SQL_EXTEND(b, list, more)                                         \
    for (int nk_at_ = 0, nk_end_ = (more).count; nk_at_ < nk_end_; nk_at_++) \
    NK_SQL_PUSH(b, list, (more).items[nk_at_])
#define NK_SQL_NEW(b, type, count) ((type *)nk_sql_allocate(b, count, sizeof(type)))

typedef NK_SQL_LIST(int) nk_sql_ids;
typedef NK_SQL_LIST(nk_expr *) nk_sql_exprs;
typedef NK_SQL_LIST(const char *) nk_sql_names;
typedef NK_SQL_LIST(nk_plan *) nk_sql_plans;

typedef struct nk_sql_pending nk_sql_pending;
typedef struct nk_sql_scope nk_sql_scope;

typedef struct {
    nk_expr *expr;           /* that reads it, once asked for */
    int level;               /* of the query that it belongs to */
    nk_sql_pending *pending; /* see pending.h */
    int marked;              /* the stamp of nk_sql_mark, with its `tag` */
    int tag;
    int seen; /* the stamp of the latest walk that met it */
} nk_sql_column_state;

/* Views, or the tables that the catalog has been asked for. */
typedef struct {
    nk_sql_names names;
    nk_sql_plans plans;
} nk_sql_shelf;

struct nk_binder {
    nk_ctx *ctx;
    const nk_sql_request *request;
    nk_sql_source *source;
    const nk_sql_shelf *views;
    nk_sql_shelf tables;
    nk_sql_shelf files;

    nk_sql_scope *scope;
    int level;     /* how many queries enclose the current one */
    int place;     /* what an error points at */
    nk_expr *null; /* NULL as it is written, which takes any type */
    int64_t now;   /* microseconds since 1970 */
    bool has_named_parameters;

    /* By column id. */
    NK_SQL_LIST(nk_field) fields;
    NK_SQL_LIST(nk_sql_column_state) columns;
    nk_sql_ids positions; /* in the input that is being lowered */
    int stamp;
    int mark;

    nk_arena memory;
    int64_t spent; /* bytes, and steps of walks */
    nk_sql_exprs owned_exprs;
    nk_sql_plans owned_plans;
    nk_expr *loose_expr; /* on its way into the list */
    nk_plan *loose_plan;
    nk_text text; /* for one string at a time */
    nk_status status;
    jmp_buf escape;
};

/* Runs `work`, and then releases all that the binder holds. What it allocated moves to `keep`, unless that
 * is NULL. */
NK_CHECKED nk_status nk_sql_attempt(nk_binder *b, void (*work)(nk_binder *b, void *state), void *state,
                                    nk_arena *keep);

/* The first points at b->place, and the second at a byte of the text, or nowhere for -1. */
__attribute__((noreturn, cold, format(printf, 3, 4))) void nk_sql_fail(nk_binder *b, nk_status status,
                                                                       const char *format, ...);
__attribute__((noreturn, cold, format(printf, 4, 5))) void
nk_sql_fail_at(nk_binder *b, int offset, nk_status status, const char *format, ...);
/* "<what> is not supported". */
__attribute__((noreturn, cold)) void nk_sql_refuse(nk_binder *b, const char *what);
/* "there is no <what> named ...", with the nearest of the `known` names. */
__attribute__((noreturn, cold)) void nk_sql_fail_unknown(nk_binder *b, const char *what, const char *name,
                                                         nk_sql_names known);
/* Passes on the engine's error. */
__attribute__((noreturn, cold)) void nk_sql_pass_on(nk_binder *b, nk_status status);

NK_INLINE void nk_sql_check(nk_binder *b, nk_status status)
{
    if (NK_UNLIKELY(status != NK_OK))
        nk_sql_pass_on(b, status);
}

/* Counts work against the statement's limit, and notices a cancellation. */
void nk_sql_spend(nk_binder *b, int64_t amount);
__attribute__((returns_nonnull)) void *nk_sql_allocate(nk_binder *b, int64_t count,
                                                       int64_t size); /* zeroed */
__attribute__((returns_nonnull)) void *nk_sql_grow(nk_binder *b, void *items, int count, int size);
/* The contents of b->text, which is then empty. */
const char *nk_sql_take_text(nk_binder *b);
__attribute__((format(printf, 2, 3))) const char *nk_sql_print(nk_binder *b, const char *format, ...);

/* These take over a reference, even if they fail. */
nk_expr *nk_sql_own_expr(nk_binder *b, nk_expr *expr);
nk_plan *nk_sql_own_plan(nk_binder *b, nk_plan *plan);
/* What a builder of the engine makes, given all its arguments but the first and the last. */
#define NK_SQL_BUILT(kind, b, builder, ...)                          \
    __extension__({                                                  \
        nk_##kind *nk_built_ = NULL;                                 \
        nk_sql_check(b, builder((b)->ctx, __VA_ARGS__, &nk_built_)); \
        nk_sql_own_##kind(b, nk_built_);                             \
    })
#define NK_SQL_EXPR(b, ...) NK_SQL_BUILT(expr, b, __VA_ARGS__)
#define NK_SQL_PLAN(b, ...) NK_SQL_BUILT(plan, b, __VA_ARGS__)

/* A new column of the current query. `name` is for plans, and may be NULL. */
int nk_sql_new_column(nk_binder *b, const char *name, nk_type type, bool nullable);
/* The index of the name that is spelled the same, else of the first that differs only in case, else -1. */
int nk_sql_find_name(const char *const *names, int count, const char *name);
