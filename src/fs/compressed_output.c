/* Outputs that compress. gzip is written as a series of members, which threads compress side by side and
 * which every gzip reader joins up; zstd is one frame, spread over threads by the library. */
#include <libdeflate.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/threads.h"
#include "fs/output.h"

enum {
    MEMBER_BYTES = 1 << 19,
    MEMBERS_PER_THREAD = 4,
    ZSTD_BUFFER_BYTES = 1 << 20,
    /* Each of zstd's threads holds several windows of input, which no pool sees. */
    MOST_ZSTD_THREADS = 16,
};

typedef struct {
    nk_output base;
    nk_output *inner;
    int level;
    int thread_count;
    struct libdeflate_compressor **compressors; /* per thread, made on first use */
    int64_t capacity;                           /* in members */
    int64_t member_bound;
    int64_t filled;
    uint8_t *plain;
    uint8_t *packed;
    int64_t *sizes;
} gzip_output;

static nk_status compress_member(nk_ctx *ctx, void *shared, int64_t member)
{
    const gzip_output *self = shared;
    struct libdeflate_compressor **compressor = &self->compressors[ctx->worker];
    if (!*compressor)
        *compressor = libdeflate_alloc_compressor(self->level);
    if (!*compressor)
        return NK_FAIL(ctx, NK_NO_MEMORY, "there is no memory to compress '%s'", self->base.path);
    const int64_t start = member * MEMBER_BYTES;
    self->sizes[member] = (int64_t)libdeflate_gzip_compress(
        *compressor, self->plain + start, (size_t)NK_MIN(MEMBER_BYTES, self->filled - start),
        self->packed + member * self->member_bound, (size_t)self->member_bound);
    return NK_OK;
}

static nk_status write_members(nk_ctx *ctx, gzip_output *self)
{
    const int64_t count = NK_MAX(1, (self->filled + MEMBER_BYTES - 1) / MEMBER_BYTES);
    NK_TRY(nk_parallel_for(ctx, count, compress_member, self));
    for (int64_t i = 0; i < count; i++)
        NK_TRY(nk_output_append(ctx, self->inner, self->packed + i * self->member_bound, self->sizes[i]));
    self->filled = 0;
    return NK_OK;
}

static nk_status gzip_append(nk_ctx *ctx, nk_output *base, const void *bytes, int64_t length)
{
    gzip_output *self = (gzip_output *)base;
    const int64_t room = self->capacity * MEMBER_BYTES;
    for (int64_t done = 0; done < length;) {
        if (self->filled == room)
            NK_TRY(write_members(ctx, self));
        const int64_t part = NK_MIN(length - done, room - self->filled);
        memcpy(self->plain + self->filled, (const uint8_t *)bytes + done, (size_t)part);
        self->filled += part;
        done += part;
    }
    return NK_OK;
}

static nk_status gzip_commit(nk_ctx *ctx, nk_output *base)
{
    return write_members(ctx, (gzip_output *)base);
}

static void gzip_close(nk_output *base)
{
    gzip_output *self = (gzip_output *)base;
    for (int i = 0; i < self->thread_count; i++)
        libdeflate_free_compressor(self->compressors[i]);
    nk_free(self->compressors);
    nk_free(self->plain);
    nk_free(self->packed);
    nk_free(self->sizes);
    nk_free(self);
}

nk_status nk_gzip_output_open(nk_ctx *ctx, nk_output *inner, int level, nk_output **out)
{
    if (level < 0 || level > 9)
        return NK_FAIL(ctx, NK_VALUE, "gzip's levels are 0 to 9, not %d", level);
    gzip_output *self;
    NK_NEW(ctx, self, 1);
    *self = (gzip_output){.base = {.path = inner->path,
                                   .append = gzip_append,
                                   .commit = gzip_commit,
                                   .close = gzip_close,
                                   .uses_threads = true,
                                   .share = inner->share},
                          .inner = inner,
                          .level = level,
                          .capacity = (int64_t)ctx->settings.threads * MEMBERS_PER_THREAD,
                          .member_bound = (int64_t)libdeflate_gzip_compress_bound(NULL, MEMBER_BYTES)};
    NK_AUTO(nk_output) *output = &self->base;
    NK_ASSIGN_MEMORY(self->compressors, nk_alloc_zeroed(ctx, ctx->settings.threads, sizeof(void *)));
    self->thread_count = ctx->settings.threads;
    NK_NEW(ctx, self->plain, self->capacity * MEMBER_BYTES);
    NK_NEW(ctx, self->packed, self->capacity * self->member_bound);
    NK_NEW(ctx, self->sizes, self->capacity);
    *out = NK_MOVE(output);
    return NK_OK;
}

