/* Scanning a dataset. The scanner cuts what statistics cannot rule out into morsels, numbered in row order;
 * each thread reads the morsels it claims through a cursor of its own. */
#pragma once

#include "kernel/key_filter.h"
#include "scan/dataset.h"

enum {
    /* In place of a dataset's column: each row's int64 position in the whole, unfiltered dataset. */
    NK_ROW_POSITION = -1
};

typedef struct {
    nk_dataset *dataset;
    int column_count;
    const int *columns; /* of the dataset */
    int output_count;   /* the first this many of `columns` are delivered; the rest only feed the predicate */
    /* Over `columns`, by position; may be NULL. Its conjuncts run in any order, except that one that can fail
     * runs only on the rows that pass all those to its left. */
    nk_expr *predicate;
} nk_scan;

typedef struct {
    int column; /* a position in `columns` */
    const nk_key_filter *filter;
} nk_scan_key_filter;

typedef struct nk_scanner nk_scanner;
typedef struct nk_scan_cursor nk_scan_cursor;

/* Borrows its arguments for its life. Key filters are hints: one that drops few rows is given up. */
NK_CHECKED nk_status nk_scanner_new(nk_ctx *ctx, const nk_scan *scan, int key_filter_count,
                                    const nk_scan_key_filter *key_filters, nk_scanner **out);
void nk_scanner_free(nk_scanner *scanner); /* accepts NULL; after its cursors */
NK_DEFINE_AUTO(nk_scanner, nk_scanner_free)

/* For remote files, before the first cursor: the dataset's rows in [first_row, end_row) are to be read, or if
 * the scan `may_stop`, perhaps only the first of them. */
NK_CHECKED nk_status nk_scanner_read_ahead(nk_ctx *ctx, nk_scanner *scanner, int64_t first_row,
                                           int64_t end_row, bool may_stop);

/* Each is about settings.morsel_rows long, however large the file's row groups are. */
int64_t nk_scanner_morsel_count(const nk_scanner *scanner);
/* The position in the dataset of the morsel's first row. */
int64_t nk_scanner_morsel_start(const nk_scanner *scanner, int64_t morsel);
/* How many morsels start before this position. */
int64_t nk_scanner_morsels_before(const nk_scanner *scanner, int64_t row);

/* Cuts the rows that statistics do not rule out into even shares. Rank r gets the positions from starts[r] up
 * to starts[r + 1]. */
NK_CHECKED nk_status nk_scan_share_out(nk_ctx *ctx, const nk_scan *scan, int ranks, int64_t *starts);

/* A cursor may be made, used and freed under different contexts, by one thread at a time. */
NK_CHECKED nk_status nk_scan_cursor_new(nk_ctx *ctx, nk_scanner *scanner, nk_scan_cursor **out);
void nk_scan_cursor_free(nk_scan_cursor *cursor); /* accepts NULL */
NK_DEFINE_AUTO(nk_scan_cursor, nk_scan_cursor_free)

/* Morsels come in any order, but the one after the last is the cheapest: its pages are already open. */
NK_CHECKED nk_status nk_scan_cursor_start(nk_ctx *ctx, nk_scan_cursor *cursor, int64_t morsel);
/* The morsel's next batch, which may be empty, or `*done` and no batch. The batch lasts until the next call,
 * before which the caller may rewind ctx->scratch. */
NK_CHECKED nk_status nk_scan_cursor_next(nk_ctx *ctx, nk_scan_cursor *cursor, nk_batch *out, bool *done);
/* Leaves out those of the morsel's rows whose positions in the dataset are not in [first, end). */
void nk_scan_cursor_clip(nk_scan_cursor *cursor, int64_t first, int64_t end);
/* Batches may point into a mapped file. Ask once the morsel's have been used: NK_IO if it has changed. */
NK_CHECKED nk_status nk_scan_cursor_verify(nk_ctx *ctx, const nk_scan_cursor *cursor);
