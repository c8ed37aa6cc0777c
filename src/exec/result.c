/* Columns of a fixed width go to a store, whose buffers the table takes over. The others are kept as pieces,
 * and joined in the same order. */
#include "exec/result.h"

#include <stdlib.h>

#include "exec/rowset.h"
#include "exec/text_pieces.h"
#include "kernel/take.h"

typedef struct {
    int64_t place; /* its first row if the rows were expected, or else its morsel */
    int64_t sequence;
    const nk_text_piece *pieces; /* one for each column of text */
} text_batch;

typedef struct {
    _Alignas(NK_ALIGNMENT) nk_arena arena;
    nk_text_dictionary *dictionaries;
    text_batch *batches;
    int64_t count;
    int64_t capacity;
} worker;

typedef struct {
    nk_consumer consumer;
    nk_store *store;
    bool expected;
    int text_count;
    int worker_count;
    worker *workers;
} collector;

static void collector_destroy(collector *self)
{
    for (int i = 0; i < self->worker_count; i++) {
        nk_arena_destroy(&self->workers[i].arena);
        nk_free(self->workers[i].batches);
    }
    nk_free(self->workers);
    nk_store_free(self->store);
}

static nk_status expect(nk_ctx *ctx, nk_consumer *consumer, int64_t rows)
{
    collector *self = (collector *)consumer;
    self->expected = true;
    return nk_expect(ctx, nk_store_consumer(self->store), rows);
}

static nk_status push(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const collector *self = (collector *)consumer;
    worker *own = &self->workers[ctx->worker];
    nk_vector *fixed;
    nk_text_piece *pieces;
    NK_SCRATCH(ctx, fixed, batch->column_count);
    if (!own->dictionaries)
        NK_ARENA_ZEROED(ctx, &own->arena, own->dictionaries, self->text_count);
    NK_ARENA_NEW(ctx, &own->arena, pieces, self->text_count);
    NK_RESERVE(ctx, own->batches, own->capacity, own->count + 1);
    for (int i = 0, texts = 0; i < batch->column_count; i++) {
        if (nk_type_is_bytes(batch->columns[i].type)) {
            NK_TRY(nk_text_piece_keep(ctx, &own->arena, &own->dictionaries[texts], &batch->columns[i],
                                      &pieces[texts]));
            texts++;
        } else {
            fixed[i - texts] = batch->columns[i];
        }
    }
    own->batches[own->count] = (text_batch){self->expected ? origin.row : origin.morsel, own->count, pieces};
    own->count++;
    const nk_batch rest = {batch->rows, batch->column_count - self->text_count, fixed};
    return nk_push(ctx, nk_store_consumer(self->store), &rest, origin);
}

static nk_status collect(nk_ctx *ctx, nk_run *run, const nk_plan *plan, collector *self)
{
    NK_AUTO_FREE nk_field *fixed = NULL;
    NK_NEW(ctx, fixed, plan->column_count);
    for (int i = 0; i < plan->column_count; i++) {
        fixed[i - self->text_count] = plan->fields[i];
        self->text_count += nk_type_is_bytes(plan->fields[i].type);
    }
    NK_TRY(nk_store_new(ctx, plan->column_count - self->text_count, fixed, &self->store));
    if (self->text_count == 0)
        return nk_produce(ctx, run, plan, NULL, nk_store_consumer(self->store));
    NK_NEW_ZEROED(ctx, self->workers, ctx->settings.threads);
    self->worker_count = ctx->settings.threads;
    self->consumer.expect = expect;
    return nk_produce(ctx, run, plan, NULL, &self->consumer);
}

static int compare_batches(const void *left, const void *right)
{
    const text_batch *a = left;
    const text_batch *b = right;
    if (a->place != b->place)
        return a->place < b->place ? -1 : 1;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

static nk_status order_batches(nk_ctx *ctx, const collector *self, text_batch **out, int64_t *count)
{
    int64_t total = 0;
    for (int i = 0; i < self->worker_count; i++)
        total += self->workers[i].count;
    NK_SCRATCH(ctx, *out, total);
    for (int i = 0; i < self->worker_count; i++) {
        for (int64_t j = 0; j < self->workers[i].count; j++)
            (*out)[(*count)++] = self->workers[i].batches[j];
    }
    qsort(*out, (size_t)total, sizeof **out, compare_batches);
    return NK_OK;
}

static nk_status text_array(nk_ctx *ctx, nk_type type, int64_t count, const text_batch *batches, int text,
                            nk_array **out)
{
    NK_AUTO_FREE const nk_text_piece **pieces = NULL;
    NK_ASSIGN_MEMORY(pieces, nk_alloc(ctx, count, sizeof(void *)));
    for (int64_t i = 0; i < count; i++)
        pieces[i] = &batches[i].pieces[text];
    return nk_text_pieces_join(ctx, type, count, pieces, out);
}

nk_status nk_result_collect(nk_ctx *ctx, nk_run *run, const nk_plan *plan, const nk_field *fields,
                            nk_table **out)
{
    __attribute__((cleanup(collector_destroy))) collector self = {nk_sink(ctx, push)};
    NK_AUTO(nk_rowset) *rowset = NULL;
    NK_AUTO(nk_table) *table = NULL;
    NK_TRY(collect(ctx, run, plan, &self));
    NK_TRY(nk_store_finish(ctx, self.store, &rowset));
    NK_SCRATCH_SCOPE(ctx);
    text_batch *batches;
    int64_t count = 0;
    NK_TRY(order_batches(ctx, &self, &batches, &count));
    NK_TRY(nk_table_new(ctx, rowset->rows, plan->column_count, &table));
    for (int i = 0, texts = 0; i < plan->column_count; i++) {
        const nk_type type = plan->fields[i].type;
        NK_AUTO(nk_array) *array = NULL;
        if (nk_type_is_bytes(type))
            NK_TRY(text_array(ctx, type, count, batches, texts++, &array));
        else
            NK_TRY(nk_rowset_take_array(ctx, rowset, i - texts, &array));
        NK_TRY(nk_table_set_column(ctx, table, i, fields[i].name ? fields[i].name : "", type, 1, &array));
    }
    *out = NK_MOVE(table);
    return NK_OK;
}
