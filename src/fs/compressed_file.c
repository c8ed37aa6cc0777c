/* Decompressing a file into a spool. */
#include "fs/compressed_file.h"

#include <bzlib.h>
#include <libdeflate.h>
#include <lzma.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "fs/flow.h"
#include "fs/memory_file.h"
#include "fs/zip.h"

enum {
    GZIP_WINDOW_BITS = 15 + 16,
    DEFLATE_BEST_RATIO = 1032,
    XZ_MOST_MEMORY = 1 << 30, /* its strongest preset needs 65 MiB */
};

static nk_status lack_memory(nk_ctx *ctx, const nk_flow *flow)
{
    return NK_FAIL(ctx, NK_NO_MEMORY, "there is no memory to decompress '%s'", flow->file->path);
}

/* Without a `fault`, the file ends too soon. */
static nk_status refuse(nk_ctx *ctx, const nk_flow *flow, const char *kind, const char *fault)
{
    return NK_FAIL(ctx, NK_CORRUPT, "'%s' is not a whole %s file: %s", flow->file->path, kind,
                   fault ? fault : "it ends too soon");
}

static void end_inflation(z_stream *state)
{
    (void)inflateEnd(state);
}

/* A gzip file is a series of members, which may be padded with zeros. */
static nk_status gunzip(nk_ctx *ctx, nk_flow *flow, const void *unused)
{
    __attribute__((cleanup(end_inflation))) z_stream state = {0};
    if (inflateInit2(&state, GZIP_WINDOW_BITS) != Z_OK)
        return lack_memory(ctx, flow);
    for (int result = Z_OK; result != Z_STREAM_END || !nk_flow_is_drained(flow);) {
        NK_TRY(nk_flow_refill(ctx, flow));
        if (result == Z_STREAM_END) {
            while (flow->left > 0 && *flow->next == 0)
                nk_flow_consume(flow, 1);
            if (flow->left == 0)
                continue;
            (void)inflateReset(&state);
        }
        state.next_in = (Bytef *)flow->next;
        state.avail_in = (uInt)flow->left;
        state.next_out = (Bytef *)flow->output;
        state.avail_out = NK_FLOW_BYTES;
        result = inflate(&state, Z_NO_FLUSH);
        if (result != Z_OK && result != Z_STREAM_END)
            return refuse(ctx, flow, "gzip", state.msg);
        nk_flow_consume(flow, flow->left - state.avail_in);
        NK_TRY(nk_spool_append(ctx, flow->spool, flow->output, NK_FLOW_BYTES - state.avail_out));
    }
    return NK_OK;
}

NK_DEFINE_AUTO(ZSTD_DCtx, ZSTD_freeDCtx)

static nk_status unzstd(nk_ctx *ctx, nk_flow *flow, const void *unused)
{
    NK_AUTO(ZSTD_DCtx) *state = ZSTD_createDCtx();
    if (!state)
        return lack_memory(ctx, flow);
    for (size_t wanted = 0; wanted > 0 || !nk_flow_is_drained(flow);) {
        NK_TRY(nk_flow_refill(ctx, flow));
        ZSTD_inBuffer input = {flow->next, flow->left};
        ZSTD_outBuffer output = {flow->output, NK_FLOW_BYTES};
        wanted = ZSTD_decompressStream(state, &output, &input);
        if (ZSTD_isError(wanted) || (wanted > 0 && input.pos + output.pos == 0))
            return refuse(ctx, flow, "zstd", ZSTD_isError(wanted) ? ZSTD_getErrorName(wanted) : NULL);
        nk_flow_consume(flow, input.pos);
        NK_TRY(nk_spool_append(ctx, flow->spool, flow->output, (int64_t)output.pos));
    }
    return NK_OK;
}

static void end_bzip2(bz_stream *state)
{
    (void)BZ2_bzDecompressEnd(state);
}

static nk_status bunzip_member(nk_ctx *ctx, nk_flow *flow)
{
    __attribute__((cleanup(end_bzip2))) bz_stream state = {0};
    if (BZ2_bzDecompressInit(&state, 0, 0) != BZ_OK)
        return lack_memory(ctx, flow);
    for (int result = BZ_OK; result != BZ_STREAM_END;) {
        NK_TRY(nk_flow_refill(ctx, flow));
        state.next_in = flow->next;
        state.avail_in = (unsigned)flow->left;
        state.next_out = flow->output;
        state.avail_out = NK_FLOW_BYTES;
        result = BZ2_bzDecompress(&state);
        if (result == BZ_MEM_ERROR)
            return lack_memory(ctx, flow);
        if (result < 0 || (result == BZ_OK && flow->left == 0 && state.avail_out == NK_FLOW_BYTES))
            return refuse(ctx, flow, "bz2", result < 0 ? "it is damaged" : NULL);
        nk_flow_consume(flow, flow->left - state.avail_in);
        NK_TRY(nk_spool_append(ctx, flow->spool, flow->output, NK_FLOW_BYTES - state.avail_out));
    }
    return NK_OK;
}

