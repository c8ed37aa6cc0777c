/* Finding the steps that ask for the order of rows that have none. An order that only breaks a sort's ties,
 * or tells rows apart, is no mistake. */
#include "stage/cutter.h"

typedef struct {
    nk_ctx *ctx;
    const nk_staging *how;
    nk_arena arena;
    nk_node_map lacks_order; /* 1 if so */
} checker;

static void checker_destroy(checker *self)
{
    nk_arena_destroy(&self->arena);
}

static bool is_position(const nk_plan *node, int column)
{
    for (;; node = node->inputs[0]) {
        if (node->kind == NK_PLAN_SCAN)
            return node->scan.columns[column] == NK_ROW_POSITION;
        if (node->kind == NK_PLAN_ROW_NUMBER && column == node->column_count - 1)
            return true;
        if (node->kind == NK_PLAN_PROJECT && node->project.exprs[column]->kind == NK_EXPR_COLUMN)
            column = node->project.exprs[column]->column;
        else if (node->kind != NK_PLAN_FILTER && node->kind != NK_PLAN_ROW_NUMBER)
            return false;
    }
}

/* Whether rows that agree in the keys differ only in their positions. */
static bool keys_are_all(const nk_plan *input, int key_count, const int *keys)
{
    for (int c = 0; c < input->column_count; c++) {
        int k = 0;
        while (k < key_count && keys[k] != c)
            k++;
        if (k == key_count && !is_position(input, c))
            return false;
    }
    return true;
}

static bool window_needs_order(const nk_plan *node)
{
    const nk_window *window = &node->window;
    for (int i = 0; i < window->call_count && window->order_count == 0; i++) {
        const nk_window_method *method = window->calls[i]->function->window;
        if (method->marks == NK_MARKS_LONE || method->ignores_tie_order)
            continue;
        if (!method->marks || !keys_are_all(node->inputs[0], window->key_count, window->keys))
            return true;
    }
    return false;
}

static bool picks_by_order(const nk_plan *node)
{
    for (int i = 0; i < node->aggregate.aggregation_count; i++) {
        const nk_aggregation *own = &node->aggregate.aggregations[i];
        if (nk_aggregate_needs_order(own->function) && own->function != nk_aggregate_find("pairwise_sum") &&
            !is_position(node->inputs[0], own->column))
            return true;
    }
    return false;
}

/* What the step does with the order of its input, or NULL. */
static const char *use_of_order(const nk_plan *node)
{
    if (node->kind == NK_PLAN_LIMIT)
        return node->column_count && node->limit.count ? "taking rows by position, as head does," : NULL;
    if (node->kind == NK_PLAN_WINDOW && window_needs_order(node))
        return "a call such as shift, cumsum, ffill, rolling or duplicated";
    if (node->input_count != 1 || node->inputs[0]->any_order)
        return NULL;
    if (node->kind == NK_PLAN_AGGREGATE && picks_by_order(node))
        return "an aggregation such as first or last";
    if (node->kind == NK_PLAN_DISTINCT && node->distinct.keep != NK_KEEP_UNIQUE &&
        !keys_are_all(node->inputs[0], node->distinct.key_count, node->distinct.keys))
        return "keeping the first or last of rows that differ in other columns";
    return NULL;
}

static nk_status check(checker *self, const nk_plan *node, bool *lacks_order)
{
    nk_node_entry *entry = nk_node_map_find(&self->lacks_order, node);
    *lacks_order = entry && entry->number;
    if (entry)
        return NK_OK;
    for (int i = 0; i < node->input_count; i++) {
        bool lacks;
        NK_TRY(check(self, node->inputs[i], &lacks));
        *lacks_order |= lacks && (i == 0 || node->kind == NK_PLAN_CONCAT);
    }
    const char *use = *lacks_order ? use_of_order(node) : NULL;
    if (use)
        return NK_FAIL(self->ctx, NK_VALUE, "%s depends on the order of the rows", use);
    const nk_source *source = node->kind == NK_PLAN_SCAN ? nk_source_of(self->how, node) : NULL;
    if (source)
        *lacks_order = source->is_unordered;
    if (node->kind == NK_PLAN_SORT || (node->kind == NK_PLAN_AGGREGATE && node->aggregate.key_count == 0))
        *lacks_order = false;
    NK_TRY(nk_node_map_insert(self->ctx, &self->arena, &self->lacks_order, node, &entry));
    entry->number = *lacks_order;
    return NK_OK;
}

nk_status nk_check_orders(nk_ctx *ctx, const nk_staging *how, int count, nk_plan *const *plans)
{
    __attribute__((cleanup(checker_destroy))) checker self = {ctx, how};
    for (int i = 0; i < count; i++)
        NK_TRY(check(&self, plans[i], &(bool){false}));
    return NK_OK;
}
