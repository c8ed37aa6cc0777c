/* The object store. */
#include "store/store.h"

#include <errno.h>
#include <stdlib.h>

#include "api/api.h"

struct nk_object_store {
    nk_session *session;
    nk_store_settings settings;
    nk_arena paths;
};
NK_DEFINE_AUTO(nk_object_store, nk_object_store_free)

/* `origin` is the option or the variable that gave the value. */
static nk_status set_option(nk_ctx *ctx, nk_object_store *self, const char *option, const char *value,
                            const char *origin)
{
    if (strcmp(option, "capacity") == 0) {
        if (nk_api_parse_size(value, &self->settings.capacity))
            return NK_OK;
        return NK_FAIL(ctx, NK_INVALID, "%s takes a size such as 512MB or 2GiB, not '%.100s'", origin, value);
    }
    const char **path = strcmp(option, "dir") == 0        ? &self->settings.folder
                        : strcmp(option, "disk_dir") == 0 ? &self->settings.disk_folder
                                                          : NULL;
    if (!path)
        return NK_FAIL(ctx, NK_INVALID, "a store has no option '%.100s'", option);
    NK_ASSIGN_MEMORY(*path, nk_arena_copy(ctx, &self->paths, value, (int64_t)strlen(value) + 1));
    return NK_OK;
}

static nk_status open_store(nk_api_call *call, const char *const *options, nk_object_store **out)
{
    static const char *const VARIABLES[][2] = {
        {"dir", "NOCK_STORE_DIR"}, {"capacity", "NOCK_STORE_CAPACITY"}, {"disk_dir", "NOCK_STORE_DISK_DIR"}};
    nk_ctx *ctx = &call->ctx;
    NK_AUTO(nk_object_store) *self = NULL;
    NK_NEW_ZEROED(ctx, self, 1);
    self->session = nk_session_ref(call->session);
    for (int i = 0; i < NK_COUNT(VARIABLES); i++) {
        const char *value = getenv(VARIABLES[i][1]);
        if (value && *value && (strcmp(VARIABLES[i][0], "capacity") != 0 || strcasecmp(value, "none") != 0))
            NK_TRY(set_option(ctx, self, VARIABLES[i][0], value, VARIABLES[i][1]));
    }
    for (; options && options[0]; options += 2) {
        if (!options[1])
            return NK_FAIL(ctx, NK_INVALID, "the option '%.100s' has no value", options[0]);
        NK_TRY(set_option(ctx, self, options[0], options[1], options[0]));
    }
    *out = NK_MOVE(self);
    return NK_OK;
}

nk_code nk_object_store_open(nk_session *session, const char *const *options, nk_object_store **out,
                             nk_problem *problem)
{
    NK_API_NEEDS(out, problem);
    *out = NULL;
    NK_API_NEEDS(session, problem);
    NK_API_RETURN(session, problem, open_store(call, options, out));
}

void nk_object_store_free(nk_object_store *store)
{
    if (!store)
        return;
    nk_session *session = store->session;
    nk_arena_destroy(&store->paths);
    nk_free(store);
    nk_session_free(session);
}

static nk_status create(nk_api_call *call, const nk_object_store *store, const char *name,
                        const nk_item *root, bool replace, nk_object **out)
{
    NK_TRY(nk_api_check(call));
    return nk_object_create(&call->ctx, &store->settings, name, root, replace, out);
}

nk_code nk_object_store_put(nk_object_store *store, const char *name, const nk_item *root, int replace,
                            nk_problem *problem)
{
    NK_API_NEEDS(store, problem);
    NK_API_NEEDS(name, problem);
    NK_API_NEEDS(root, problem);
    NK_API_RETURN(store->session, problem, create(call, store, name, root, replace, NULL));
}

nk_code nk_object_store_create(nk_object_store *store, const char *name, const nk_item *root, int replace,
                               nk_object **out, nk_problem *problem)
{
    NK_API_NEEDS(out, problem);
    *out = NULL;
    NK_API_NEEDS(store, problem);
    NK_API_NEEDS(name, problem);
    NK_API_NEEDS(root, problem);
    NK_API_RETURN(store->session, problem, create(call, store, name, root, replace, out));
}

nk_code nk_object_store_seal(nk_object_store *store, nk_object *object, nk_problem *problem)
{
    NK_API_NEEDS(store, problem);
    NK_API_NEEDS(object, problem);
    NK_API_RETURN(store->session, problem, nk_object_seal(&call->ctx, object));
}

static nk_status missing(nk_ctx *ctx, const char *name)
{
    nk_error_set(ctx, NK_IO, "the store has no object '%s'", name);
    ctx->error.system_errno = ENOENT;
    return NK_IO;
}

static nk_status get(nk_ctx *ctx, const nk_object_store *store, const char *name, double seconds,
                     nk_object **out)
{
    NK_TRY(nk_object_get(ctx, &store->settings, name, seconds, out));
    return *out ? NK_OK : missing(ctx, name);
}

nk_code nk_object_store_get(nk_object_store *store, const char *name, double seconds, nk_object **out,
                            nk_problem *problem)
{
    NK_API_NEEDS(out, problem);
    *out = NULL;
    NK_API_NEEDS(store, problem);
    NK_API_NEEDS(name, problem);
    NK_API_RETURN(store->session, problem, get(&call->ctx, store, name, seconds, out));
}

