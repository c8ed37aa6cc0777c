/* Files that are being written. Nobody else can find one, and it goes with its writer. */
#pragma once

#include "store/files.h"

typedef struct nk_draft nk_draft;
struct nk_draft {
    nk_folders *folders; /* borrowed, unless `owns_folders` */
    bool owns_folders;
    bool is_on_disk;
    bool replaces; /* an object of the same name; else that is an error */
    pid_t writer;  /* a forked child leaves the file alone */
    int descriptor;
    int folder;
    int reservation; /* -1, or the descriptor that holds its room: see store/room.h */
    int64_t size;
    nk_file_name file;
    char temporary[48]; /* its name for now; empty if it has none */
};

/* Under the lock. The file is pinned, and has no room yet. */
NK_CHECKED nk_status nk_draft_new(nk_ctx *ctx, nk_folders *folders, const char *file, int64_t size,
                                  bool on_disk, nk_draft **out);
void nk_draft_free(nk_draft *draft); /* accepts NULL */
NK_DEFINE_AUTO(nk_draft, nk_draft_free)

/* Takes all its room at once, so that a full filesystem is ENOSPC here and not SIGBUS in a mapping. */
NK_CHECKED nk_status nk_draft_allocate(nk_ctx *ctx, const nk_draft *draft);
NK_CHECKED nk_status nk_draft_write(nk_ctx *ctx, const nk_draft *draft, int64_t offset, const void *bytes,
                                    int64_t length);
/* Under the lock. Gives the file its name, in place of any object that has it. */
NK_CHECKED nk_status nk_draft_publish(nk_ctx *ctx, nk_draft *draft, int64_t last_use);