typedef struct {
    nk_output base;
    nk_output *inner;
    ZSTD_CCtx *compressor;
    uint8_t *packed;
} zstd_output;

static nk_status zstd_feed(nk_ctx *ctx, zstd_output *self, ZSTD_inBuffer in, ZSTD_EndDirective directive)
{
    size_t unflushed;
    do {
        NK_TRY(nk_ctx_check(ctx));
        ZSTD_outBuffer packed = {self->packed, ZSTD_BUFFER_BYTES, 0};
        unflushed = ZSTD_compressStream2(self->compressor, &packed, &in, directive);
        if (ZSTD_isError(unflushed)) {
            const bool no_memory = ZSTD_getErrorCode(unflushed) == ZSTD_error_memory_allocation;
            return NK_FAIL(ctx, no_memory ? NK_NO_MEMORY : NK_IO, "cannot compress '%s': %s", self->base.path,
                           ZSTD_getErrorName(unflushed));
        }
        NK_TRY(nk_output_append(ctx, self->inner, self->packed, (int64_t)packed.pos));
    } while (directive == ZSTD_e_end ? unflushed > 0 : in.pos < in.size);
    return NK_OK;
}

static nk_status zstd_append(nk_ctx *ctx, nk_output *base, const void *bytes, int64_t length)
{
    return zstd_feed(ctx, (zstd_output *)base, (ZSTD_inBuffer){bytes, (size_t)length, 0}, ZSTD_e_continue);
}

static nk_status zstd_commit(nk_ctx *ctx, nk_output *base)
{
    return zstd_feed(ctx, (zstd_output *)base, (ZSTD_inBuffer){0}, ZSTD_e_end);
}

static void zstd_close(nk_output *base)
{
    zstd_output *self = (zstd_output *)base;
    ZSTD_freeCCtx(self->compressor);
    nk_free(self->packed);
    nk_free(self);
}

nk_status nk_zstd_output_open(nk_ctx *ctx, nk_output *inner, int level, nk_output **out)
{
    if (level < ZSTD_minCLevel() || level > ZSTD_maxCLevel())
        return NK_FAIL(ctx, NK_VALUE, "zstd's levels go up to %d, not %d", ZSTD_maxCLevel(), level);
    zstd_output *self;
    NK_NEW(ctx, self, 1);
    *self = (zstd_output){.base = {.path = inner->path,
                                   .append = zstd_append,
                                   .commit = zstd_commit,
                                   .close = zstd_close,
                                   .share = inner->share},
                          .inner = inner,
                          .compressor = ZSTD_createCCtx()};
    NK_AUTO(nk_output) *output = &self->base;
    if (!self->compressor)
        return NK_FAIL(ctx, NK_NO_MEMORY, "there is no memory to compress '%s'", inner->path);
    NK_NEW(ctx, self->packed, ZSTD_BUFFER_BYTES);
    (void)ZSTD_CCtx_setParameter(self->compressor, ZSTD_c_compressionLevel, level);
    /* A library built without threads refuses, and works on this one. */
    if (ctx->settings.threads > 1)
        (void)ZSTD_CCtx_setParameter(self->compressor, ZSTD_c_nbWorkers,
                                     NK_MIN(ctx->settings.threads, MOST_ZSTD_THREADS));
    *out = NK_MOVE(output);
    return NK_OK;
}
