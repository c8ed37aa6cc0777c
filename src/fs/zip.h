/* Zip archives that hold one file. */
#pragma once

#include "fs/flow.h"

/* A flow's step. Workbooks and archives of several files are NK_VALUE. Folders, and the attributes that
 * macOS adds, do not count as files. */
NK_CHECKED nk_status nk_zip_unpack(nk_ctx *ctx, nk_flow *flow, const void *unused);
