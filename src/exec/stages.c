/* Each lane gathers a block for each target, and hands it over when it is full or when the lane moves to
 * morsels elsewhere. So a block's rows are neighbours among their target's. */
#include "exec/stages.h"

#include "base/sharing.h"
#include "exec/partition.h"
#include "exec/pipeline.h"
#include "kernel/take.h"

enum {
    SMALLEST_BLOCK = 4 << 10,
    LARGEST_BLOCK = 512 << 10,
    FEW_LABELS = 6,
};

typedef struct {
    nk_staged_column *columns; /* their values follow them; NULL until it gets a row */
    nk_tape_block block;       /* so far */
} stage;

typedef struct {
    _Alignas(NK_ALIGNMENT) stage *stages; /* per target */
    int64_t morsel;
    nk_block_packer packer;
} lane;

struct nk_stages {
    nk_stages_spec spec;
    int column_count;
    const nk_field *fields;
    int64_t block_rows;
    int64_t block_text;
    lane *lanes;
    nk_claim claim;
};

static void free_buffers(const nk_stages *self, stage *own)
{
    for (int c = 0; own->columns && c < self->column_count; c++)
        nk_free(own->columns[c].text);
    nk_free(own->columns);
}

void nk_stages_free(nk_stages *self)
{
    if (!self)
        return;
    for (int i = 0; self->lanes && i < self->spec.lanes; i++) {
        lane *own = &self->lanes[i];
        for (int t = 0; own->stages && t < self->spec.count; t++)
            free_buffers(self, &own->stages[t]);
        nk_free(own->stages);
        nk_compressor_free(own->packer.compressor);
        nk_free(own->packer.rests);
    }
    nk_free(self->lanes);
    nk_claim_end(&self->claim);
    nk_free(self);
}

NK_DEFINE_AUTO(nk_stages, nk_stages_free)

nk_status nk_stages_new(nk_ctx *ctx, int column_count, const nk_field *fields, nk_stages_spec spec,
                        nk_stages **out)
{
    NK_AUTO(nk_stages) *self = NULL;
    NK_NEW(ctx, self, 1);
    *self = (nk_stages){spec, column_count, fields};
    const int64_t blocks = (int64_t)spec.lanes * spec.count;
    const int64_t block_bytes = NK_MAX(SMALLEST_BLOCK, NK_MIN(spec.buffer_bytes / blocks, LARGEST_BLOCK));
    const int64_t rows = block_bytes / (1 + nk_row_bytes(column_count, fields));
    self->block_rows = NK_MAX(1, NK_MIN(rows, ctx->settings.batch_rows));
    self->block_text = block_bytes / 2;
    nk_claim_take(ctx, &self->claim, blocks * block_bytes);
    NK_NEW_ZEROED(ctx, self->lanes, spec.lanes);
    *out = NK_MOVE(self);
    return NK_OK;
}

static nk_status make_buffers(nk_ctx *ctx, const nk_stages *self, stage *own)
{
    const int64_t rows = (self->block_rows + 15) & ~(int64_t)15; /* keeps every column aligned */
    const int64_t header = (self->column_count * (int64_t)sizeof *own->columns + 15) & ~(int64_t)15;
    int64_t size = header;
    for (int c = 0; c < self->column_count; c++)
        size += rows * (nk_staged_width(self->fields[c].type) + 1);
    NK_ASSIGN_MEMORY(own->columns, nk_alloc(ctx, size, 1));
    char *next = (char *)own->columns + header;
    for (int c = 0; c < self->column_count; c++) {
        own->columns[c] = (nk_staged_column){next + rows, (uint8_t *)next};
        next += rows * (nk_staged_width(self->fields[c].type) + 1);
    }
    return NK_OK;
}

static nk_status flush(nk_ctx *ctx, const nk_stages *self, lane *from, stage *own)
{
    if (own->block.rows == 0)
        return NK_OK;
    NK_SCRATCH_SCOPE(ctx);
    nk_block_packer *packer = &from->packer;
    const bool compresses = self->spec.compresses && self->spec.compresses(ctx, self->spec.owner);
    if (compresses && !packer->rests) {
        NK_NEW_ZEROED(ctx, packer->rests, self->column_count);
        NK_TRY(nk_compressor_new(ctx, NK_CODEC_LZ4_BLOCK, NK_DEFAULT_LEVEL, &packer->compressor));
    }
    nk_bytes bytes;
    NK_TRY(nk_block_encode(ctx, self->column_count, self->fields, own->columns, own->block.rows,
                           compresses ? packer : NULL, &bytes));
    own->block.bytes = nk_bytes_left(&bytes);
    NK_TRY(self->spec.take(ctx, self->spec.owner, (int)(from - self->lanes), (int)(own - from->stages),
                           own->block, bytes.next));
    own->block = (nk_tape_block){0};
    for (int c = 0; c < self->column_count; c++) {
        nk_staged_column *column = &own->columns[c];
        column->text_bytes = column->has_null = 0;
        if (column->text_capacity > 2 * self->block_text) {
            nk_free(NK_MOVE(column->text));
            column->text_capacity = 0;
        }
    }
    return NK_OK;
}

