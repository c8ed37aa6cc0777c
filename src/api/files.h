/* Paths as the library understands them: local ones, "-", and those of registered filesystems. */
#pragma once

#include "api/api.h"
#include "open/open.h"

NK_CHECKED nk_status nk_api_open(nk_api_call *call, int count, const char *const *paths,
                                 nk_open_options options, nk_plan **out);
NK_CHECKED nk_status nk_api_save(nk_api_call *call, nk_plan *plan, const char *path, int setting_count,
                                 const nk_file_setting *settings, int64_t *rows);

/* A reference to the filesystem of the path's scheme, or NULL for a local path. */
NK_CHECKED nk_status nk_api_find_filesystem(nk_api_call *call, const char *path, nk_named **out);
NK_CHECKED nk_status nk_api_create_file(nk_ctx *ctx, const nk_named *filesystem, const char *path,
                                        nk_output **out);
