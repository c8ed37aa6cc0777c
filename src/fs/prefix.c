/* The first prefix holds the count, and so is freed last. */
#include "fs/prefix.h"

#include <string.h>

typedef struct prefix_file prefix_file;
struct prefix_file {
    nk_file base;
    prefix_file *first;
    nk_file *whole;
    atomic_int_fast64_t references;
    char name[];
};

static nk_status prefix_read(nk_ctx *ctx, const nk_file *base, int64_t offset, int64_t length, void *out)
{
    const nk_file *whole = ((const prefix_file *)base)->whole;
    return whole->read(ctx, whole, offset, length, out);
}

static void prefix_close(nk_file *base)
{
    prefix_file *first = ((prefix_file *)base)->first;
    if (base != &first->base)
        nk_free(base);
    if (atomic_fetch_sub(&first->references, 1) == 1) {
        nk_file_close(first->whole);
        nk_free(first);
    }
}

nk_status nk_file_share(nk_ctx *ctx, const char *name, nk_file **file)
{
    const size_t name_size = strlen(name) + 1;
    prefix_file *self;
    NK_ASSIGN_MEMORY(self, nk_alloc(ctx, (int64_t)(sizeof *self + name_size), 1));
    *self = (prefix_file){{NULL, (*file)->size, prefix_read, prefix_close}, self, *file, 1};
    self->base.path = memcpy(self->name, name, name_size);
    *file = &self->base;
    return NK_OK;
}

nk_status nk_prefix_new(nk_ctx *ctx, const nk_file *prefix, int64_t size, nk_file **out)
{
    const prefix_file *other = (const prefix_file *)prefix;
    assert(prefix->close == prefix_close && size <= other->whole->size);
    prefix_file *self;
    NK_NEW(ctx, self, 1);
    *self = (prefix_file){{prefix->path, size, prefix_read, prefix_close}, other->first, other->whole};
    atomic_fetch_add(&self->first->references, 1);
    *out = &self->base;
    return NK_OK;
}
