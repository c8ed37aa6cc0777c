/* Writing tapes. Each lane gathers a block for each tape, and appends it to the file when it is full or when
 * the lane moves to morsels elsewhere. So a block's rows are neighbours on their tape, and finishing only has
 * to put the blocks in order. */
#include <stdlib.h>

#include "base/sharing.h"
#include "exec/partition.h"
#include "exec/tape.h"
#include "kernel/take.h"

enum {
    SMALLEST_BLOCK = 4 << 10,
    /* Below this, a block's call to the system costs more than a second round of splitting. */
    EFFICIENT_BLOCK = 16 << 10,
    LARGEST_BLOCK = 512 << 10,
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

typedef struct {
    nk_staged_column *columns; /* their values follow them; NULL until it gets a row */
    nk_tape_block block;       /* so far */
    block_list written;
} stage;

typedef struct {
    _Alignas(NK_ALIGNMENT) stage *stages; /* per tape */
    int64_t morsel;
    nk_block_packer packer;
} lane;

struct nk_tapes {
    nk_tapes_layout layout;
    int column_count;
    nk_field *fields;
    int64_t block_rows;
    int64_t block_text;
    nk_temporary *file;
    lane *lanes;
    block_list *finished; /* per tape */
    nk_claim claim;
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

static void free_buffers(const nk_tapes *tapes, stage *own)
{
    for (int c = 0; own->columns && c < tapes->column_count; c++)
        nk_free(own->columns[c].text);
    nk_free(NK_MOVE(own->columns));
}

static void free_lanes(nk_tapes *tapes)
{
    for (int i = 0; tapes->lanes && i < tapes->layout.lanes; i++) {
        lane *own = &tapes->lanes[i];
        for (int t = 0; own->stages && t < tapes->layout.count; t++) {
            free_buffers(tapes, &own->stages[t]);
            nk_free(own->stages[t].written.items);
        }
        nk_free(own->stages);
        nk_compressor_free(own->packer.compressor);
        nk_free(own->packer.rests);
    }
    nk_free(NK_MOVE(tapes->lanes));
    nk_claim_end(&tapes->claim);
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

nk_status nk_tapes_new(nk_ctx *ctx, int column_count, const nk_field *fields, nk_tapes_layout layout,
                       nk_tapes **out)
{
    NK_AUTO(nk_tapes) *tapes = NULL;
    NK_NEW(ctx, tapes, 1);
    *tapes = (nk_tapes){layout, column_count};
    NK_NEW(ctx, tapes->fields, column_count);
    for (int c = 0; c < column_count; c++)
        tapes->fields[c] = (nk_field){"", fields[c].type, true};
    const int64_t blocks = (int64_t)layout.lanes * layout.count;
    const int64_t block_bytes = NK_MAX(SMALLEST_BLOCK, NK_MIN(layout.buffer_bytes / blocks, LARGEST_BLOCK));
    const int64_t rows = block_bytes / (1 + nk_row_bytes(column_count, tapes->fields));
    tapes->block_rows = NK_MAX(1, NK_MIN(rows, ctx->settings.batch_rows));
    tapes->block_text = block_bytes / 2;
    nk_claim_take(ctx, &tapes->claim, blocks * block_bytes);
    NK_NEW_ZEROED(ctx, tapes->lanes, layout.lanes);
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

static nk_status make_buffers(nk_ctx *ctx, const nk_tapes *tapes, stage *own)
{
    const int64_t rows = (tapes->block_rows + 15) & ~(int64_t)15; /* keeps every column aligned */
    const int64_t header = (tapes->column_count * (int64_t)sizeof *own->columns + 15) & ~(int64_t)15;
    int64_t size = header;
    for (int c = 0; c < tapes->column_count; c++)
        size += rows * (nk_staged_width(tapes->fields[c].type) + 1);
    NK_ASSIGN_MEMORY(own->columns, nk_alloc(ctx, size, 1));
    char *next = (char *)own->columns + header;
    for (int c = 0; c < tapes->column_count; c++) {
        own->columns[c] = (nk_staged_column){next + rows, (uint8_t *)next};
        next += rows * (nk_staged_width(tapes->fields[c].type) + 1);
    }
    return NK_OK;
}

static nk_status flush(nk_ctx *ctx, const nk_tapes *tapes, nk_block_packer *packer, stage *own)
{
    if (own->block.rows == 0)
        return NK_OK;
    NK_SCRATCH_SCOPE(ctx);
    const bool compresses = ctx->settings.spill_bytes || nk_temporary_is_costly(tapes->file);
    if (compresses && !packer->rests) {
        NK_NEW_ZEROED(ctx, packer->rests, tapes->column_count);
        NK_TRY(nk_compressor_new(ctx, NK_CODEC_LZ4_BLOCK, NK_DEFAULT_LEVEL, &packer->compressor));
    }
    nk_bytes bytes;
    NK_TRY(nk_block_encode(ctx, tapes->column_count, tapes->fields, own->columns, own->block.rows,
                           compresses ? packer : NULL, &bytes));
    own->block.bytes = nk_bytes_left(&bytes);
    NK_TRY(nk_temporary_append(ctx, tapes->file, bytes.next, own->block.bytes, &own->block.offset));
    nk_pool_add_spilled(ctx->pool, own->block.bytes);
    nk_progress_extend(ctx, own->block.rows); /* they are still to be read back */
    NK_RESERVE(ctx, own->written.items, own->written.capacity, own->written.count + 1);
    own->written.items[own->written.count++] = own->block;
    own->block = (nk_tape_block){0};
    for (int c = 0; c < tapes->column_count; c++) {
        nk_staged_column *column = &own->columns[c];
        column->text_bytes = column->has_null = 0;
        if (column->text_capacity > 2 * tapes->block_text) {
            nk_free(NK_MOVE(column->text));
            column->text_capacity = 0;
        }
    }
    return NK_OK;
}

static nk_status flush_lane(nk_ctx *ctx, const nk_tapes *tapes, lane *own)
{
    for (int t = 0; own->stages && t < tapes->layout.count; t++)
        NK_TRY(flush(ctx, tapes, &own->packer, &own->stages[t]));
    return NK_OK;
}

static nk_status stage_strings(nk_ctx *ctx, const nk_vector *vector, const uint32_t *rows, int64_t count,
                               nk_tape_block *block, nk_staged_column *column)
{
    const nk_string *strings = vector->values;
    uint32_t *lengths = (uint32_t *)column->values + block->rows;
    int64_t bytes = 0;
    int64_t long_bytes = 0;
    for (int64_t i = 0; i < count; i++) {
        lengths[i] = !vector->valid || vector->valid[rows[i]] ? strings[rows[i]].length : 0;
        bytes += lengths[i];
        long_bytes += lengths[i] > NK_STRING_INLINE ? lengths[i] : 0;
    }
    if (bytes == 0)
        return NK_OK;
    NK_RESERVE(ctx, column->text, column->text_capacity, column->text_bytes + bytes);
    char *next = column->text + column->text_bytes;
    for (int64_t i = 0; i < count; next += lengths[i++]) {
        if (lengths[i] <= NK_STRING_INLINE)
            memcpy(next, strings[rows[i]].bytes, NK_STRING_INLINE); /* into the padding, at worst */
        else
            memcpy(next, strings[rows[i]].pointer, lengths[i]);
    }
    column->text_bytes += bytes;
    block->text_bytes += long_bytes;
    return NK_OK;
}

static nk_status stage_column(nk_ctx *ctx, const nk_vector *vector, const uint32_t *rows, int64_t count,
                              nk_tape_block *block, nk_staged_column *column)
{
    uint8_t *valid = column->valid + block->rows;
    if (vector->valid) {
        nk_gather(vector->valid, 1, rows, count, valid);
        if (!column->has_null && memchr(valid, 0, (size_t)count)) {
            memset(column->valid, 1, (size_t)block->rows);
            column->has_null = true;
        }
    } else if (column->has_null) {
        memset(valid, 1, (size_t)count);
    }
    if (nk_type_is_bytes(vector->type))
        return stage_strings(ctx, vector, rows, count, block, column);
    const int width = nk_type_width(vector->type);
    nk_gather(vector->values, width, rows, count, column->values + block->rows * width);
    return NK_OK;
}

static nk_status stage_rows(nk_ctx *ctx, const nk_tapes *tapes, lane *own, stage *to,
                            const nk_vector *columns, const uint32_t *rows, int64_t count)
{
    if (count && !to->columns)
        NK_TRY(make_buffers(ctx, tapes, to));
    for (int64_t taken = 0; count > 0; rows += taken, count -= taken) {
        if (to->block.rows == 0)
            to->block.morsel = own->morsel;
        taken = NK_MIN(count, tapes->block_rows - to->block.rows);
        for (int c = 0; c < tapes->column_count; c++)
            NK_TRY(stage_column(ctx, &columns[c], rows, taken, &to->block, &to->columns[c]));
        to->block.rows += taken;
        if (to->block.rows == tapes->block_rows || to->block.text_bytes >= tapes->block_text)
            NK_TRY(flush(ctx, tapes, &own->packer, to));
    }
    return NK_OK;
}

/* The rows by label; tape t gets rows[starts[t]] up to rows[starts[t + 1]]. */
static nk_status sort_by_label(nk_ctx *ctx, int count, const uint32_t *labels, int64_t length,
                               uint32_t **rows, int64_t **starts)
{
    int64_t *next;
    NK_SCRATCH(ctx, *rows, length);
    NK_SCRATCH(ctx, *starts, count + 1);
    NK_SCRATCH_ZEROED(ctx, next, count);
    for (int64_t i = 0; labels && i < length; i++)
        next[labels[i]]++;
    next[0] = labels ? next[0] : length;
    nk_partition_offsets(next, 1, count, *starts);
    for (int64_t i = 0; i < length; i++)
        (*rows)[labels ? next[labels[i]]++ : i] = (uint32_t)i;
    return NK_OK;
}

nk_status nk_tapes_add(nk_ctx *ctx, nk_tapes *tapes, int lane_index, const nk_batch *batch,
                       const uint32_t *labels, int64_t morsel)
{
    NK_SCRATCH_SCOPE(ctx);
    lane *own = &tapes->lanes[lane_index];
    if (!own->stages)
        NK_NEW_ZEROED(ctx, own->stages, tapes->layout.count);
    if (morsel != own->morsel && morsel != own->morsel + 1)
        NK_TRY(flush_lane(ctx, tapes, own));
    own->morsel = morsel;
    nk_vector *columns;
    uint32_t *rows;
    int64_t *starts;
    NK_TRY(nk_flat_columns(ctx, batch->columns, tapes->column_count, NULL, &columns));
    NK_TRY(sort_by_label(ctx, tapes->layout.count, labels, batch->rows, &rows, &starts));
    for (int t = 0; t < tapes->layout.count; t++)
        NK_TRY(stage_rows(ctx, tapes, own, &own->stages[t], columns, rows + starts[t],
                          starts[t + 1] - starts[t]));
    return NK_OK;
}

static nk_status finish_lane(nk_ctx *ctx, void *shared, int64_t index)
{
    const nk_tapes *tapes = shared;
    return flush_lane(ctx, tapes, &tapes->lanes[index]);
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
    for (const lane *each = tapes->lanes; each < tapes->lanes + tapes->layout.lanes; each++) {
        const block_list *written = each->stages ? &each->stages[index].written : &(block_list){0};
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
    NK_TRY(nk_parallel_for(ctx, tapes->layout.lanes, finish_lane, tapes));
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
