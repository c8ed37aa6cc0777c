/* Building and running probes. */
#include "open/probe.h"

#include "exec/execute.h"
#include "kernel/read_array.h"
#include "plan/whole_scan.h"

struct nk_probe_item {
    nk_expr *expr;
    nk_plan *plan;
    nk_table *table;
};

void nk_probe_destroy(nk_probe *probe)
{
    while (probe->count > 0) {
        const nk_probe_item *item = &probe->items[--probe->count];
        nk_expr_unref(item->expr);
        nk_plan_unref(item->plan);
        nk_table_unref(item->table);
    }
    nk_free(probe->items);
}

static nk_status make_room(nk_probe *probe)
{
    NK_RESERVE(probe->ctx, probe->items, probe->capacity, probe->count + 1);
    return NK_OK;
}

/* Has `call`, which writes to `made`, fill in a new item, and returns that. */
#define BUILD(member, call)                                             \
    do {                                                                \
        __typeof__(probe->items->member) made = NULL;                   \
        if (probe->status == NK_OK)                                     \
            probe->status = make_room(probe);                           \
        if (probe->status == NK_OK)                                     \
            probe->status = (call);                                     \
        if (probe->status != NK_OK)                                     \
            return NULL;                                                \
        probe->items[probe->count++] = (nk_probe_item){.member = made}; \
        return made;                                                    \
    } while (0)

nk_expr *nk_probe_input(nk_probe *probe, int column, nk_type type)
{
    BUILD(expr, nk_expr_column(probe->ctx, column, type, &made));
}

nk_expr *nk_probe_column(nk_probe *probe, const nk_plan *plan, int column)
{
    return plan ? nk_probe_input(probe, column, plan->fields[column].type) : NULL;
}

nk_expr *nk_probe_literal(nk_probe *probe, nk_scalar value)
{
    BUILD(expr, nk_expr_literal(probe->ctx, &value, &made));
}

nk_expr *nk_probe_text(nk_probe *probe, const char *text)
{
    const nk_string string = nk_string_view(text, (uint32_t)strlen(text));
    return nk_probe_literal(probe, (nk_scalar){nk_type_of(NK_STRING), true, .value.string = string});
}

nk_expr *nk_probe_apply(nk_probe *probe, const char *function, const nk_type *type, int32_t tag, int count,
                        nk_expr *const *arguments)
{
    BUILD(expr, nk_expr_call(probe->ctx, function, count, arguments, type, tag, &made));
}

nk_expr *nk_probe_all(nk_probe *probe, int count, nk_expr *const *conditions)
{
    BUILD(expr, nk_expr_join(probe->ctx, "and", count, conditions, &made));
}

nk_plan *nk_probe_scan(nk_probe *probe, nk_dataset *dataset)
{
    BUILD(plan, nk_plan_of_dataset(probe->ctx, dataset, &made));
}

nk_plan *nk_probe_filter(nk_probe *probe, nk_plan *input, nk_expr *predicate)
{
    BUILD(plan, nk_plan_filter(probe->ctx, input, predicate, &made));
}

nk_plan *nk_probe_project(nk_probe *probe, nk_plan *input, int count, nk_expr *const *exprs,
                          const char *const *names)
{
    BUILD(plan, nk_plan_project(probe->ctx, input, count, exprs, names, &made));
}

nk_plan *nk_probe_limit(nk_probe *probe, nk_plan *input, int64_t count)
{
    BUILD(plan, nk_plan_limit(probe->ctx, input, 0, count, &made));
}

nk_plan *nk_probe_number_rows(nk_probe *probe, nk_plan *input)
{
    BUILD(plan, nk_plan_row_number(probe->ctx, input, true, &made));
}

static nk_plan *aggregate(nk_probe *probe, nk_plan *input, int count, const nk_aggregation *aggregations)
{
    BUILD(plan, nk_plan_aggregate(probe->ctx, input, 0, NULL, count, aggregations, &made));
}

static nk_table *execute(nk_probe *probe, nk_plan *plan)
{
    BUILD(table, nk_execute(probe->ctx, 1, &plan, &(nk_query_options){.optimize = true}, &made));
}

nk_status nk_probe_run(nk_probe *probe, nk_plan *plan, nk_batch *out)
{
    const nk_table *table = execute(probe, plan);
    if (!table)
        return probe->status;
    nk_vector *columns;
    NK_SCRATCH_ZEROED(probe->ctx, columns, table->column_count);
    for (int i = 0; table->rows > 0 && i < table->column_count; i++)
        NK_TRY(nk_array_read(probe->ctx, table->columns[i].chunks[0], NULL, 0, table->rows, &columns[i]));
    *out = (nk_batch){table->rows, table->column_count, columns};
    return NK_OK;
}

nk_status nk_probe_count(nk_probe *probe, nk_plan *plan, int count, nk_expr *const *exprs, int64_t **out)
{
    nk_aggregation *aggregations;
    NK_SCRATCH(probe->ctx, aggregations, count);
    NK_SCRATCH(probe->ctx, *out, count);
    if (count == 0)
        return probe->status;
    const nk_aggregate *function = nk_aggregate_find("count");
    for (int i = 0; i < count; i++)
        aggregations[i] = (nk_aggregation){function, i};
    nk_batch row = {0};
    plan = aggregate(probe, nk_probe_project(probe, plan, count, exprs, NULL), count, aggregations);
    NK_TRY(nk_probe_run(probe, plan, &row));
    for (int i = 0; i < row.column_count; i++)
        (*out)[i] = nk_vector_get(&row.columns[i], 0).value.int64;
    return NK_OK;
}

nk_status nk_probe_keep(const nk_probe *probe, nk_plan *plan, nk_plan **slot)
{
    NK_TRY(probe->status);
    nk_plan *old = *slot;
    *slot = nk_plan_ref(plan);
    nk_plan_unref(old);
    return NK_OK;
}
