/* What a session knows by name: tables, functions, types and filesystems. An entry is immutable and
 * reference-counted, so a call can go on using one that another thread replaces. */
#pragma once

#include <nock.h>

#include "expr/user_function.h"
#include "fs/filesystem.h"
#include "plan/plan.h"

typedef enum {
    NK_NAMED_TABLE,
    NK_NAMED_FUNCTION,
    NK_NAMED_TYPE,
    NK_NAMED_FILESYSTEM,
} nk_named_kind;

/* Only the fields of its kind are set, and it owns them. */
typedef struct {
    nk_filesystem filesystem; /* first, so that its `open` finds the rest */
    nk_filesystem_callbacks callbacks;
    nk_plan *table;
    nk_user_function *function;
    nk_type type;
    atomic_int_fast64_t references;
    nk_named_kind kind;
    char name[];
} nk_named;

NK_CHECKED nk_status nk_named_new(nk_ctx *ctx, nk_named_kind kind, const char *name, nk_named **out);
nk_named *nk_named_ref(const nk_named *entry);
void nk_named_unref(nk_named *entry); /* accepts NULL */
NK_DEFINE_AUTO(nk_named, nk_named_unref)

typedef struct {
    nk_named **entries;
    int64_t count;
    int64_t capacity;
} nk_names;

void nk_names_destroy(nk_names *names);
/* `NK_AUTO_NAMES names = {0};` */
#define NK_AUTO_NAMES __attribute__((cleanup(nk_names_destroy))) nk_names

/* Borrowed, or NULL. Only the names of tables tell capitals from small letters. */
nk_named *nk_names_find(const nk_names *names, nk_named_kind kind, const char *name);
/* Takes its own reference, unless the name is already there. */
NK_CHECKED nk_status nk_names_add(nk_ctx *ctx, nk_names *names, const nk_named *entry);

/* Adds what the session and its ancestors have now, the nearest first. */
NK_CHECKED nk_status nk_session_names(nk_ctx *ctx, nk_session *session, nk_names *names);
/* Both replace or remove only the session's own entry. */
NK_CHECKED nk_status nk_session_define(nk_ctx *ctx, nk_session *session, const nk_named *entry);
void nk_session_forget(nk_session *session, nk_named_kind kind, const char *name);
