/* The builders: each checks its arguments and works out its node's columns. A field's name is borrowed from
 * the input or the dataset that it comes from, which the node keeps alive. */
#include <string.h>

#include "expr/accumulator.h"
#include "expr/lists.h"
#include "expr/user_function.h"
#include "expr/window.h"
#include "plan/node.h"

static const nk_field position_field = {.name = "position", .type = {.id = NK_INT64}};

static nk_status fail_types(nk_ctx *ctx, const char *what, const nk_field *field, nk_type other)
{
    char first[NK_TYPE_NAME_SIZE];
    char second[NK_TYPE_NAME_SIZE];
    return NK_FAIL(ctx, NK_TYPE, "%s: column \"%s\" is %s, not %s", what, field->name,
                   nk_type_name(field->type, first), nk_type_name(other, second));
}

static nk_status check_expr(nk_ctx *ctx, const nk_expr *expr, const nk_field *fields, int width)
{
    if (expr->kind == NK_EXPR_COLUMN) {
        if (expr->column < 0 || expr->column >= width)
            return NK_FAIL(ctx, NK_INVALID, "an expression reads column %d of an input with %d columns",
                           expr->column, width);
        if (!nk_type_equal(expr->type, fields[expr->column].type))
            return fail_types(ctx, "an expression does not fit its input", &fields[expr->column], expr->type);
    }
    if (nk_expr_is_window(expr))
        return NK_FAIL(ctx, NK_INVALID, "%s can only be called by a window", expr->function->name);
    for (int i = 0; i < expr->argument_count; i++)
        NK_TRY(check_expr(ctx, expr->arguments[i], fields, width));
    return NK_OK;
}

static nk_status check_predicate(nk_ctx *ctx, const nk_expr *predicate, const nk_field *fields, int width)
{
    char name[NK_TYPE_NAME_SIZE];
    if (predicate->type.id != NK_BOOL)
        return NK_FAIL(ctx, NK_TYPE, "a filter needs a bool, not %s", nk_type_name(predicate->type, name));
    return check_expr(ctx, predicate, fields, width);
}

static nk_status scanned_field(nk_ctx *ctx, const nk_dataset *dataset, int column, nk_field *out)
{
    if (column == NK_ROW_POSITION) {
        *out = position_field;
        return NK_OK;
    }
    if (column < 0 || column >= nk_dataset_column_count(dataset))
        return NK_FAIL(ctx, NK_INVALID, "%s has no column %d", nk_dataset_name(dataset), column);
    *out = nk_dataset_fields(dataset)[column];
    const char *reason = nk_dataset_unsupported(dataset, column);
    if (reason)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "%s: column \"%s\": %s", nk_dataset_name(dataset), out->name,
                       reason);
    return NK_OK;
}

nk_status nk_plan_scan(nk_ctx *ctx, const nk_scan *scan, nk_plan **out)
{
    if (scan->output_count < 0 || scan->output_count > scan->column_count)
        return NK_FAIL(ctx, NK_INVALID, "a scan of %d columns cannot deliver %d", scan->column_count,
                       scan->output_count);
    NK_AUTO(nk_plan) *node = NULL;
    NK_TRY(nk_node_new(ctx, NK_PLAN_SCAN, 0, NULL, &node));
    node->scan = *scan;
    nk_dataset_ref(scan->dataset);
    nk_expr_ref(scan->predicate);
    NK_ASSIGN_MEMORY(node->scan.columns, nk_arena_copy(ctx, &node->memory, scan->columns,
                                                       scan->column_count * (int64_t)sizeof(int)));
    /* The fields of the columns that only feed the predicate follow those of the node. */
    nk_field *fields;
    NK_TRY(nk_node_new_fields(ctx, node, scan->column_count, &fields));
    node->column_count = scan->output_count;
    for (int c = 0; c < scan->column_count; c++)
        NK_TRY(scanned_field(ctx, scan->dataset, scan->columns[c], &fields[c]));
    if (scan->predicate)
        NK_TRY(check_predicate(ctx, scan->predicate, fields, scan->column_count));
    return nk_node_finish(&node, out);
}

