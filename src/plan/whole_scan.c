/* Scans without a projection or a filter. */
#include "plan/whole_scan.h"

nk_status nk_plan_of_dataset(nk_ctx *ctx, nk_dataset *dataset, nk_plan **out)
{
    NK_SCRATCH_SCOPE(ctx);
    const int count = nk_dataset_column_count(dataset);
    int *columns;
    NK_SCRATCH(ctx, columns, count);
    for (int c = 0; c < count; c++)
        columns[c] = c;
    return nk_plan_scan(ctx, &(nk_scan){dataset, count, columns, count}, out);
}

nk_status nk_plan_of_table(nk_ctx *ctx, nk_table *table, nk_plan **out)
{
    NK_AUTO(nk_dataset) *dataset = NULL;
    NK_TRY(nk_dataset_of_table(ctx, table, &dataset));
    return nk_plan_of_dataset(ctx, dataset, out);
}
