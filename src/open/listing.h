/* The files that a folder or a glob stands for. Names that start with "." or "_" are passed over: _SUCCESS,
 * _metadata, checksums, and files that are still being written. */
#pragma once

#include "base/context.h"

typedef struct {
    const char *path;
    const char *folders; /* the part of its folder's path that may name partitions */
} nk_listed_file;

/* Zeroed, it is empty. */
typedef struct {
    nk_arena arena;
    int64_t count;
    int64_t capacity;
    nk_listed_file *files;
} nk_listing;

void nk_listing_destroy(nk_listing *listing);
/* `NK_AUTO_LISTING listing = {0};` */
#define NK_AUTO_LISTING __attribute__((cleanup(nk_listing_destroy))) nk_listing

/* With "~/" expanded, in ctx->scratch if need be. A URL is NK_UNSUPPORTED. */
NK_CHECKED nk_status nk_path_resolve(nk_ctx *ctx, const char *path, const char **out);
/* A path that exists is never taken for one. */
bool nk_path_is_glob(const char *path);

/* Each of these appends, in the order of the paths' bytes. Unless the `whole_path` counts, only the folders
 * beneath the given path may name partitions. */
NK_CHECKED nk_status nk_list_file(nk_ctx *ctx, const char *path, bool whole_path, nk_listing *listing);
/* At any depth, and through links. */
NK_CHECKED nk_status nk_list_folder(nk_ctx *ctx, const char *path, bool whole_path, nk_listing *listing);
/* The files that match, and those in the folders that match, once each. Two stars match any depth. */
NK_CHECKED nk_status nk_list_matches(nk_ctx *ctx, const char *pattern, nk_listing *listing);
