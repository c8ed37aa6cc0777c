/* Filesystems, as far as readers need them: open a file, and read any part of it from any thread. */
#pragma once

#include "base/context.h"
#include "base/digest.h"

typedef struct nk_file nk_file;

/* An implementation puts this first in a struct of its own. */
struct nk_file {
    const char *path; /* as the user gave it */
    int64_t size;
    /* Delivers the bytes as they were when the file was opened, or fails with NK_IO. */
    nk_status (*read)(nk_ctx *ctx, const nk_file *file, int64_t offset, int64_t length, void *out);
    void (*close)(nk_file *file);
    /* All the bytes in place until the file is closed, or NULL; so may this be. For its opener to call,
     * before sharing the file. They are the file's own, so whatever was made of them counts only after
     * nk_file_verify. */
    const uint8_t *(*view)(nk_file *file);
    /* May be NULL. Adds what tells it from other files, and from itself at other times, without reading it.
     */
    void (*identify)(const nk_file *file, nk_digest *digest);
};

typedef struct nk_filesystem nk_filesystem;
struct nk_filesystem {
    nk_status (*open)(nk_ctx *ctx, const nk_filesystem *filesystem, const char *path, nk_file **out);
};

/* Regular files on this machine. */
extern const nk_filesystem nk_local_filesystem;

enum {
    NK_MOST_FILES_HELD_TOGETHER = 16
};

/* The same, for so many files at once. Past the limit above, none of them holds a descriptor. */
const nk_filesystem *nk_local_filesystem_for(int64_t file_count);

/* Reads exactly `length` bytes, which lie within the file, and counts them in ctx->control. */
NK_CHECKED nk_status nk_file_read(nk_ctx *ctx, const nk_file *file, int64_t offset, int64_t length,
                                  void *out);
/* NK_IO if the file is no longer as it was opened. */
NK_CHECKED nk_status nk_file_verify(nk_ctx *ctx, const nk_file *file);
/* Adds its identity, or else all its bytes. The host must add the version of a remote one. */
NK_CHECKED nk_status nk_file_digest(nk_ctx *ctx, const nk_file *file, nk_digest *digest);
/* Adds its size and a little from each end: enough to notice that ranks have opened different files. */
NK_CHECKED nk_status nk_file_digest_ends(nk_ctx *ctx, const nk_file *file, nk_digest *digest);
void nk_file_close(nk_file *file); /* accepts NULL */
NK_DEFINE_AUTO(nk_file, nk_file_close)

/* NK_IO, as "cannot <action> '<path>': <what the errno `code` means>". */
NK_CHECKED nk_status nk_file_refused(nk_ctx *ctx, int code, const char *action, const char *path);

/* A filesystem that gives one open file to the first who asks, whatever the path, or else closes it. */
typedef struct {
    nk_filesystem base;
    nk_file *file;
} nk_handover;

/* `NK_AUTO_HANDOVER handover = nk_handover_of(file);` takes over the file. */
#define NK_AUTO_HANDOVER __attribute__((cleanup(nk_handover_destroy))) nk_handover
nk_handover nk_handover_of(nk_file *file);
void nk_handover_destroy(nk_handover *handover);
