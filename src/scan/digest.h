/* Adding a dataset to a digest: the values of a table in memory, or which files are read, and how. */
#pragma once

#include "base/digest.h"
#include "scan/dataset.h"

/* A format that has no `digest` puts it in doubt. */
NK_CHECKED nk_status nk_digest_dataset(nk_ctx *ctx, nk_digest *digest, const nk_dataset *dataset);
