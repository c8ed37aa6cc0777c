/* Lists of named things. An entry may run a host's `release`, so none is dropped under a lock. */
#include <strings.h>

#include "api/api.h"

nk_status nk_named_new(nk_ctx *ctx, nk_named_kind kind, const char *name, nk_named **out)
{
    const size_t length = name ? strlen(name) : 0;
    if (length == 0)
        return NK_FAIL(ctx, NK_INVALID, "a name cannot be empty");
    NK_ASSIGN_MEMORY(*out, nk_alloc_zeroed(ctx, (int64_t)(sizeof **out + length + 1), 1));
    atomic_init(&(*out)->references, 1);
    (*out)->kind = kind;
    memcpy((*out)->name, name, length + 1);
    return NK_OK;
}

nk_named *nk_named_ref(const nk_named *entry)
{
    nk_named *shared = (nk_named *)entry;
    atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
    return shared;
}

void nk_named_unref(nk_named *entry)
{
    if (!entry || atomic_fetch_sub(&entry->references, 1) != 1)
        return;
    nk_plan_unref(entry->table);
    nk_user_function_unref(entry->function);
    if (entry->callbacks.release)
        entry->callbacks.release(entry->callbacks.data);
    nk_free(entry);
}

void nk_names_destroy(nk_names *names)
{
    for (int64_t i = 0; i < names->count; i++)
        nk_named_unref(names->entries[i]);
    nk_free(names->entries);
}

static nk_named **place_of(const nk_names *names, int64_t count, nk_named_kind kind, const char *name)
{
    for (int64_t i = 0; i < count; i++) {
        const nk_named *entry = names->entries[i];
        if (entry->kind == kind && (kind == NK_NAMED_TABLE ? strcmp : strcasecmp)(entry->name, name) == 0)
            return &names->entries[i];
    }
    return NULL;
}

nk_named *nk_names_find(const nk_names *names, nk_named_kind kind, const char *name)
{
    nk_named **place = place_of(names, names->count, kind, name);
    return place ? *place : NULL;
}

/* Unless its name is among the first `rivals`. */
static nk_status add(nk_ctx *ctx, nk_names *names, int64_t rivals, const nk_named *entry)
{
    if (place_of(names, rivals, entry->kind, entry->name))
        return NK_OK;
    NK_RESERVE(ctx, names->entries, names->capacity, names->count + 1);
    names->entries[names->count++] = nk_named_ref(entry);
    return NK_OK;
}

nk_status nk_names_add(nk_ctx *ctx, nk_names *names, const nk_named *entry)
{
    return add(ctx, names, names->count, entry);
}

nk_status nk_session_names(nk_ctx *ctx, nk_session *session, nk_names *names)
{
    nk_status status = NK_OK;
    for (; session && status == NK_OK; session = session->parent) {
        const int64_t nearer = names->count;
        pthread_mutex_lock(&session->lock);
        for (int64_t i = 0; i < session->names.count && status == NK_OK; i++)
            status = add(ctx, names, nearer, session->names.entries[i]);
        pthread_mutex_unlock(&session->lock);
    }
    return status;
}

nk_status nk_session_define(nk_ctx *ctx, nk_session *session, const nk_named *entry)
{
    nk_named *replaced = NULL;
    nk_status status = NK_OK;
    pthread_mutex_lock(&session->lock);
    nk_named **place = place_of(&session->names, session->names.count, entry->kind, entry->name);
    if (place) {
        replaced = *place;
        *place = nk_named_ref(entry);
    } else {
        status = add(ctx, &session->names, 0, entry);
    }
    pthread_mutex_unlock(&session->lock);
    nk_named_unref(replaced);
    return status;
}

void nk_session_forget(nk_session *session, nk_named_kind kind, const char *name)
{
    nk_named *removed = NULL;
    pthread_mutex_lock(&session->lock);
    nk_named **place = place_of(&session->names, session->names.count, kind, name);
    if (place) {
        removed = *place;
        *place = session->names.entries[--session->names.count];
    }
    pthread_mutex_unlock(&session->lock);
    nk_named_unref(removed);
}