static nk_status bunzip(nk_ctx *ctx, nk_flow *flow, const void *unused)
{
    while (!nk_flow_is_drained(flow))
        NK_TRY(bunzip_member(ctx, flow));
    return NK_OK;
}

static nk_status unxz(nk_ctx *ctx, nk_flow *flow, const void *unused)
{
    __attribute__((cleanup(lzma_end))) lzma_stream state = LZMA_STREAM_INIT;
    lzma_ret result = lzma_stream_decoder(&state, XZ_MOST_MEMORY, LZMA_CONCATENATED);
    while (result == LZMA_OK) {
        NK_TRY(nk_flow_refill(ctx, flow));
        state.next_in = (const uint8_t *)flow->next;
        state.avail_in = flow->left;
        state.next_out = (uint8_t *)flow->output;
        state.avail_out = NK_FLOW_BYTES;
        result = lzma_code(&state, flow->left ? LZMA_RUN : LZMA_FINISH);
        nk_flow_consume(flow, flow->left - state.avail_in);
        NK_TRY(nk_spool_append(ctx, flow->spool, flow->output, NK_FLOW_BYTES - (int64_t)state.avail_out));
    }
    if (result == LZMA_MEM_ERROR || result == LZMA_MEMLIMIT_ERROR)
        return lack_memory(ctx, flow);
    return result == LZMA_STREAM_END
               ? NK_OK
               : refuse(ctx, flow, "xz", result == LZMA_BUF_ERROR ? NULL : "it is damaged");
}

typedef struct libdeflate_decompressor inflater;
NK_DEFINE_AUTO(inflater, libdeflate_free_decompressor)

/* libdeflate is much the faster, but takes a member whole. So it gets the usual file: one member, whose last
 * four bytes give a size that a spool would hold in memory. */
static nk_status gunzip_whole(nk_ctx *ctx, nk_file **file, bool *done)
{
    const int64_t size = (*file)->size;
    uint32_t claimed = 0;
    *done = false;
    if (size >= (int64_t)sizeof claimed)
        NK_TRY(nk_file_read(ctx, *file, size - (int64_t)sizeof claimed, sizeof claimed, &claimed));
    if (claimed <= size || claimed > nk_spool_memory(ctx) || claimed / DEFLATE_BEST_RATIO > size)
        return NK_OK;
    NK_AUTO_FREE uint8_t *packed = NULL;
    NK_AUTO(nk_buffer) *text = NULL;
    NK_NEW(ctx, packed, size);
    NK_TRY(nk_buffer_new(ctx, claimed, &text));
    NK_TRY(nk_file_read(ctx, *file, 0, size, packed));
    NK_AUTO(inflater) *state = libdeflate_alloc_decompressor();
    size_t used = 0;
    *done = state &&
            libdeflate_gzip_decompress_ex(state, packed, (size_t)size, text->data, claimed, &used, NULL) ==
                LIBDEFLATE_SUCCESS &&
            used == (size_t)size;
    if (!*done)
        return NK_OK;
    nk_file *whole;
    NK_TRY(nk_memory_file_of_buffer(ctx, (*file)->path, text, &whole));
    nk_file_close(*file);
    *file = whole;
    return NK_OK;
}

static const struct {
    const char *name;
    const char *start; /* "?" stands for any byte */
    nk_flow_step decompress;
} KINDS[] = {
    [NK_TEXT_GZIP] = {"gzip", "\x1f\x8b\x08", gunzip}, [NK_TEXT_ZSTD] = {"zstd", "\x28\xb5\x2f\xfd", unzstd},
    [NK_TEXT_BZIP2] = {"bz2", "BZh?1AY&SY", bunzip},   [NK_TEXT_XZ] = {"xz", "\3757zXZ", unxz},
    [NK_TEXT_ZIP] = {"zip", "PK\3\4", nk_zip_unpack},
};

nk_text_compression nk_compression_of(const char start[static NK_COMPRESSION_START_BYTES])
{
    for (int kind = NK_TEXT_GZIP; kind < NK_COUNT(KINDS); kind++) {
        const char *wanted = KINDS[kind].start;
        int at = 0;
        while (wanted[at] && (wanted[at] == '?' || wanted[at] == start[at]))
            at++;
        if (!wanted[at])
            return (nk_text_compression)kind;
    }
    return NK_TEXT_PLAIN;
}

const char *nk_compression_name(nk_text_compression compression)
{
    return KINDS[compression].name;
}

nk_status nk_file_decompress(nk_ctx *ctx, nk_text_compression compression, bool is_cut, nk_file **file)
{
    bool done = compression == NK_TEXT_PLAIN;
    if (compression == NK_TEXT_GZIP && !is_cut)
        NK_TRY(gunzip_whole(ctx, file, &done));
    return done ? NK_OK : nk_flow_run(ctx, KINDS[compression].decompress, NULL, is_cut, file);
}
