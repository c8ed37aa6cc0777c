/* Spools: blocks in memory, and then a temporary file. */
#include "fs/spool.h"

#include <stdio.h>
#include <string.h>

#include "fs/temporary.h"

enum {
    BLOCK_BYTES = 256 << 10,
    MAX_BLOCKS = 512,
};

typedef struct {
    nk_file base;
    int64_t held;       /* the offset at which memory ends and the file begins; a multiple of BLOCK_BYTES */
    nk_temporary *rest; /* NULL until it is needed */
    uint8_t *blocks[MAX_BLOCKS];
    char name[];
} spool_file;

int64_t nk_spool_memory(const nk_ctx *ctx)
{
    return NK_MIN(nk_pool_limit(ctx->pool) / 8 / BLOCK_BYTES, MAX_BLOCKS) * BLOCK_BYTES;
}

static nk_status spool_read(nk_ctx *ctx, const nk_file *file, int64_t offset, int64_t length, void *out)
{
    const spool_file *spool = (const spool_file *)file;
    uint8_t *next = out;
    while (length > 0) {
        int64_t step = NK_MIN(length, BLOCK_BYTES - offset % BLOCK_BYTES);
        if (offset < spool->held) {
            memcpy(next, spool->blocks[offset / BLOCK_BYTES] + offset % BLOCK_BYTES, (size_t)step);
        } else {
            return nk_temporary_read(ctx, spool->rest, offset - spool->held, length, next);
        }
        next += step;
        offset += step;
        length -= step;
    }
    return NK_OK;
}

static void spool_close(nk_file *file)
{
    spool_file *spool = (spool_file *)file;
    for (int i = 0; i < MAX_BLOCKS; i++)
        nk_free(spool->blocks[i]);
    nk_temporary_free(spool->rest);
    nk_free(spool);
}

nk_status nk_spool_new(nk_ctx *ctx, const char *name, nk_file **out)
{
    const size_t name_size = strlen(name) + 1;
    spool_file *spool;
    NK_ASSIGN_MEMORY(spool, nk_alloc_zeroed(ctx, (int64_t)(sizeof *spool + name_size), 1));
    spool->base =
        (nk_file){.path = memcpy(spool->name, name, name_size), .read = spool_read, .close = spool_close};
    spool->held = nk_spool_memory(ctx);
    *out = &spool->base;
    return NK_OK;
}

void nk_spool_forgo_memory(nk_file *spool)
{
    assert(spool->size == 0);
    ((spool_file *)spool)->held = 0;
}

static nk_status create_file(nk_ctx *ctx, spool_file *spool)
{
    char use[sizeof ctx->error.message / 2];
    (void)snprintf(use, sizeof use, "keep the decoded text of '%s'", spool->name);
    return nk_temporary_new(ctx, use, &spool->rest);
}

nk_status nk_spool_append(nk_ctx *ctx, nk_file *file, const void *bytes, int64_t length)
{
    spool_file *spool = (spool_file *)file;
    const uint8_t *next = bytes;
    while (length > 0) {
        int64_t step = NK_MIN(length, BLOCK_BYTES - file->size % BLOCK_BYTES);
        if (file->size < spool->held) {
            uint8_t **block = &spool->blocks[file->size / BLOCK_BYTES];
            if (!*block)
                NK_NEW(ctx, *block, BLOCK_BYTES);
            memcpy(*block + file->size % BLOCK_BYTES, next, (size_t)step);
        } else {
            if (!spool->rest)
                NK_TRY(create_file(ctx, spool));
            step = length;
            NK_TRY(nk_temporary_append(ctx, spool->rest, next, step, &(int64_t){0}));
        }
        next += step;
        file->size += step;
        length -= step;
    }
    return NK_OK;
}
