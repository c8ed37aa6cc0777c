/* The scan: a source with a cursor per thread, and the place where hints become key filters. */
#include "cluster/cluster.h"
#include "exec/join_hints.h"
#include "exec/run.h"
#include "scan/served.h"

typedef struct {
    nk_scanner *scanner;
    nk_scan_cursor **cursors;
    int cursor_count;
    nk_consumer *into;
    int64_t first_morsel;
    int64_t first_row;
    int64_t end_row;
    int64_t skipped_morsels;
} scanning;

static void scanning_destroy(scanning *scan)
{
    for (int i = 0; i < scan->cursor_count; i++)
        nk_scan_cursor_free(scan->cursors[i]);
    nk_scanner_free(scan->scanner);
}

static nk_status scan_morsel(nk_ctx *ctx, void *shared, int64_t index)
{
    const scanning *scan = shared;
    const int64_t morsel = scan->skipped_morsels + index;
    const int64_t start = nk_scanner_morsel_start(scan->scanner, morsel);
    nk_origin origin = {scan->first_morsel + index, NK_MAX(0, start - scan->first_row)};
    if (!nk_wants(scan->into, origin.morsel))
        return NK_OK;
    nk_scan_cursor **cursor = &scan->cursors[ctx->worker];
    if (!*cursor)
        NK_TRY(nk_scan_cursor_new(ctx, scan->scanner, cursor));
    NK_TRY(nk_scan_cursor_start(ctx, *cursor, morsel));
    nk_scan_cursor_clip(*cursor, scan->first_row, scan->end_row);
    while (nk_wants(scan->into, origin.morsel)) {
        NK_SCRATCH_SCOPE(ctx);
        nk_batch batch;
        bool done;
        NK_TRY(nk_scan_cursor_next(ctx, *cursor, &batch, &done));
        if (done)
            break;
        NK_TRY(nk_push(ctx, scan->into, &batch, origin));
        origin.row += batch.rows;
    }
    return nk_scan_cursor_verify(ctx, *cursor);
}

/* Whether the filter could drop enough of the column's rows to repay making and asking it. */
static bool is_promising(const nk_scan *scan, const nk_key_hint *hint)
{
    return hint->keys->built || hint->keys->keys.length <= nk_dataset_rows(scan->dataset) / 2;
}

static nk_status choose_filters(nk_ctx *ctx, const nk_step *step, nk_scan_key_filter *filters, int *count)
{
    *count = 0;
    for (int i = 0; i < step->hints->count; i++) {
        const nk_key_hint *hint = &step->hints->items[i];
        if (!is_promising(&step->plan->scan, hint))
            continue;
        nk_build_keys *keys = hint->keys;
        NK_TRY(nk_build_keys_summarize(ctx, keys));
        filters[(*count)++] = (nk_scan_key_filter){hint->column, &keys->filter};
    }
    return NK_OK;
}

static nk_status scanning_start(nk_ctx *ctx, const nk_scan *spec, int filter_count,
                                const nk_scan_key_filter *filters, scanning *scan)
{
    NK_TRY(nk_scanner_new(ctx, spec, filter_count, filters, &scan->scanner));
    NK_SCRATCH_ZEROED(ctx, scan->cursors, ctx->settings.threads);
    scan->cursor_count = ctx->settings.threads;
    return NK_OK;
}

static nk_status scan_served(nk_ctx *ctx, const nk_step *step, const nk_request *request)
{
    __attribute__((cleanup(nk_answer_destroy))) nk_answer answer = {0};
    NK_TRY(nk_answer_start(ctx, request, &answer));
    while (nk_wants_more(step->run, step->into)) {
        NK_TRY(nk_ctx_check(ctx));
        NK_TRY(nk_answer_next(ctx, &answer));
        if (!answer.piece.dataset)
            break;
        NK_SCRATCH_SCOPE(ctx);
        __attribute__((cleanup(scanning_destroy))) scanning scan = {.into = step->into, .end_row = INT64_MAX};
        NK_TRY(scanning_start(ctx, &answer.piece, 0, NULL, &scan));
        NK_TRY(nk_drive(ctx, step->run, step->into, nk_scanner_morsel_count(scan.scanner), &scan.first_morsel,
                        scan_morsel, &scan));
    }
    return NK_OK;
}

nk_status nk_produce_scan(nk_ctx *ctx, const nk_step *step)
{
    const nk_scan *spec = &step->plan->scan;
    nk_node_run *node = nk_run_node(step->run, step->plan);
    const nk_request wanted = {spec, node->first_row, node->end_row ? node->end_row : INT64_MAX,
                               step->plan->any_order || spec->output_count == 0, step->plan->is_split};
    node->first_row = node->end_row = 0; /* a scan with several parents runs for each */
    if (nk_dataset_is_served(spec->dataset))
        return scan_served(ctx, step, &wanted);

    nk_scan_key_filter filters[NK_MAX_KEY_HINTS];
    int filter_count;
    NK_TRY(choose_filters(ctx, step, filters, &filter_count));
    node->key_filters = filter_count;

    __attribute__((cleanup(scanning_destroy))) scanning scan = {.into = step->into};
    NK_TRY(scanning_start(ctx, spec, filter_count, filters, &scan));
    const int64_t *whole = (const int64_t[]){0, nk_dataset_rows(spec->dataset)};
    const int64_t *share = step->plan->shares ? step->plan->shares + nk_rank(ctx) : whole;
    scan.end_row = share[0] + NK_MIN(spec->predicate ? INT64_MAX : wanted.end_row, share[1] - share[0]);
    scan.first_row = share[0] + NK_MIN(wanted.first_row, scan.end_row - share[0]);
    scan.skipped_morsels = NK_MAX(
        0, nk_scanner_morsels_before(scan.scanner, scan.first_row + (scan.first_row < scan.end_row)) - 1);
    const bool may_stop = step->into->cutoff && scan.end_row == share[1];
    NK_TRY(nk_scanner_read_ahead(ctx, scan.scanner, scan.first_row, scan.end_row, may_stop));
    if (!spec->predicate && filter_count == 0)
        NK_TRY(nk_expect(ctx, step->into, scan.end_row - scan.first_row));
    const int64_t morsels = nk_scanner_morsels_before(scan.scanner, scan.end_row) - scan.skipped_morsels;
    return nk_drive(ctx, step->run, step->into, morsels, &scan.first_morsel, scan_morsel, &scan);
}
