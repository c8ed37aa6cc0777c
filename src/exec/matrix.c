/* A store whose columns are slices of one buffer. */
#include "exec/matrix.h"

#include "exec/run.h"
#include "optimize/optimize.h"

static nk_status check_columns(nk_ctx *ctx, const nk_plan *plan)
{
    bool suits = plan->column_count > 0 && !nk_type_is_bytes(plan->fields[0].type);
    for (int i = 0; suits && i < plan->column_count; i++)
        suits = nk_type_equal(plan->fields[i].type, plan->fields[0].type) && !plan->fields[i].nullable;
    return suits ? NK_OK : NK_FAIL(ctx, NK_TYPE, "a matrix needs columns of one type, without nulls");
}

nk_status nk_execute_matrix(nk_ctx *ctx, nk_plan *plan, bool optimize, nk_table **out)
{
    NK_TRY(check_columns(ctx, plan));
    NK_AUTO(nk_plan) *prepared = optimize ? NULL : nk_plan_ref(plan);
    if (optimize)
        NK_TRY(nk_optimize(ctx, 1, &plan, false, &prepared));
    NK_AUTO(nk_run) *run = NULL;
    NK_AUTO(nk_buffer) *block = NULL;
    NK_AUTO(nk_store) *store = NULL;
    NK_AUTO(nk_rowset) *rowset = NULL;
    NK_TRY(nk_run_new(ctx, 1, &prepared, false, &run));
    NK_TRY(nk_store_new(ctx, plan->column_count, plan->fields, &store));
    nk_store_use_one_block(store, &block);
    NK_TRY(nk_produce(ctx, run, prepared, NULL, nk_store_consumer(store)));
    NK_TRY(nk_store_finish(ctx, store, &rowset));

    NK_AUTO(nk_array) *array = NULL;
    NK_AUTO(nk_table) *table = NULL;
    NK_TRY(nk_array_new(ctx, plan->fields[0].type, rowset->rows * plan->column_count, &array));
    array->values = NK_MOVE(block);
    NK_TRY(nk_table_new(ctx, array->length, 1, &table));
    NK_TRY(nk_table_set_column(ctx, table, 0, "", array->type, 1, &array));
    *out = NK_MOVE(table);
    return NK_OK;
}
