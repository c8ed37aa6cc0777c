/* A host's filesystem, as the engine's files and outputs. Each keeps its filesystem alive. */
#include "api/files.h"

static const char SCHEME_CHARACTERS[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-.";

typedef struct {
    union {
        nk_file file;
        nk_output output;
    };
    nk_named *filesystem;
    void *handle;
    bool is_open;
    char path[];
} host_file;

static nk_status host_file_new(nk_ctx *ctx, const nk_named *filesystem, const char *path, host_file **out)
{
    const size_t size = strlen(path) + 1;
    NK_ASSIGN_MEMORY(*out, nk_alloc_zeroed(ctx, (int64_t)(sizeof **out + size), 1));
    (*out)->filesystem = nk_named_ref(filesystem);
    memcpy((*out)->path, path, size);
    return NK_OK;
}

static void host_file_free(host_file *self)
{
    if (self)
        nk_named_unref(self->filesystem);
    nk_free(self);
}
NK_DEFINE_AUTO(host_file, host_file_free)

static nk_status status_of(nk_ctx *ctx, const host_file *self, nk_code code, const nk_problem *problem)
{
    const nk_status status = nk_api_callback_status(ctx, code, problem);
    if (status != NK_OK)
        nk_error_prefix(ctx, "%s", self->path);
    return status;
}

static nk_status read_file(nk_ctx *ctx, const nk_file *file, int64_t offset, int64_t length, void *out)
{
    const host_file *self = (const host_file *)file;
    nk_problem problem = {0};
    if (length == 0)
        return NK_OK;
    return status_of(ctx, self, self->filesystem->callbacks.read(self->handle, offset, length, out, &problem),
                     &problem);
}

static void close_file(nk_file *file)
{
    host_file *self = (host_file *)file;
    if (self->filesystem->callbacks.close)
        self->filesystem->callbacks.close(self->handle);
    host_file_free(self);
}

static nk_status open_file(nk_ctx *ctx, const nk_filesystem *filesystem, const char *path, nk_file **out)
{
    const nk_named *entry = (const nk_named *)filesystem;
    const nk_filesystem_callbacks *host = &entry->callbacks;
    if (!host->open)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "%s: this filesystem cannot be read", path);
    NK_AUTO(host_file) *self = NULL;
    NK_TRY(host_file_new(ctx, entry, path, &self));
    nk_problem problem = {0};
    int64_t size = 0;
    NK_TRY(status_of(ctx, self, host->open(host->data, path, &self->handle, &size, &problem), &problem));
    self->file = (nk_file){.path = self->path, .size = size, .read = read_file, .close = close_file};
    NK_AUTO(nk_file) *file = &NK_MOVE(self)->file;
    if (size < 0)
        return NK_FAIL(ctx, NK_INVALID, "%s: its filesystem gives a negative size", path);
    *out = NK_MOVE(file);
    return NK_OK;
}

static nk_status append(nk_ctx *ctx, nk_output *output, const void *bytes, int64_t length)
{
    const host_file *self = (host_file *)output;
    nk_problem problem = {0};
    return status_of(ctx, self, self->filesystem->callbacks.append(self->handle, bytes, length, &problem),
                     &problem);
}

static nk_status commit(nk_ctx *ctx, nk_output *output)
{
    host_file *self = (host_file *)output;
    nk_problem problem = {0};
    self->is_open = false;
    return status_of(ctx, self, self->filesystem->callbacks.finish(self->handle, 1, &problem), &problem);
}

static void close_output(nk_output *output)
{
    host_file *self = (host_file *)output;
    if (self->is_open)
        (void)self->filesystem->callbacks.finish(self->handle, 0, &(nk_problem){0});
    host_file_free(self);
}

nk_status nk_api_create_file(nk_ctx *ctx, const nk_named *filesystem, const char *path, nk_output **out)
{
    const nk_filesystem_callbacks *host = &filesystem->callbacks;
    if (!host->create)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "%s: this filesystem cannot be written", path);
    NK_AUTO(host_file) *self = NULL;
    NK_TRY(host_file_new(ctx, filesystem, path, &self));
    nk_problem problem = {0};
    NK_TRY(status_of(ctx, self, host->create(host->data, path, &self->handle, &problem), &problem));
    self->is_open = true;
    self->output = (nk_output){.path = self->path, .append = append, .commit = commit, .close = close_output};
    *out = &NK_MOVE(self)->output;
    return NK_OK;
}

nk_status nk_api_find_filesystem(nk_api_call *call, const char *path, nk_named **out)
{
    nk_ctx *ctx = &call->ctx;
    const size_t length = strspn(path, SCHEME_CHARACTERS);
    *out = NULL;
    if (length == 0 || strncmp(path + length, "://", 3) != 0)
        return NK_OK;
    char *scheme;
    NK_AUTO_NAMES names = {0};
    NK_SCRATCH_ZEROED(ctx, scheme, (int64_t)length + 1);
    NK_TRY(nk_session_names(ctx, call->session, &names));
    const nk_named *found = nk_names_find(&names, NK_NAMED_FILESYSTEM, memcpy(scheme, path, length));
    if (!found)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "%s: there is no filesystem for %s://", path, scheme);
    *out = nk_named_ref(found);
    return NK_OK;
}

static nk_status check_callbacks(nk_ctx *ctx, const nk_filesystem_callbacks *host)
{
    if (!host->scheme || host->scheme[strspn(host->scheme, SCHEME_CHARACTERS)])
        return NK_FAIL(ctx, NK_INVALID, "a filesystem's scheme has only letters, digits, '+', '-' and '.'");
    if ((!host->open && !host->create) || !host->open != !host->read || !host->create != !host->append ||
        !host->create != !host->finish)
        return NK_FAIL(ctx, NK_INVALID, "a filesystem needs open and read, or create, append and finish");
    return NK_OK;
}

static nk_status register_filesystem(nk_api_call *call, const nk_filesystem_callbacks *given)
{
    nk_ctx *ctx = &call->ctx;
    nk_filesystem_callbacks host;
    NK_AUTO_HOST_DATA owned = {given->data, given->release};
    NK_AUTO(nk_named) *entry = NULL;
    NK_TRY(nk_api_take_callbacks(call, given, sizeof host, &host));
    NK_TRY(check_callbacks(ctx, &host));
    NK_TRY(nk_named_new(ctx, NK_NAMED_FILESYSTEM, host.scheme, &entry));
    entry->filesystem.open = open_file;
    entry->callbacks = host;
    owned.release = NULL;
    return nk_session_define(ctx, call->session, entry);
}

nk_code nk_session_register_filesystem(nk_session *session, const nk_filesystem_callbacks *filesystem,
                                       nk_problem *problem)
{
    NK_API_NEEDS(filesystem, problem);
    NK_API_RETURN(session, problem, register_filesystem(call, filesystem));
}
