/* Each place costs a page of every column, and in a file perhaps a dictionary, so places are few. */
#include "scan/sample.h"

#include "scan/scanner.h"

static nk_status read_place(nk_ctx *ctx, const nk_scanner *scanner, nk_scan_cursor *cursor, int64_t first,
                            int64_t end, const nk_sampling *how)
{
    const int64_t end_morsel = nk_scanner_morsels_before(scanner, end);
    for (int64_t morsel = nk_scanner_morsels_before(scanner, first + 1) - 1; morsel < end_morsel; morsel++) {
        NK_TRY(nk_scan_cursor_start(ctx, cursor, morsel));
        nk_scan_cursor_clip(cursor, first, end);
        for (bool done = false; !done;) {
            NK_SCRATCH_SCOPE(ctx);
            nk_batch batch;
            NK_TRY(nk_scan_cursor_next(ctx, cursor, &batch, &done));
            if (!done && batch.rows)
                NK_TRY(how->visit(ctx, how->state, &batch));
        }
        NK_TRY(nk_scan_cursor_verify(ctx, cursor));
    }
    return NK_OK;
}

nk_status nk_sample_scan(nk_ctx *ctx, nk_dataset *dataset, int count, const int *columns, nk_sampling how)
{
    const nk_scan scan = {dataset, count, columns, count};
    const int64_t rows = nk_dataset_rows(dataset);
    NK_AUTO(nk_scanner) *scanner = NULL;
    NK_AUTO(nk_scan_cursor) *cursor = NULL;
    NK_TRY(nk_scanner_new(ctx, &scan, 0, NULL, &scanner));
    NK_TRY(nk_scan_cursor_new(ctx, scanner, &cursor));
    for (int place = 0; place < how.places; place++) {
        const int64_t low = (int64_t)((nk_int128)rows * place / how.places);
        const int64_t high = (int64_t)((nk_int128)rows * (place + 1) / how.places);
        const int64_t taken = NK_MIN(how.rows, high - low);
        const int64_t first = low + (high - low - taken) / 2;
        if (taken)
            NK_TRY(read_place(ctx, scanner, cursor, first, first + taken, &how));
    }
    return NK_OK;
}
