/* Plans as text: a line per node, with its inputs indented below it. */
#include <inttypes.h>

#include "plan/node_map.h"

typedef struct {
    nk_ctx *ctx;
    nk_arena *arena;
    nk_text *text;
    nk_plan_annotate annotate;
    void *state;
    nk_node_map uses; /* a node's parents; once a shared node has been shown, minus its label */
    int labels;
} explainer;

static void list_columns(nk_text *text, const nk_field *fields, int count, const int *columns)
{
    nk_text_append(text, "[");
    for (int i = 0; i < count; i++)
        nk_text_append(text, "%s%s", i ? ", " : "", fields[columns ? columns[i] : i].name);
    nk_text_append(text, "]");
}

static void describe_scan(const nk_plan *node, nk_text *text)
{
    nk_text_append(text, "scan %s ", nk_dataset_name(node->scan.dataset));
    list_columns(text, node->fields, node->column_count, NULL);
    if (node->scan.predicate) {
        nk_text_append(text, " where ");
        nk_expr_format(node->scan.predicate, node->fields, text);
    }
}

static void describe_filter(const nk_plan *node, nk_text *text)
{
    nk_text_append(text, "filter ");
    nk_expr_format(node->filter.predicate, node->fields, text);
}

static void describe_project(const nk_plan *node, nk_text *text)
{
    nk_text_append(text, "project [");
    for (int c = 0; c < node->column_count; c++) {
        const nk_expr *expr = node->project.exprs[c];
        nk_text_append(text, "%s", c ? ", " : "");
        /* A name that the node did not copy is that of a column which the expression reads. */
        if (expr->kind != NK_EXPR_COLUMN ||
            node->fields[c].name != node->inputs[0]->fields[expr->column].name)
            nk_text_append(text, "%s = ", node->fields[c].name);
        nk_expr_format(expr, node->inputs[0]->fields, text);
    }
    nk_text_append(text, "]");
}

static void describe_join(const nk_plan *node, nk_text *text)
{
    static const char *const kinds[] = {"inner", "left", "right", "full", "semi", "anti", "mark"};
    const nk_join *join = &node->join;
    nk_text_append(text, "%s join",
                   join->kind == NK_JOIN_INNER && join->key_count == 0 ? "cross" : kinds[join->kind]);
    for (int k = 0; k < join->key_count; k++)
        nk_text_append(text, "%s%s = %s", k ? " and " : " on ",
                       node->inputs[0]->fields[join->left_keys[k]].name,
                       node->inputs[1]->fields[join->right_keys[k]].name);
    if (join->nulls_equal && join->key_count)
        nk_text_append(text, ", nulls match");
    if (join->build_left)
        nk_text_append(text, ", build left");
    if (join->outputs) {
        nk_text_append(text, " ");
        list_columns(text, node->fields, node->column_count, NULL);
    }
}

static void describe_aggregate(const nk_plan *node, nk_text *text)
{
    const nk_field *fields = node->inputs[0]->fields;
    nk_text_append(text, "%saggregate [", node->kind == NK_PLAN_SAVE_GROUPS ? "partial " : "");
    for (int a = 0; a < node->aggregate.aggregation_count; a++) {
        const nk_aggregation aggregation = node->aggregate.aggregations[a];
        nk_text_append(text, "%s%s(%s", a ? ", " : "", nk_aggregate_name(aggregation.function),
                       aggregation.column >= 0 ? fields[aggregation.column].name : "");
        if (aggregation.option != 0)
            nk_text_append(text, ", %g", aggregation.option);
        nk_text_append(text, ")");
    }
    nk_text_append(text, "]");
    if (node->aggregate.key_count) {
        nk_text_append(text, " by ");
        list_columns(text, fields, node->aggregate.key_count, node->aggregate.keys);
    }
}

static void describe_distinct(const nk_plan *node, nk_text *text)
{
    static const char *const keeps[] = {"first", "last", "unique"};
    nk_text_append(text, "distinct ");
    list_columns(text, node->fields, node->distinct.key_count, node->distinct.keys);
    nk_text_append(text, " keep %s", keeps[node->distinct.keep]);
}

static void list_sort_keys(nk_text *text, const nk_field *fields, int count, const nk_sort_key *keys)
{
    nk_text_append(text, "[");
    for (int k = 0; k < count; k++)
        nk_text_append(text, "%s%s%s%s", k ? ", " : "", fields[keys[k].column].name,
                       keys[k].descending ? " descending" : "", keys[k].nulls_first ? " nulls first" : "");
    nk_text_append(text, "]");
}

static void describe_sort(const nk_plan *node, nk_text *text)
{
    nk_text_append(text, "sort ");
    list_sort_keys(text, node->fields, node->sort.key_count, node->sort.keys);
    if (node->sort.limit >= 0)
        nk_text_append(text, " top %" PRId64, node->sort.limit);
    if (node->sort.group_key_count > 0) {
        nk_text_append(text, " top %" PRId64 " by ", node->sort.group_limit);
        list_columns(text, node->fields, node->sort.group_key_count, node->sort.group_keys);
    }
}

static void describe_limit(const nk_plan *node, nk_text *text)
{
    nk_text_append(text, "limit %" PRId64, node->limit.count);
    if (node->limit.offset)
        nk_text_append(text, " offset %" PRId64, node->limit.offset);
}

static void describe_concat(const nk_plan *node, nk_text *text)
{
    nk_text_append(text, "concat");
}

