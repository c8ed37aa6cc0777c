/* Transcoding, from one file into a spool. */
#include "fs/text_source.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <string.h>

#include "base/bytes.h"
#include "fs/flow.h"

enum {
    ICONV_STRETCH = 64
};

static bool is_open(iconv_t converter)
{
    return (intptr_t)converter != -1;
}

static void close_converter(const iconv_t *converter)
{
    if (is_open(*converter))
        (void)iconv_close(*converter);
}

/* With one byte for each character. */
static bool extends_ascii(const char *encoding)
{
    return strncmp(encoding, "ISO-8859-", 9) == 0 || strcmp(encoding, "ASCII") == 0 ||
           (strncmp(encoding, "CP125", 5) == 0 && encoding[5] <= '2');
}

/* iconv is slow, so runs of ASCII go round it. Fails as iconv does. */
static bool convert_bytes(iconv_t converter, nk_flow *flow, char **end, size_t *room)
{
    while (flow->left > 0 && *room > 0) {
        const size_t most = NK_MIN(flow->left, *room);
        size_t ascii = 0;
        while (ascii + 8 <= most && !(nk_load64(flow->next + ascii) & 0x8080808080808080U))
            ascii += 8;
        memcpy(*end, flow->next, ascii);
        nk_flow_consume(flow, ascii);
        *end += ascii;
        *room -= ascii;
        size_t some = NK_MIN(flow->left, ICONV_STRETCH);
        flow->left -= some;
        const bool failed = iconv(converter, &flow->next, &some, end, room) == (size_t)-1;
        flow->left += some;
        if (failed)
            return false;
    }
    return true;
}

static nk_status transcode(nk_ctx *ctx, nk_flow *flow, const void *name)
{
    const char *encoding = name;
    const char *path = flow->file->path;
    __attribute__((cleanup(close_converter))) const iconv_t converter = iconv_open("UTF-8", encoding);
    if (!is_open(converter))
        return NK_FAIL(ctx, NK_UNSUPPORTED, "this system cannot read the encoding %s of '%s'", encoding,
                       path);
    NK_TRY(nk_flow_refill(ctx, flow));
    if (strcmp(encoding, "UTF-16") == 0 && flow->left >= 2 && memcmp(flow->next, "\xff\xfe", 2) != 0 &&
        memcmp(flow->next, "\xfe\xff", 2) != 0)
        return NK_FAIL(ctx, NK_CORRUPT, "'%s' does not start with the byte order mark of UTF-16", path);
    while (!nk_flow_is_drained(flow)) {
        char *end = flow->output;
        size_t room = NK_FLOW_BYTES;
        const bool failed = !extends_ascii(encoding)
                                ? iconv(converter, &flow->next, &flow->left, &end, &room) == (size_t)-1
                                : !convert_bytes(converter, flow, &end, &room);
        if (failed && errno != E2BIG && (errno != EINVAL || flow->offset == flow->file->size))
            return NK_FAIL(ctx, NK_CORRUPT, "'%s' is not %s text, from byte %" PRId64 " on", path, encoding,
                           flow->offset - (int64_t)flow->left);
        NK_TRY(nk_spool_append(ctx, flow->spool, flow->output, end - flow->output));
        NK_TRY(nk_flow_refill(ctx, flow));
    }
    return NK_OK;
}

static nk_status decode_by_host(nk_ctx *ctx, nk_flow *flow, const void *given)
{
    const nk_text_decoder *decoder = given;
    while (!nk_flow_is_drained(flow)) {
        NK_TRY(nk_flow_refill(ctx, flow));
        const char *piece = flow->next;
        const int64_t length = (int64_t)flow->left;
        nk_flow_consume(flow, flow->left);
        NK_TRY(decoder->decode(ctx, decoder->host, piece, length, flow->offset == length,
                               nk_flow_is_drained(flow), flow->spool));
    }
    return NK_OK;
}

nk_status nk_text_source_open(nk_ctx *ctx, nk_file *raw, nk_text_source_options options, nk_file **out)
{
    NK_AUTO(nk_file) *file = raw;
    NK_TRY(nk_file_decompress(ctx, options.compression, options.is_cut, &file));
    if (options.decoder)
        NK_TRY(nk_flow_run(ctx, decode_by_host, options.decoder, options.is_cut, &file));
    else if (options.encoding)
        NK_TRY(nk_flow_run(ctx, transcode, options.encoding, options.is_cut, &file));
    *out = NK_MOVE(file);
    return NK_OK;
}
