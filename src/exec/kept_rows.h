/* Choosing among held rows that have equal keys. */
#pragma once

#include "exec/rowset.h"

enum {
    NK_KEPT_ROWS_BYTES = 12 /* about the most that choosing takes for each row */
};

/* Sets a byte of `kept` for each row, of which there is at least one: whether `keep` keeps it. */
NK_CHECKED nk_status nk_mark_kept_rows(nk_ctx *ctx, const nk_rowset *rows, int key_count, const int *keys,
                                       nk_keep keep, uint8_t *kept);