static void describe_row_number(const nk_plan *node, nk_text *text)
{
    nk_text_append(text, "row number%s", node->row_number.dense ? "" : " with gaps");
}

static void describe_window(const nk_plan *node, nk_text *text)
{
    const nk_window *window = &node->window;
    nk_text_append(text, "window [");
    for (int i = 0; i < window->call_count; i++) {
        nk_text_append(text, "%s", i ? ", " : "");
        nk_expr_format(window->calls[i], node->fields, text);
    }
    nk_text_append(text, "]");
    if (window->key_count) {
        nk_text_append(text, " by ");
        list_columns(text, node->fields, window->key_count, window->keys);
    }
    if (window->order_count) {
        nk_text_append(text, " in order of ");
        list_sort_keys(text, node->fields, window->order_count, window->order);
    }
}

static void describe_explode(const nk_plan *node, nk_text *text)
{
    for (int i = 0; i < node->explode.list_count; i++) {
        nk_text_append(text, "%s", i ? ", " : "explode ");
        nk_expr_format(node->explode.lists[i], node->fields, text);
    }
}

static void describe_keyed_exchange(const nk_plan *node, nk_text *text)
{
    const nk_exchange *exchange = &node->exchange;
    if (exchange->key_count == 0) {
        nk_text_append(text, exchange->from_copies ? "keep on the first rank" : "gather on the first rank");
        return;
    }
    nk_text_append(text, "%s by %s of ", exchange->from_copies ? "keep a share" : "shuffle",
                   exchange->border_count ? "stored ranges" : "hash");
    list_columns(text, node->fields, exchange->key_count, exchange->keys);
    if (exchange->staying.count)
        nk_text_append(text, ", hot keys staying: %d", exchange->staying.count);
    if (exchange->copied.count)
        nk_text_append(text, ", hot keys copied: %d", exchange->copied.count);
}

static void describe_exchange(const nk_plan *node, nk_text *text)
{
    const nk_exchange *exchange = &node->exchange;
    if (exchange->route == NK_ROUTE_KEYS) {
        describe_keyed_exchange(node, text);
    } else if (exchange->route == NK_ROUTE_RANGES) {
        nk_text_append(text, "shuffle by sampled ranges of ");
        list_sort_keys(text, node->fields, exchange->order_count, exchange->order);
    } else {
        nk_text_append(text, exchange->route == NK_ROUTE_HALO ? "add halo rows" : "broadcast");
    }
}

static void describe_merge(const nk_plan *node, nk_text *text)
{
    nk_text_append(text, "merge partial aggregates");
}

static void (*const describers[NK_PLAN_KIND_COUNT])(const nk_plan *, nk_text *) = {
    [NK_PLAN_SCAN] = describe_scan,           [NK_PLAN_FILTER] = describe_filter,
    [NK_PLAN_PROJECT] = describe_project,     [NK_PLAN_JOIN] = describe_join,
    [NK_PLAN_AGGREGATE] = describe_aggregate, [NK_PLAN_DISTINCT] = describe_distinct,
    [NK_PLAN_SORT] = describe_sort,           [NK_PLAN_LIMIT] = describe_limit,
    [NK_PLAN_CONCAT] = describe_concat,       [NK_PLAN_ROW_NUMBER] = describe_row_number,
    [NK_PLAN_WINDOW] = describe_window,       [NK_PLAN_EXPLODE] = describe_explode,
    [NK_PLAN_EXCHANGE] = describe_exchange,   [NK_PLAN_SAVE_GROUPS] = describe_aggregate,
    [NK_PLAN_MERGE_GROUPS] = describe_merge,
};

static nk_status count_uses(explainer *self, const nk_plan *node)
{
    nk_node_entry *entry;
    NK_TRY(nk_node_map_insert(self->ctx, self->arena, &self->uses, node, &entry));
    if (entry->number++ == 0)
        for (int i = 0; i < node->input_count; i++)
            NK_TRY(count_uses(self, node->inputs[i]));
    return NK_OK;
}

static void show(explainer *self, const nk_plan *node, int indent)
{
    nk_text *text = self->text;
    nk_node_entry *entry = nk_node_map_find(&self->uses, node);
    nk_text_append(text, "%*s", 2 * indent, "");
    if (entry->number < 0) {
        nk_text_append(text, "shared #%" PRId64 "\n", -entry->number);
        return;
    }
    if (entry->number > 1) {
        entry->number = -++self->labels;
        nk_text_append(text, "#%d: ", self->labels);
    }
    describers[node->kind](node, text);
    if (node->spans_ranks)
        nk_text_append(text, " across ranks");
    if (node->estimated_rows >= 0)
        nk_text_append(text, "  (about %.0f rows%s%s)", node->estimated_rows,
                       node->any_order ? ", any order" : "", node->is_split ? ", split" : "");
    if (self->annotate)
        self->annotate(self->state, node, text);
    nk_text_append(text, "\n");
    for (int i = 0; i < node->input_count; i++)
        show(self, node->inputs[i], indent + 1);
}

nk_status nk_plan_explain(nk_ctx *ctx, const nk_plan *plan, nk_plan_annotate annotate, void *state,
                          nk_text *text)
{
    NK_AUTO_ARENA arena = {0};
    explainer self = {.ctx = ctx, .arena = &arena, .text = text, .annotate = annotate, .state = state};
    NK_TRY(count_uses(&self, plan));
    show(&self, plan, 0);
    return NK_OK;
}