const nk_item *nk_object_root(const nk_object *object)
{
    return &object->root;
}

nk_code nk_object_stream(nk_object *object, const nk_item *table, struct ArrowArrayStream *out,
                         nk_problem *problem)
{
    NK_API_NEEDS(out, problem);
    *out = (struct ArrowArrayStream){0};
    NK_API_NEEDS(object, problem);
    NK_API_NEEDS(table, problem);
    NK_API_RETURN(NULL, problem, nk_object_open_table(&call->ctx, object, table, out));
}

void nk_object_free(nk_object *object)
{
    nk_object_unref(object);
}

static nk_status delete_object(nk_ctx *ctx, const nk_object_store *store, const char *name)
{
    bool was_there;
    NK_TRY(nk_catalog_delete(ctx, &store->settings, name, &was_there));
    return was_there ? NK_OK : missing(ctx, name);
}

nk_code nk_object_store_delete(nk_object_store *store, const char *name, nk_problem *problem)
{
    NK_API_NEEDS(store, problem);
    NK_API_NEEDS(name, problem);
    NK_API_RETURN(store->session, problem, delete_object(&call->ctx, store, name));
}

nk_code nk_object_store_clean(nk_object_store *store, int64_t *objects, int64_t *bytes, nk_problem *problem)
{
    int64_t unused[2];
    NK_API_NEEDS(store, problem);
    NK_API_RETURN(store->session, problem,
                  nk_catalog_clean(&call->ctx, &store->settings, objects ? objects : &unused[0],
                                   bytes ? bytes : &unused[1]));
}

typedef struct {
    int64_t count;
    nk_store_entry *entries;
    nk_table *table;
} listing;

static nk_status set_text_column(nk_ctx *ctx, const listing *from, int column, const char *name, bool is_kind)
{
    NK_AUTO(nk_array) *array = NULL;
    NK_TRY(nk_array_new(ctx, nk_type_of(NK_STRING), from->count, &array));
    NK_TRY(nk_buffer_new(ctx, 8 * (from->count + 1), &array->values));
    NK_TRY(nk_buffer_new(ctx, (from->count + 1) * (is_kind ? NK_STORE_KIND_SIZE : NK_STORE_MAX_NAME),
                         &array->bytes));
    array->layout = NK_LAYOUT_OFFSETS64;
    int64_t *offsets = (int64_t *)array->values->data;
    char *bytes = (char *)array->bytes->data;
    offsets[0] = 0;
    for (int64_t i = 0; i < from->count; i++)
        offsets[i + 1] =
            stpcpy(bytes + offsets[i], is_kind ? from->entries[i].kind : from->entries[i].name) - bytes;
    return nk_table_set_column(ctx, from->table, column, name, array->type, 1, &array);
}

/* From the member of the entries that lies at `offset`. */
static nk_status set_column(nk_ctx *ctx, const listing *from, int column, const char *name, nk_type type,
                            size_t offset)
{
    const int width = nk_type_width(type);
    NK_AUTO(nk_array) *array = NULL;
    NK_TRY(nk_array_new(ctx, type, from->count, &array));
    NK_TRY(nk_buffer_new(ctx, from->count * width, &array->values));
    for (int64_t i = 0; i < from->count; i++)
        memcpy(array->values->data + i * width, (const char *)&from->entries[i] + offset, (size_t)width);
    return nk_table_set_column(ctx, from->table, column, name, type, 1, &array);
}

static nk_status list(nk_api_call *call, const nk_object_store *store, nk_relation **out)
{
    nk_ctx *ctx = &call->ctx;
    listing found;
    nk_type time;
    NK_AUTO(nk_table) *table = NULL;
    NK_AUTO(nk_plan) *plan = NULL;
    NK_TRY(nk_catalog_list(ctx, &store->settings, &found.count, &found.entries));
    NK_TRY(nk_type_timestamp(ctx, NK_MICROSECOND, "UTC", &time));
    NK_TRY(nk_table_new(ctx, found.count, 7, &table));
    found.table = table;
    for (int64_t i = 0; i < found.count; i++) {
        found.entries[i].created /= 1000;
        found.entries[i].used /= 1000;
    }
    NK_TRY(set_text_column(ctx, &found, 0, "name", false));
    NK_TRY(set_text_column(ctx, &found, 1, "kind", true));
    NK_TRY(set_column(ctx, &found, 2, "bytes", nk_type_of(NK_INT64), offsetof(nk_store_entry, bytes)));
    NK_TRY(set_column(ctx, &found, 3, "on_disk", nk_type_of(NK_BOOL), offsetof(nk_store_entry, is_on_disk)));
    NK_TRY(set_column(ctx, &found, 4, "pinned", nk_type_of(NK_BOOL), offsetof(nk_store_entry, is_pinned)));
    NK_TRY(set_column(ctx, &found, 5, "created", time, offsetof(nk_store_entry, created)));
    NK_TRY(set_column(ctx, &found, 6, "used", time, offsetof(nk_store_entry, used)));
    NK_TRY(nk_plan_of_table(ctx, table, &plan));
    return nk_api_relation_new(call, plan, out);
}

nk_code nk_object_store_list(nk_object_store *store, nk_relation **out, nk_problem *problem)
{
    NK_API_NEEDS(out, problem);
    *out = NULL;
    NK_API_NEEDS(store, problem);
    NK_API_RETURN(store->session, problem, list(call, store, out));
}
