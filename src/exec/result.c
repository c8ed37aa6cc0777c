/* Columns of a fixed width go to a store, whose buffers the table takes over. The others are kept as pieces,
 * and joined in the same order. */
#include "exec/result.h"

#include "exec/arrivals.h"
#include "exec/rowset.h"
#include "exec/text_pieces.h"
#include "kernel/take.h"

typedef struct {
    nk_consumer consumer;
    nk_store *store;
    bool expected;
    int text_count;
    nk_arrivals batches;               /* each keeps a piece for each column of text */
    nk_text_dictionary **dictionaries; /* by thread, and then by column of text */
} collector;

static void collector_destroy(collector *self)
{
    nk_arrivals_destroy(&self->batches);
    nk_free((void *)self->dictionaries);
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
    nk_arrival_list *own = &self->batches.threads[ctx->worker];
    nk_text_dictionary **dictionaries = &self->dictionaries[ctx->worker];
    nk_vector *fixed;
    nk_text_piece *pieces;
    NK_SCRATCH(ctx, fixed, batch->column_count);
    if (!*dictionaries)
        NK_ARENA_ZEROED(ctx, &own->memory, *dictionaries, self->text_count);
    NK_ARENA_NEW(ctx, &own->memory, pieces, self->text_count);
    for (int i = 0, texts = 0; i < batch->column_count; i++) {
        if (nk_type_is_bytes(batch->columns[i].type)) {
            NK_TRY(nk_text_piece_keep(ctx, &own->memory, *dictionaries + texts, &batch->columns[i],
                                      &pieces[texts]));
            texts++;
        } else {
            fixed[i - texts] = batch->columns[i];
        }
    }
    NK_TRY(nk_arrivals_add(ctx, own,
                           (nk_arrival){self->expected ? origin.row : origin.morsel, batch->rows, pieces}));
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
    NK_TRY(nk_arrivals_init(ctx, &self->batches));
    NK_ASSIGN_MEMORY(self->dictionaries, nk_alloc_zeroed(ctx, ctx->settings.threads, sizeof(void *)));
    self->consumer.expect = expect;
    return nk_produce(ctx, run, plan, NULL, &self->consumer);
}

static nk_status text_array(nk_ctx *ctx, nk_type type, const nk_arrivals *batches, int text, nk_array **out)
{
    NK_AUTO_FREE const nk_text_piece **pieces = NULL;
    NK_ASSIGN_MEMORY(pieces, nk_alloc(ctx, batches->count, sizeof(void *)));
    for (int64_t i = 0; i < batches->count; i++)
        pieces[i] = (const nk_text_piece *)batches->all[i].kept + text;
    return nk_text_pieces_join(ctx, type, batches->count, pieces, out);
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
    NK_TRY(nk_arrivals_line_up(ctx, &self.batches));
    NK_TRY(nk_table_new(ctx, rowset->rows, plan->column_count, &table));
    for (int i = 0, texts = 0; i < plan->column_count; i++) {
        const nk_type type = plan->fields[i].type;
        NK_AUTO(nk_array) *array = NULL;
        if (nk_type_is_bytes(type))
            NK_TRY(text_array(ctx, type, &self.batches, texts++, &array));
        else
            NK_TRY(nk_rowset_take_array(ctx, rowset, i - texts, &array));
        NK_TRY(nk_table_set_column(ctx, table, i, fields[i].name ? fields[i].name : "", type, 1, &array));
    }
    *out = NK_MOVE(table);
    return NK_OK;
}
