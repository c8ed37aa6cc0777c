/* Each round of splitting hashes the keys' hash again, with its depth, so that neither an earlier round nor
 * an operator's own table sees the same bits. */
#include "exec/scatter.h"

#include "kernel/keys.h"

enum {
    SAMPLES = 48,
    HEAVY_SAMPLES = 4,
};

nk_status nk_split_for(nk_ctx *ctx, const nk_tape *tape, int key_count, const int *keys, int64_t bytes,
                       nk_split *out)
{
    NK_SCRATCH_SCOPE(ctx);
    *out = (nk_split){nk_tapes_layout_for(ctx, bytes, tape->depth + 1)};
    if (key_count == 0) {
        out->layout.count = 1;
        return NK_OK;
    }
    nk_tape only_keys;
    NK_AUTO(nk_rowset) *sample = NULL;
    uint64_t *hashes;
    NK_TRY(nk_tape_select(ctx, tape, key_count, keys, &only_keys));
    NK_TRY(nk_tape_sample(ctx, &only_keys, NK_MIN(SAMPLES, tape->rows), &sample));
    NK_SCRATCH(ctx, hashes, sample->rows);
    NK_TRY(nk_keys_hash(ctx, key_count, sample->columns, sample->rows, hashes));
    int64_t most = 0;
    for (int64_t i = 0; i < sample->rows; i++) {
        int64_t count = 0;
        for (int64_t j = i; j < sample->rows; j++)
            count += hashes[j] == hashes[i];
        out->heavy = count > most ? hashes[i] : out->heavy;
        most = NK_MAX(most, count);
    }
    out->has_heavy = most * SAMPLES >= HEAVY_SAMPLES * sample->rows;
    out->layout.count += out->has_heavy;
    return NK_OK;
}

nk_status nk_split_labels(nk_ctx *ctx, const nk_split *split, const nk_batch *batch, int key_count,
                          const int *keys, uint32_t **out)
{
    nk_vector *columns;
    uint64_t *hashes;
    uint32_t *labels;
    NK_TRY(nk_flat_columns(ctx, batch->columns, key_count, keys, &columns));
    NK_SCRATCH(ctx, hashes, batch->rows);
    NK_SCRATCH(ctx, labels, batch->rows);
    NK_TRY(nk_keys_hash(ctx, key_count, columns, batch->rows, hashes));
    const uint64_t count = (uint64_t)(split->layout.count - split->has_heavy);
    const uint64_t salt = nk_hash_word((uint64_t)split->layout.depth);
    for (int64_t i = 0; i < batch->rows; i++)
        labels[i] = (uint32_t)((nk_hash_word(hashes[i] ^ salt) >> 32) * count >> 32);
    for (int64_t i = 0; split->has_heavy && i < batch->rows; i++)
        labels[i] = hashes[i] == split->heavy ? (uint32_t)count : labels[i];
    *out = labels;
    return NK_OK;
}

nk_status nk_tape_has_one_key(nk_ctx *ctx, const nk_tape *tape, int key_count, const int *keys, bool *out)
{
    *out = true;
    if (key_count == 0 || tape->rows == 0)
        return NK_OK;
    NK_SCRATCH_SCOPE(ctx);
    nk_tape only_keys;
    nk_batch first;
    uint32_t *zeros;
    uint32_t *rows;
    uint8_t *equal;
    NK_TRY(nk_tape_select(ctx, tape, key_count, keys, &only_keys));
    NK_TRY(nk_tape_read(ctx, &ctx->scratch, &only_keys, 0, &first));
    NK_SCRATCH_ZEROED(ctx, zeros, ctx->settings.batch_rows);
    NK_SCRATCH(ctx, rows, ctx->settings.batch_rows);
    NK_SCRATCH(ctx, equal, ctx->settings.batch_rows);
    for (int64_t i = 0; i < ctx->settings.batch_rows; i++)
        rows[i] = (uint32_t)i;
    const nk_arena_mark mark = nk_arena_position(&ctx->scratch);
    for (int64_t row = 0; *out && row < tape->rows; nk_arena_rewind(&ctx->scratch, mark)) {
        nk_batch batch;
        NK_TRY(nk_ctx_check(ctx));
        NK_TRY(nk_tape_read(ctx, &ctx->scratch, &only_keys, row, &batch));
        *out = nk_keys_match(key_count, first.columns, zeros, batch.columns, rows, batch.rows, equal);
        row += batch.rows;
    }
    return NK_OK;
}

typedef struct {
    nk_consumer consumer;
    int key_count;
    const int *keys;
    const nk_split *split;
    nk_scattering how;
    nk_ordinals *ordinals; /* per thread */
    nk_tapes *tapes;
} scattering;

static nk_status push(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const scattering *self = (scattering *)consumer;
    nk_batch rows = *batch;
    if (self->how == NK_WITH_ORDINALS)
        NK_TRY(nk_batch_append_ordinals(ctx, &self->ordinals[ctx->worker], batch, origin, &rows));
    else if (self->how == NK_WITH_POSITIONS)
        NK_TRY(nk_batch_append_sequence(ctx, batch, origin.row, &rows));
    uint32_t *labels = NULL;
    if (self->key_count)
        NK_TRY(nk_split_labels(ctx, self->split, batch, self->key_count, self->keys, &labels));
    return nk_tapes_add(ctx, self->tapes, ctx->worker, &rows, labels,
                        self->how == NK_IN_ANY_ORDER ? 0 : origin.morsel);
}

nk_status nk_scatter(nk_ctx *ctx, nk_run *run, const nk_plan *plan, const nk_key_hints *hints, int key_count,
                     const int *keys, const nk_split *split, nk_scattering how, nk_tapes **out)
{
    NK_SCRATCH_SCOPE(ctx);
    const int numbers = how >= NK_WITH_ORDINALS;
    nk_field *fields;
    NK_AUTO(nk_tapes) *tapes = NULL;
    NK_TRY(nk_fields_with_numbers(ctx, plan->column_count, plan->fields, numbers, &fields));
    NK_TRY(nk_tapes_new(ctx, plan->column_count + numbers, fields, split->layout, &tapes));
    scattering self = {nk_sink(ctx, push), key_count, keys, split, how, .tapes = tapes};
    NK_SCRATCH_ZEROED(ctx, self.ordinals, ctx->settings.threads);
    NK_TRY(nk_produce(ctx, run, plan, hints, &self.consumer));
    NK_TRY(nk_tapes_finish(ctx, tapes));
    *out = NK_MOVE(tapes);
    return NK_OK;
}

nk_status nk_scatter_tape(nk_ctx *ctx, nk_run *run, const nk_tape *tape, int key_count, const int *keys,
                          const nk_split *split, nk_scattering how, nk_tapes **out)
{
    const nk_tape_plan plan = nk_tape_plan_of(tape);
    return nk_scatter(ctx, run, &plan.feed.plan, NULL, key_count, keys, split, how, out);
}
