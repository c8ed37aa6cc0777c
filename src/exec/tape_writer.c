/* Writing tapes. Their blocks are appended to one file as they come, and finishing puts them in order. */
#include <stdlib.h>

#include "base/sharing.h"
#include "exec/stages.h"
#include "exec/tape.h"

enum {
    /* Below this, a block's call to the system costs more than a second round of splitting. */
    EFFICIENT_BLOCK = 16 << 10,
    FEWEST_TAPES = 8,
    MOST_TAPES = 256,
    /* Smaller parts are worked on sooner, since more of them stays in the cache. */
    LARGEST_PART = 128 << 20,
    /* Parts vary in size, and what takes their rows claims memory too. */
    PARTS_THAT_FIT = 3,
    SHARE_FOR_BUFFERS = 4,
};

typedef struct {
    nk_tape_block *items;
    int64_t count;
    int64_t capacity;
} block_list;

struct nk_tapes {
    nk_tapes_layout layout;
    int column_count;
    nk_field *fields;
    nk_temporary *file;
    nk_stages *stages;
    block_list *written;  /* per lane, and then per tape */
    block_list *finished; /* per tape */
};

int nk_most_tapes(int64_t buffer_bytes, int lanes)
{
    return (int)NK_MAX(FEWEST_TAPES, NK_MIN(buffer_bytes / EFFICIENT_BLOCK / lanes, MOST_TAPES));
}

nk_tapes_layout nk_tapes_layout_for(const nk_ctx *ctx, int64_t bytes, int depth)
{
    const int64_t budget = nk_claimable(ctx);
    const int64_t buffers = budget / SHARE_FOR_BUFFERS;
    const int most = nk_most_tapes(buffers, ctx->settings.threads);
    const int64_t wanted = 2 + bytes / NK_MIN(LARGEST_PART, budget / PARTS_THAT_FIT + 1);
    return (nk_tapes_layout){(int)NK_MIN(wanted, most), depth, buffers, ctx->settings.threads};
}

static void free_lanes(nk_tapes *tapes)
{
    nk_stages_free(NK_MOVE(tapes->stages));
    for (int i = 0; tapes->written && i < tapes->layout.lanes * tapes->layout.count; i++)
        nk_free(tapes->written[i].items);
    nk_free(NK_MOVE(tapes->written));
}

void nk_tapes_free(nk_tapes *tapes)
{
    if (!tapes)
        return;
    free_lanes(tapes);
    for (int t = 0; tapes->finished && t < tapes->layout.count; t++)
        nk_free(tapes->finished[t].items);
    nk_free(tapes->finished);
    nk_temporary_free(tapes->file);
    nk_free(tapes->fields);
    nk_free(tapes);
}

static nk_status write_block(nk_ctx *ctx, void *owner, int lane, int tape, nk_tape_block block,
                             const uint8_t *bytes)
{
    const nk_tapes *tapes = owner;
    block_list *written = &tapes->written[lane * tapes->layout.count + tape];
    NK_TRY(nk_temporary_append(ctx, tapes->file, bytes, block.bytes, &block.offset));
    nk_pool_add_spilled(ctx->pool, block.bytes);
    nk_progress_extend(ctx, block.rows); /* they are still to be read back */
    NK_RESERVE(ctx, written->items, written->capacity, written->count + 1);
    written->items[written->count++] = block;
    return NK_OK;
}

static bool compresses(const nk_ctx *ctx, void *owner)
{
    return ctx->settings.spill_bytes || nk_temporary_is_costly(((nk_tapes *)owner)->file);
}

nk_status nk_tapes_new(nk_ctx *ctx, int column_count, const nk_field *fields, nk_tapes_layout layout,
                       nk_tapes **out)
{
    NK_AUTO(nk_tapes) *tapes = NULL;
    NK_NEW(ctx, tapes, 1);
    *tapes = (nk_tapes){layout, column_count};
    NK_NEW(ctx, tapes->fields, column_count);
    for (int c = 0; c < column_count; c++)
        tapes->fields[c] = (nk_field){"", fields[c].type, true};
    const nk_stages_spec spec = {layout.count, layout.lanes, layout.buffer_bytes,
                                 write_block,  compresses,   tapes};
    NK_TRY(nk_stages_new(ctx, column_count, tapes->fields, spec, &tapes->stages));
    NK_NEW_ZEROED(ctx, tapes->written, (int64_t)layout.lanes * layout.count);
    NK_TRY(nk_temporary_new(ctx, "spill rows that exceed the memory limit", &tapes->file));
    *out = NK_MOVE(tapes);
    return NK_OK;
}

nk_status nk_tapes_start(nk_ctx *ctx, int column_count, const nk_field *fields, nk_tapes_layout layout,
                         nk_tapes *_Atomic *slot)
{
    nk_tapes *made = NULL;
    NK_TRY(nk_tapes_new(ctx, column_count, fields, layout, &made));
    if (!atomic_compare_exchange_strong(slot, &(nk_tapes *){NULL}, made))
        nk_tapes_free(made);
    return NK_OK;
}

int nk_tapes_count(const nk_tapes *tapes)
{
    return tapes->layout.count;
}

nk_status nk_tapes_add(nk_ctx *ctx, nk_tapes *tapes, int lane, const nk_batch *batch, const uint32_t *labels,
                       int64_t morsel)
{
    return nk_stages_add(ctx, tapes->stages, lane, batch, labels, morsel);
}

static int compare_blocks(const void *left, const void *right)
{
    const nk_tape_block *a = left;
    const nk_tape_block *b = right;
    if (a->morsel != b->morsel)
        return a->morsel < b->morsel ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static nk_status line_up_blocks(nk_ctx *ctx, const nk_tapes *tapes, int index, block_list *list)
{
    for (int lane = 0; lane < tapes->layout.lanes; lane++) {
        const block_list *written = &tapes->written[lane * tapes->layout.count + index];
        NK_RESERVE(ctx, list->items, list->capacity, list->count + written->count);
        for (int64_t i = 0; i < written->count; i++)
            list->items[list->count++] = written->items[i];
    }
    if (list->count)
        qsort(list->items, (size_t)list->count, sizeof *list->items, compare_blocks);
    for (int64_t i = 1; i < list->count; i++)
        list->items[i].first_row = list->items[i - 1].first_row + list->items[i - 1].rows;
    return NK_OK;
}

nk_status nk_tapes_finish(nk_ctx *ctx, nk_tapes *tapes)
{
    NK_TRY(nk_stages_flush(ctx, tapes->stages));
    NK_NEW_ZEROED(ctx, tapes->finished, tapes->layout.count);
    for (int t = 0; t < tapes->layout.count; t++)
        NK_TRY(line_up_blocks(ctx, tapes, t, &tapes->finished[t]));
    free_lanes(tapes);
    return NK_OK;
}

nk_tape nk_tapes_get(const nk_tapes *tapes, int index)
{
    const block_list *list = &tapes->finished[index];
    const nk_tape_block *last = list->count ? &list->items[list->count - 1] : &(nk_tape_block){0};
    return (nk_tape){.rows = last->first_row + last->rows,
                     .column_count = tapes->column_count,
                     .fields = tapes->fields,
                     .depth = tapes->layout.depth,
                     .file = tapes->file,
                     .blocks = list->items,
                     .block_count = list->count,
                     .stored_columns = tapes->column_count};
}