static nk_status flush_lane(nk_ctx *ctx, const nk_stages *self, lane *own)
{
    for (int t = 0; own->stages && t < self->spec.count; t++)
        NK_TRY(flush(ctx, self, own, &own->stages[t]));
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

static nk_status stage_rows(nk_ctx *ctx, const nk_stages *self, lane *own, stage *to,
                            const nk_vector *columns, const uint32_t *rows, int64_t count)
{
    if (count && !to->columns)
        NK_TRY(make_buffers(ctx, self, to));
    for (int64_t taken = 0; count > 0; rows += taken, count -= taken) {
        if (to->block.rows == 0)
            to->block.morsel = own->morsel;
        taken = NK_MIN(count, self->block_rows - to->block.rows);
        for (int c = 0; c < self->column_count; c++)
            NK_TRY(stage_column(ctx, &columns[c], rows, taken, &to->block, &to->columns[c]));
        to->block.rows += taken;
        if (to->block.rows == self->block_rows || to->block.text_bytes >= self->block_text)
            NK_TRY(flush(ctx, self, own, to));
    }
    return NK_OK;
}

/* With few labels, each count in memory would wait for the last row's. `rows` has room for one more. */
static void pick_each_label(int count, const uint32_t *restrict labels, int64_t length,
                            uint32_t *restrict rows, int64_t *restrict starts)
{
    int64_t picked = 0;
    for (int label = 0; label < count; label++) {
        starts[label] = picked;
        for (int64_t i = 0, end = picked < length ? length : 0; i < end; i++) {
            rows[picked] = (uint32_t)i;
            picked += labels[i] == (uint32_t)label;
        }
    }
    starts[count] = picked;
}

/* The rows by label; target t gets rows[starts[t]] up to rows[starts[t + 1]]. */
static nk_status sort_by_label(nk_ctx *ctx, int count, const uint32_t *labels, int64_t length,
                               uint32_t **rows, int64_t **starts)
{
    int64_t *next;
    NK_SCRATCH(ctx, *rows, length + 1);
    NK_SCRATCH(ctx, *starts, count + 1);
    if (labels && count <= FEW_LABELS) {
        pick_each_label(count, labels, length, *rows, *starts);
        return NK_OK;
    }
    NK_SCRATCH_ZEROED(ctx, next, count);
    for (int64_t i = 0; labels && i < length; i++)
        next[labels[i]]++;
    next[0] = labels ? next[0] : length;
    nk_partition_offsets(next, 1, count, *starts);
    for (int64_t i = 0; i < length; i++)
        (*rows)[labels ? next[labels[i]]++ : i] = (uint32_t)i;
    return NK_OK;
}

nk_status nk_stages_add(nk_ctx *ctx, nk_stages *self, int lane_index, const nk_batch *batch,
                        const uint32_t *labels, int64_t morsel)
{
    NK_SCRATCH_SCOPE(ctx);
    lane *own = &self->lanes[lane_index];
    if (!own->stages)
        NK_NEW_ZEROED(ctx, own->stages, self->spec.count);
    if (morsel != own->morsel && morsel != own->morsel + 1)
        NK_TRY(flush_lane(ctx, self, own));
    own->morsel = morsel;
    nk_vector *columns;
    uint32_t *rows;
    int64_t *starts;
    NK_TRY(nk_flat_columns(ctx, batch->columns, self->column_count, NULL, &columns));
    NK_TRY(sort_by_label(ctx, self->spec.count + 1, labels, batch->rows, &rows, &starts));
    for (int t = 0; t < self->spec.count; t++)
        NK_TRY(stage_rows(ctx, self, own, &own->stages[t], columns, rows + starts[t],
                          starts[t + 1] - starts[t]));
    return NK_OK;
}

static nk_status finish_lane(nk_ctx *ctx, void *shared, int64_t index)
{
    const nk_stages *self = shared;
    return flush_lane(ctx, self, &self->lanes[index]);
}

nk_status nk_stages_flush(nk_ctx *ctx, nk_stages *self)
{
    return nk_parallel_for(ctx, self->spec.lanes, finish_lane, self);
}
