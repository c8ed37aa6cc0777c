/* minizip reads the archive, through callbacks onto our file. */
#include "fs/zip.h"

#include <inttypes.h>
#include <string.h>
#include <unzip.h>

enum {
    NAME_BYTES = 1024,
    IS_ENCRYPTED = 1,
};

typedef struct {
    nk_ctx *ctx;
    const nk_file *file;
    int64_t position;
    nk_status status; /* of the first read that failed */
    unzFile archive;
} reader;

static void reader_destroy(const reader *self)
{
    if (self->archive)
        (void)unzClose(self->archive);
}

static voidpf open_source(voidpf self, const void *name, int mode)
{
    return self;
}

static uLong read_source(voidpf opaque, voidpf unused, void *out, uLong wanted)
{
    reader *self = opaque;
    const int64_t length = NK_MIN((int64_t)wanted, self->file->size - self->position);
    if (self->status == NK_OK)
        self->status = nk_file_read(self->ctx, self->file, self->position, length, out);
    self->position += length;
    nk_progress_add(self->ctx, length);
    return self->status == NK_OK ? (uLong)length : 0;
}

static ZPOS64_T tell_source(voidpf self, voidpf unused)
{
    return (ZPOS64_T)((reader *)self)->position;
}

static long seek_source(voidpf opaque, voidpf unused, ZPOS64_T offset, int origin)
{
    reader *self = opaque;
    offset += origin == ZLIB_FILEFUNC_SEEK_CUR   ? self->position
              : origin == ZLIB_FILEFUNC_SEEK_END ? self->file->size
                                                 : 0;
    if (offset > (ZPOS64_T)self->file->size)
        return -1;
    self->position = (int64_t)offset;
    return 0;
}

static int close_source(voidpf self, voidpf unused)
{
    return 0;
}

static int source_has_failed(voidpf self, voidpf unused)
{
    return ((reader *)self)->status != NK_OK;
}

static nk_status refuse(nk_ctx *ctx, const reader *self)
{
    NK_TRY(self->status);
    return NK_FAIL(ctx, NK_CORRUPT, "'%s' is not a whole zip file: it is damaged, or ends too soon",
                   self->file->path);
}

static nk_status go_to_only_file(nk_ctx *ctx, reader *self)
{
    const char *path = self->file->path;
    unz64_file_pos place = {0};
    int64_t count = 0;
    bool is_unreadable = false;
    int result = unzGoToFirstFile(self->archive);
    for (; result == UNZ_OK; result = unzGoToNextFile(self->archive)) {
        char name[NAME_BYTES] = "";
        unz_file_info64 info;
        NK_TRY(nk_ctx_check(ctx));
        if (unzGetCurrentFileInfo64(self->archive, &info, name, sizeof name - 1, NULL, 0, NULL, 0) != UNZ_OK)
            return refuse(ctx, self);
        if (strcmp(name, "[Content_Types].xml") == 0 || strcmp(name, "mimetype") == 0)
            return NK_FAIL(ctx, NK_VALUE, "'%s' is a workbook or a document (read it with pandas.read_excel)",
                           path);
        if (strncmp(name, "__MACOSX/", 9) == 0 || (name[0] && name[strlen(name) - 1] == '/'))
            continue;
        is_unreadable =
            info.flag & IS_ENCRYPTED || (info.compression_method && info.compression_method != Z_DEFLATED);
        count += unzGetFilePos64(self->archive, &place) == UNZ_OK;
    }
    if (result != UNZ_END_OF_LIST_OF_FILE)
        return refuse(ctx, self);
    if (count != 1)
        return NK_FAIL(ctx, NK_VALUE, "'%s' is a zip archive of %" PRId64 " files; unpack it first", path,
                       count);
    if (is_unreadable)
        return NK_FAIL(ctx, NK_VALUE, "'%s' is encrypted, or not compressed with deflate; unpack it first",
                       path);
    return unzGoToFilePos64(self->archive, &place) == UNZ_OK ? NK_OK : refuse(ctx, self);
}

nk_status nk_zip_unpack(nk_ctx *ctx, nk_flow *flow, const void *unused)
{
    __attribute__((cleanup(reader_destroy))) reader self = {ctx, flow->file};
    zlib_filefunc64_def source = {.zopen64_file = open_source,
                                  .zread_file = read_source,
                                  .ztell64_file = tell_source,
                                  .zseek64_file = seek_source,
                                  .zclose_file = close_source,
                                  .zerror_file = source_has_failed,
                                  .opaque = &self};
    self.archive = unzOpen2_64(flow->file->path, &source);
    if (!self.archive)
        return refuse(ctx, &self);
    NK_TRY(go_to_only_file(ctx, &self));
    if (unzOpenCurrentFile(self.archive) != UNZ_OK)
        return refuse(ctx, &self);
    int got;
    while ((got = unzReadCurrentFile(self.archive, flow->output, NK_FLOW_BYTES)) > 0) {
        NK_TRY(nk_ctx_check(ctx));
        NK_TRY(nk_spool_append(ctx, flow->spool, flow->output, got));
    }
    return got == 0 && unzCloseCurrentFile(self.archive) == UNZ_OK ? NK_OK : refuse(ctx, &self);
}
