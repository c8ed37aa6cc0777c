/* A store whose columns are slices of one buffer. */
#include "exec/matrix.h"

#include "exec/prepare.h"
#include "exec/run.h"

static nk_status check_columns(nk_ctx *ctx, const nk_plan *plan)
{
    bool suits = plan->column_count > 0 && !nk_type_is_bytes(plan->fields[0].type);
    for (int i = 0; suits && i < plan->column_count; i++)
        suits = nk_type_equal(plan->fields[i].type, plan->fields[0].type) && !plan->fields[i].nullable;
    return suits ? NK_OK : NK_FAIL(ctx, NK_TYPE, "a matrix needs columns of one type, without nulls");
}

typedef struct {
    const nk_plan *plan;
    nk_table *table;
} filling;

static nk_status fill(nk_ctx *ctx, nk_plan *const *prepared, void *state)
{
    filling *self = state;
    const nk_plan *plan = self->plan;
    NK_AUTO(nk_run) *run = NULL;
    NK_AUTO(nk_buffer) *block = NULL;
    NK_AUTO(nk_store) *store = NULL;
    NK_AUTO(nk_rowset) *rowset = NULL;
    NK_TRY(nk_run_new(ctx, 1, prepared, false, &run));
    NK_TRY(nk_store_new(ctx, plan->column_count, plan->fields, &store));
    nk_store_use_one_block(store, &block);
    NK_TRY(nk_produce(ctx, run, prepared[0], NULL, nk_store_consumer(store)));
    NK_TRY(nk_store_finish(ctx, store, &rowset));

    NK_AUTO(nk_array) *array = NULL;
    NK_AUTO(nk_table) *table = NULL;
    NK_TRY(nk_array_new(ctx, plan->fields[0].type, rowset->rows * plan->column_count, &array));
    array->values = NK_MOVE(block);
    NK_TRY(nk_table_new(ctx, array->length, 1, &table));
    NK_TRY(nk_table_set_column(ctx, table, 0, "", array->type, 1, &array));
    self->table = NK_MOVE(table);
    return NK_OK;
}

nk_status nk_execute_matrix(nk_ctx *ctx, nk_plan *plan, const nk_query_options *options, nk_table **out)
{
    NK_TRY(check_columns(ctx, plan));
    filling self = {plan};
    const nk_preparation how = {options->optimize, options->in_shares};
    const nk_status status = nk_with_prepared(ctx, 1, &plan, how, fill, &self);
    if (status == NK_OK)
        *out = self.table;
    else
        nk_table_unref(self.table);
    return status;
}
