/* Finding the steps that ask for the order of rows that have none. An order that only breaks a sort's ties,
 * or tells rows apart, is no mistake. */
#include "stage/cutter.h"

typedef struct {
    nk_ctx *ctx;
    const nk_staging *how;
    nk_arena arena;
    nk_node_map lacks_order; /* 1 if the node's input does */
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

/* Rows that agree in some keys, and what a step above reads of them. */
typedef struct {
    nk_ctx *ctx;
    const nk_plan *input;
    int key_count;
    const int *keys;
    const nk_plan *reader; /* or NULL */
} likeness;

/* `expr` is over the input of the input, which is a projection. */
static bool follows_from_keys(const likeness *self, const nk_expr *expr)
{
    for (int k = 0; k < self->key_count; k++) {
        const nk_expr *key = self->input->project.exprs[self->keys[k]];
        if (nk_expr_equal(key, expr) ||
            (nk_expr_is_call(key, "nan_to_null") && nk_expr_equal(key->arguments[0], expr)))
            return true;
    }
    if (expr->kind == NK_EXPR_COLUMN)
        return is_position(self->input->inputs[0], expr->column);
    for (int i = 0; i < expr->argument_count; i++) {
        if (!follows_from_keys(self, expr->arguments[i]))
            return false;
    }
    return true;
}

static bool is_key(const likeness *self, int column)
{
    for (int k = 0; k < self->key_count; k++) {
        if (self->keys[k] == column)
            return true;
    }
    return false;
}

/* Whether they differ, for the reader, in more than their positions. */
static nk_status may_differ(const likeness *self, const nk_plan *node, bool *out)
{
    const nk_plan *input = self->input;
    *out = false;
    if (input->kind != NK_PLAN_PROJECT) {
        for (int c = 0; c < input->column_count; c++)
            *out |= !is_key(self, c) && !is_position(input, c);
    } else if (self->reader && self->reader->kind == NK_PLAN_PROJECT && node->kind == NK_PLAN_DISTINCT) {
        for (int c = 0; c < self->reader->column_count; c++) {
            NK_AUTO(nk_expr) *expr = NULL;
            NK_TRY(
                nk_expr_substitute(self->ctx, self->reader->project.exprs[c], input->project.exprs, &expr));
            *out |= !follows_from_keys(self, expr);
        }
    } else {
        for (int c = 0; c < input->column_count; c++)
            *out |= !follows_from_keys(self, input->project.exprs[c]);
    }
    return NK_OK;
}

static bool window_needs_order(const nk_window *window, bool rows_differ)
{
    for (int i = 0; i < window->call_count && window->order_count == 0; i++) {
        const nk_window_method *method = window->calls[i]->function->window;
        if (method->marks != NK_MARKS_LONE && !method->ignores_tie_order && (!method->marks || rows_differ))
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
static const char *use_of_order(const nk_plan *node, bool rows_differ)
{
    if (node->kind == NK_PLAN_LIMIT)
        return node->column_count && node->limit.count ? "taking rows by position, as head does," : NULL;
    if (node->kind == NK_PLAN_WINDOW && window_needs_order(&node->window, rows_differ))
        return "a call such as shift, cumsum, ffill, rolling or duplicated";
    if (node->input_count != 1 || node->inputs[0]->any_order)
        return NULL;
    if (node->kind == NK_PLAN_AGGREGATE && picks_by_order(node))
        return "an aggregation such as first or last";
    if (node->kind == NK_PLAN_DISTINCT && node->distinct.keep != NK_KEEP_UNIQUE && rows_differ)
        return "keeping the first or last of rows that differ in other columns";
    return NULL;
}

static nk_status refuse_use_of_order(nk_ctx *ctx, const nk_plan *node, const nk_plan *reader)
{
    likeness rows = {ctx, node->inputs[0], .reader = reader};
    bool rows_differ = true;
    if (node->kind == NK_PLAN_DISTINCT || node->kind == NK_PLAN_WINDOW) {
        rows.key_count = node->kind == NK_PLAN_WINDOW ? node->window.key_count : node->distinct.key_count;
        rows.keys = node->kind == NK_PLAN_WINDOW ? node->window.keys : node->distinct.keys;
        NK_TRY(may_differ(&rows, node, &rows_differ));
    }
    const char *use = use_of_order(node, rows_differ);
    return use ? NK_FAIL(ctx, NK_VALUE, "%s depends on the order of the rows", use) : NK_OK;
}

static nk_status check(checker *self, const nk_plan *node, const nk_plan *reader, bool *lacks_order)
{
    nk_node_entry *entry = nk_node_map_find(&self->lacks_order, node);
    *lacks_order = entry && entry->number;
    if (!entry) {
        for (int i = 0; i < node->input_count; i++) {
            bool lacks;
            NK_TRY(check(self, node->inputs[i], node, &lacks));
            *lacks_order |= lacks && (i == 0 || node->kind == NK_PLAN_CONCAT);
        }
        NK_TRY(nk_node_map_insert(self->ctx, &self->arena, &self->lacks_order, node, &entry));
        entry->number = *lacks_order;
    }
    if (*lacks_order)
        NK_TRY(refuse_use_of_order(self->ctx, node, reader));
    const nk_source *source = node->kind == NK_PLAN_SCAN ? nk_source_of(self->how, node) : NULL;
    if (source)
        *lacks_order = source->is_unordered;
    if (node->kind == NK_PLAN_SORT || (node->kind == NK_PLAN_AGGREGATE && node->aggregate.key_count == 0))
        *lacks_order = false;
    return NK_OK;
}

nk_status nk_check_orders(nk_ctx *ctx, const nk_staging *how, int count, nk_plan *const *plans)
{
    __attribute__((cleanup(checker_destroy))) checker self = {ctx, how};
    for (int i = 0; i < count; i++)
        NK_TRY(check(&self, plans[i], NULL, &(bool){false}));
    return NK_OK;
}
