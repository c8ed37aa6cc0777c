/* VALUES. Constants become a table in memory, however many they are. */
#include "sql/select.h"

/* In Arrow's layout, but with a byte for each null. */
static nk_status array_of(nk_ctx *ctx, nk_sql_exprs constants, nk_array **out)
{
    const nk_type type = constants.items[0]->type;
    const bool is_bytes = nk_type_is_bytes(type);
    const int64_t width = is_bytes ? (int64_t)sizeof(int64_t) : nk_type_width(type);
    int64_t bytes = 0;
    for (int i = 0; is_bytes && i < constants.count; i++)
        bytes += constants.items[i]->literal.value.string.length;
    NK_AUTO(nk_array) *array = NULL;
    NK_TRY(nk_array_new(ctx, type, constants.count, &array));
    NK_TRY(nk_buffer_new(ctx, (constants.count + 1) * width, &array->values));
    NK_TRY(nk_buffer_new(ctx, constants.count, &array->nulls));
    if (is_bytes) {
        NK_TRY(nk_buffer_new(ctx, bytes, &array->bytes));
        array->layout = NK_LAYOUT_OFFSETS64;
    }
    int64_t *offsets = memset(array->values->data, 0, (size_t)width);
    array->null_count = 0;
    for (int i = 0; i < constants.count; i++) {
        const nk_scalar *value = &constants.items[i]->literal;
        array->null_count += array->nulls->data[i] = !value->valid;
        if (is_bytes) {
            memcpy(array->bytes->data + offsets[i], nk_string_data(&value->value.string),
                   value->value.string.length);
            offsets[i + 1] = offsets[i] + value->value.string.length;
        } else {
            memcpy(array->values->data + i * width, &value->value, (size_t)width);
        }
    }
    array->null_layout = array->null_count ? NK_NULLS_MASK : NK_NULLS_NONE;
    *out = NK_MOVE(array);
    return NK_OK;
}

static nk_status scan_constants(nk_ctx *ctx, nk_sql_names names, const nk_sql_exprs *columns, nk_plan **out)
{
    NK_AUTO(nk_table) *table = NULL;
    NK_AUTO(nk_dataset) *dataset = NULL;
    NK_AUTO_FREE int *all = NULL;
    NK_NEW(ctx, all, names.count);
    NK_TRY(nk_table_new(ctx, columns[0].count, names.count, &table));
    for (int c = 0; c < names.count; c++) {
        NK_AUTO(nk_array) *array = NULL;
        NK_TRY(array_of(ctx, columns[c], &array));
        NK_TRY(nk_table_set_column(ctx, table, c, names.items[c], array->type, 1, &array));
        all[c] = c;
    }
    NK_TRY(nk_dataset_of_table(ctx, table, &dataset));
    return nk_plan_scan(ctx, &(nk_scan){dataset, names.count, all, names.count}, out);
}

static nk_sql_query table_of(nk_binder *b, nk_sql_names names, const nk_sql_exprs *columns)
{
    nk_sql_query query = {nk_sql_leaf(b, NK_SQL_PLAN(b, scan_constants, names, columns)), names};
    for (int c = 0; c < names.count; c++)
        NK_SQL_PUSH(b, query.exprs,
                    columns[c].items[0] == b->null ? b->null : nk_sql_column(b, query.rel->columns.items[c]));
    return query;
}

nk_sql_query nk_sql_bind_values(nk_binder *b, const PgQuery__SelectStmt *select)
{
    const int rows = (int)select->n_values_lists, width = (int)select->values_lists[0]->list->n_items;
    nk_sql_exprs *columns = NK_SQL_NEW(b, nk_sql_exprs, width);
    bool are_constants = true;
    for (int r = 0; r < rows; r++) {
        const PgQuery__List *row = select->values_lists[r]->list;
        b->place = nk_syntax_place(row->items[0]);
        if ((int)row->n_items != width)
            nk_sql_fail(b, NK_INVALID, "the rows of VALUES have %d and %zu values", width, row->n_items);
        for (int c = 0; c < width; c++)
            NK_SQL_PUSH(b, columns[c], nk_sql_bind(b, row->items[c]));
    }
    nk_sql_names names = {0};
    for (int c = 0; c < width; c++) {
        NK_SQL_PUSH(b, names, nk_sql_print(b, "column%d", c + 1));
        nk_sql_unify(b, columns[c], nk_sql_print(b, "column %d of VALUES", c + 1));
        nk_sql_forbid(b, columns[c], NK_PENDING_OF_GROUPS | NK_PENDING_OF_WINDOWS, "VALUES");
        for (int r = 0; r < rows; r++)
            are_constants &= columns[c].items[r]->kind == NK_EXPR_LITERAL;
    }
    if (are_constants)
        return table_of(b, names, columns);
    nk_sql_query *queries = NK_SQL_NEW(b, nk_sql_query, rows);
    for (int r = 0; r < rows; r++) {
        queries[r] = (nk_sql_query){nk_sql_leaf(b, nk_sql_bare_rows(b, 1)), names};
        for (int c = 0; c < width; c++)
            NK_SQL_PUSH(b, queries[r].exprs, columns[c].items[r]);
    }
    return nk_sql_stack(b, queries, rows, "VALUES");
}