nk_status nk_plan_filter(nk_ctx *ctx, nk_plan *input, nk_expr *predicate, nk_plan **out)
{
    NK_TRY(check_predicate(ctx, predicate, input->fields, input->column_count));
    NK_AUTO(nk_plan) *node = NULL;
    NK_TRY(nk_node_new(ctx, NK_PLAN_FILTER, 1, &input, &node));
    node->filter.predicate = nk_expr_ref(predicate);
    return nk_node_finish(&node, out);
}

/* A computed column that was given no name goes by that of the first column it reads. */
static const char *implied_name(const nk_expr *expr, const nk_field *fields)
{
    if (expr->kind == NK_EXPR_COLUMN)
        return fields[expr->column].name;
    for (int i = 0; i < expr->argument_count; i++) {
        const char *name = implied_name(expr->arguments[i], fields);
        if (name)
            return name;
    }
    return NULL;
}

static nk_status name_column(nk_ctx *ctx, nk_plan *node, int column, const char *given, const char **out)
{
    const char *implied = implied_name(node->project.exprs[column], node->inputs[0]->fields);
    if (!given || (implied && strcmp(given, implied) == 0))
        *out = implied ? implied : "constant";
    else
        NK_ASSIGN_MEMORY(*out, nk_arena_copy(ctx, &node->memory, given, (int64_t)strlen(given) + 1));
    return NK_OK;
}

nk_status nk_plan_project(nk_ctx *ctx, nk_plan *input, int count, nk_expr *const *exprs,
                          const char *const *names, nk_plan **out)
{
    NK_AUTO(nk_plan) *node = NULL;
    NK_TRY(nk_node_new(ctx, NK_PLAN_PROJECT, 1, &input, &node));
    nk_field *fields;
    NK_TRY(nk_node_new_fields(ctx, node, count, &fields));
    NK_ARENA_ZEROED(ctx, &node->memory, node->project.exprs, count);
    for (int c = 0; c < count; c++) {
        NK_TRY(check_expr(ctx, exprs[c], input->fields, input->column_count));
        node->project.exprs[c] = nk_expr_ref(exprs[c]);
        fields[c].type = exprs[c]->type;
        fields[c].nullable = nk_expr_nullable(exprs[c], input->fields);
        NK_TRY(name_column(ctx, node, c, names ? names[c] : NULL, &fields[c].name));
    }
    return nk_node_finish(&node, out);
}

int nk_join_width(nk_join_kind kind, int left_columns, int right_columns)
{
    if (kind == NK_JOIN_SEMI || kind == NK_JOIN_ANTI)
        return left_columns;
    return left_columns + (kind == NK_JOIN_MARK ? 1 : right_columns);
}

static nk_field joined_field(const nk_plan *node, int column)
{
    const nk_plan *left = node->inputs[0];
    const nk_join_kind kind = node->join.kind;
    if (column >= left->column_count && kind == NK_JOIN_MARK)
        return (nk_field){.name = "mark", .type = nk_type_of(NK_BOOL)};
    const bool is_left = column < left->column_count;
    nk_field field = is_left ? left->fields[column] : node->inputs[1]->fields[column - left->column_count];
    field.nullable |= kind == NK_JOIN_FULL || (kind == NK_JOIN_LEFT && !is_left);
    return field;
}

/* A left join of the swapped inputs, whose outputs put the columns back in their places. */
static nk_status right_join(nk_ctx *ctx, nk_plan *left, nk_plan *right, const nk_join *join, nk_plan **out)
{
    const int width = left->column_count + right->column_count;
    const int count = join->outputs ? join->output_count : width;
    NK_AUTO_FREE int *outputs = NULL;
    NK_NEW(ctx, outputs, NK_MAX(count, 0));
    for (int c = 0; c < count; c++) {
        const int column = join->outputs ? join->outputs[c] : c;
        if (column < 0 || column >= width)
            outputs[c] = column; /* to be refused */
        else
            outputs[c] = (column + right->column_count) % width;
    }
    const nk_join swapped = {.kind = NK_JOIN_LEFT,
                             .key_count = join->key_count,
                             .left_keys = join->right_keys,
                             .right_keys = join->left_keys,
                             .nulls_equal = join->nulls_equal,
                             .outputs = outputs,
                             .output_count = count};
    return nk_plan_join(ctx, right, left, &swapped, out);
}

static nk_status check_keys(nk_ctx *ctx, const nk_plan *input, int count, const int *keys)
{
    for (int k = 0; k < count; k++) {
        char name[NK_TYPE_NAME_SIZE];
        const nk_type type = input->fields[keys[k]].type;
        if (type.id == NK_CARRIED)
            return NK_FAIL(ctx, NK_TYPE, "a column of %s cannot be a key", nk_type_name(type, name));
    }
    return NK_OK;
}

static nk_status copy_join_keys(nk_ctx *ctx, nk_plan *node, const nk_join *join)
{
    const nk_plan *left = node->inputs[0];
    const nk_plan *right = node->inputs[1];
    NK_TRY(nk_node_copy_columns(ctx, node, "left key", join->key_count, join->left_keys, left->column_count,
                                &node->join.left_keys));
    NK_TRY(nk_node_copy_columns(ctx, node, "right key", join->key_count, join->right_keys,
                                right->column_count, &node->join.right_keys));
    NK_TRY(check_keys(ctx, left, join->key_count, join->left_keys));
    for (int k = 0; k < join->key_count; k++) {
        const nk_type type = left->fields[join->left_keys[k]].type;
        if (!nk_type_equal(type, right->fields[join->right_keys[k]].type))
            return fail_types(ctx, "join keys differ", &right->fields[join->right_keys[k]], type);
    }
    return NK_OK;
}

nk_status nk_plan_join(nk_ctx *ctx, nk_plan *left, nk_plan *right, const nk_join *join, nk_plan **out)
{
    if ((unsigned)join->kind > NK_JOIN_MARK)
        return NK_FAIL(ctx, NK_INVALID, "there is no join of kind %d", (int)join->kind);
    if (join->kind == NK_JOIN_RIGHT)
        return right_join(ctx, left, right, join, out);

    NK_AUTO(nk_plan) *node = NULL;
    NK_TRY(nk_node_new(ctx, NK_PLAN_JOIN, 2, (nk_plan *[]){left, right}, &node));
    node->join = *join;
    NK_TRY(copy_join_keys(ctx, node, join));
    const int width = nk_join_width(join->kind, left->column_count, right->column_count);
    if (join->outputs)
        NK_TRY(nk_node_copy_columns(ctx, node, "join output", join->output_count, join->outputs, width,
                                    &node->join.outputs));
    else
        node->join.output_count = 0;
    nk_field *fields;
    NK_TRY(nk_node_new_fields(ctx, node, join->outputs ? join->output_count : width, &fields));
    for (int c = 0; c < node->column_count; c++)
        fields[c] = joined_field(node, join->outputs ? join->outputs[c] : c);
    return nk_node_finish(&node, out);
}

static nk_status aggregated_field(nk_ctx *ctx, const nk_plan *input, nk_aggregation *aggregation,
                                  bool grouped, nk_field *out)
{
    if (!aggregation->function)
        return NK_FAIL(ctx, NK_INVALID, "an aggregation has no function");
    const char *name = nk_aggregate_name(aggregation->function);
    const nk_field *argument = NULL;
    if (!nk_aggregate_takes_column(aggregation->function))
        aggregation->column = -1;
    else if (aggregation->column >= 0 && aggregation->column < input->column_count)
        argument = &input->fields[aggregation->column];
    else
        return NK_FAIL(ctx, NK_INVALID, "%s reads column %d of an input with %d columns", name,
                       aggregation->column, input->column_count);
    NK_TRY(nk_aggregate_result(ctx, aggregation->function, argument, grouped, out));
    out->name = argument ? argument->name : name;
    return NK_OK;
}

nk_status nk_plan_aggregate(nk_ctx *ctx, nk_plan *input, int key_count, const int *keys,
                            int aggregation_count, const nk_aggregation *aggregations, nk_plan **out)
{
    if (aggregation_count < 0)
        return NK_FAIL(ctx, NK_INVALID, "there cannot be %d aggregations", aggregation_count);
    NK_AUTO(nk_plan) *node = NULL;
    NK_TRY(nk_node_new(ctx, NK_PLAN_AGGREGATE, 1, &input, &node));
    NK_TRY(nk_node_copy_columns(ctx, node, "group key", key_count, keys, input->column_count,
                                &node->aggregate.keys));
    NK_TRY(check_keys(ctx, input, key_count, keys));
    nk_aggregation *own;
    NK_ARENA_NEW(ctx, &node->memory, own, aggregation_count);
    node->aggregate.key_count = key_count;
    node->aggregate.aggregations = own;

    nk_field *fields;
    NK_TRY(nk_node_new_fields(ctx, node, key_count + aggregation_count, &fields));
    for (int k = 0; k < key_count; k++)
        fields[k] = input->fields[keys[k]];
    for (int a = 0; a < aggregation_count; a++) {
        own[a] = aggregations[a];
        NK_TRY(aggregated_field(ctx, input, &own[a], key_count > 0, &fields[key_count + a]));
        nk_user_function_ref(own[a].function->owner);
        node->aggregate.aggregation_count++;
    }
    return nk_node_finish(&node, out);
}

nk_status nk_plan_distinct(nk_ctx *ctx, nk_plan *input, int key_count, const int *keys, nk_keep keep,
                           nk_plan **out)
{
    if ((unsigned)keep > NK_KEEP_UNIQUE)
        return NK_FAIL(ctx, NK_INVALID, "there is no way %d to keep duplicates", (int)keep);
    NK_AUTO(nk_plan) *node = NULL;
    NK_TRY(nk_node_new(ctx, NK_PLAN_DISTINCT, 1, &input, &node));
    NK_TRY(nk_node_copy_columns(ctx, node, "distinct key", key_count, keys, input->column_count,
                                &node->distinct.keys));
    NK_TRY(check_keys(ctx, input, key_count, keys));
    node->distinct.key_count = key_count;
    node->distinct.keep = keep;
    return nk_node_finish(&node, out);
}

static nk_status copy_sort_keys(nk_ctx *ctx, nk_plan *node, int count, const nk_sort_key *keys,
                                const nk_sort_key **out)
{
    const nk_plan *input = node->inputs[0];
    if (count < 0)
        return NK_FAIL(ctx, NK_INVALID, "there cannot be %d sort keys", count);
    for (int k = 0; k < count; k++) {
        if (keys[k].column < 0 || keys[k].column >= input->column_count)
            return NK_FAIL(ctx, NK_INVALID, "sort key %d is not one of the %d columns", keys[k].column,
                           input->column_count);
        NK_TRY(check_keys(ctx, input, 1, &keys[k].column));
    }
    NK_ASSIGN_MEMORY(*out, nk_arena_copy(ctx, &node->memory, keys, count * (int64_t)sizeof *keys));
    return NK_OK;
}

nk_status nk_plan_sort(nk_ctx *ctx, nk_plan *input, int key_count, const nk_sort_key *keys, int64_t limit,
                       nk_plan **out)
{
    NK_AUTO(nk_plan) *node = NULL;
    NK_TRY(nk_node_new(ctx, NK_PLAN_SORT, 1, &input, &node));
    NK_TRY(copy_sort_keys(ctx, node, key_count, keys, &node->sort.keys));
    node->sort.key_count = key_count;
    node->sort.limit = NK_MAX(limit, -1);
    return nk_node_finish(&node, out);
}

nk_status nk_plan_limit(nk_ctx *ctx, nk_plan *input, int64_t offset, int64_t count, nk_plan **out)
{
    if (offset < 0 || count < 0)
        return NK_FAIL(ctx, NK_INVALID, "a limit's offset and count cannot be negative");
    NK_AUTO(nk_plan) *node = NULL;
    NK_TRY(nk_node_new(ctx, NK_PLAN_LIMIT, 1, &input, &node));
    node->limit.offset = offset;
    node->limit.count = NK_MIN(count, INT64_MAX - offset); /* so that their sum is safe */
    return nk_node_finish(&node, out);
}

nk_status nk_plan_concat(nk_ctx *ctx, int count, nk_plan *const *inputs, nk_plan **out)
{
    if (count < 1)
        return NK_FAIL(ctx, NK_INVALID, "a concat needs an input");
    NK_AUTO(nk_plan) *node = NULL;
    NK_TRY(nk_node_new(ctx, NK_PLAN_CONCAT, count, inputs, &node));
    nk_field *fields;
    NK_TRY(nk_node_new_fields(ctx, node, inputs[0]->column_count, &fields));
    for (int c = 0; c < node->column_count; c++)
        fields[c] = inputs[0]->fields[c];
    for (int i = 1; i < count; i++) {
        if (inputs[i]->column_count != node->column_count)
            return NK_FAIL(ctx, NK_INVALID, "input %d of a concat has %d columns, not %d", i,
                           inputs[i]->column_count, node->column_count);
        for (int c = 0; c < node->column_count; c++) {
            if (!nk_type_equal(inputs[i]->fields[c].type, fields[c].type))
                return fail_types(ctx, "the inputs of a concat differ", &inputs[i]->fields[c],
                                  fields[c].type);
            fields[c].nullable |= inputs[i]->fields[c].nullable;
        }
    }
    return nk_node_finish(&node, out);
}

nk_status nk_plan_row_number(nk_ctx *ctx, nk_plan *input, bool dense, nk_plan **out)
{
    NK_AUTO(nk_plan) *node = NULL;
    NK_TRY(nk_node_new(ctx, NK_PLAN_ROW_NUMBER, 1, &input, &node));
    node->row_number.dense = dense;
    nk_field *fields;
    NK_TRY(nk_node_new_fields(ctx, node, input->column_count + 1, &fields));
    for (int c = 0; c < input->column_count; c++)
        fields[c] = input->fields[c];
    fields[input->column_count] = position_field;
    return nk_node_finish(&node, out);
}

static nk_status check_window_call(nk_ctx *ctx, const nk_expr *call, const nk_plan *input)
{
    if (!nk_expr_is_window(call))
        return NK_FAIL(ctx, NK_INVALID, "a window can only call window functions");
    for (int i = 0; i < call->function->operands; i++) {
        if (call->arguments[i]->kind != NK_EXPR_COLUMN)
            return NK_FAIL(ctx, NK_INVALID, "operand %d of %s must be a column", i + 1, call->function->name);
        NK_TRY(check_expr(ctx, call->arguments[i], input->fields, input->column_count));
    }
    return NK_OK;
}

nk_status nk_plan_window(nk_ctx *ctx, nk_plan *input, const nk_window *window, nk_plan **out)
{
    if (window->call_count < 0)
        return NK_FAIL(ctx, NK_INVALID, "a window cannot have %d calls", window->call_count);
    NK_AUTO(nk_plan) *node = NULL;
    NK_TRY(nk_node_new(ctx, NK_PLAN_WINDOW, 1, &input, &node));
    nk_window *own = &node->window;
    own->key_count = window->key_count;
    own->order_count = window->order_count;
    NK_TRY(nk_node_copy_columns(ctx, node, "partition key", own->key_count, window->keys, input->column_count,
                                &own->keys));
    NK_TRY(check_keys(ctx, input, own->key_count, own->keys));
    NK_TRY(copy_sort_keys(ctx, node, own->order_count, window->order, &own->order));
    nk_field *fields;
    NK_TRY(nk_node_new_fields(ctx, node, input->column_count + window->call_count, &fields));
    NK_ARENA_NEW(ctx, &node->memory, own->calls, window->call_count);
    for (int c = 0; c < input->column_count; c++)
        fields[c] = input->fields[c];
    for (int i = 0; i < window->call_count; i++) {
        const nk_expr *call = window->calls[i];
        NK_TRY(check_window_call(ctx, call, input));
        own->calls[own->call_count++] = nk_expr_ref(call);
        fields[input->column_count + i] =
            (nk_field){call->function->name, call->type, nk_expr_nullable(call, input->fields)};
    }
    return nk_node_finish(&node, out);
}

nk_status nk_plan_explode(nk_ctx *ctx, nk_plan *input, int count, nk_expr *const *lists, nk_plan **out)
{
    if (count < 1)
        return NK_FAIL(ctx, NK_INVALID, "there must be a list to explode");
    NK_AUTO(nk_plan) *node = NULL;
    NK_TRY(nk_node_new(ctx, NK_PLAN_EXPLODE, 1, &input, &node));
    nk_field *fields;
    NK_TRY(nk_node_new_fields(ctx, node, input->column_count + count, &fields));
    NK_ARENA_NEW(ctx, &node->memory, node->explode.lists, count);
    for (int c = 0; c < input->column_count; c++)
        fields[c] = input->fields[c];
    for (int i = 0; i < count; i++) {
        nk_field *item = &fields[input->column_count + i];
        *item = (nk_field){.name = "item", .nullable = true};
        NK_TRY(check_expr(ctx, lists[i], input->fields, input->column_count));
        NK_TRY(nk_list_item_type(ctx, lists[i]->type, &item->type));
        node->explode.lists[node->explode.list_count++] = nk_expr_ref(lists[i]);
    }
    return nk_node_finish(&node, out);
}
