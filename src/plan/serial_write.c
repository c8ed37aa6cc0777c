/* Writing plans. serial_read.c has a function for each one here. The first failure is remembered, and makes
 * the rest do nothing. */
#include "column/carried.h"
#include "expr/functions/loops.h"
#include "plan/node_map.h"
#include "plan/saved_layout.h"
#include "plan/serial.h"

enum {
    MOST_VARINT_BYTES = 10
};

typedef struct {
    nk_ctx *ctx;
    nk_status status;
    nk_serial *out;
    int64_t byte_capacity;
    int64_t input_capacity;
    int64_t tag_capacity;
    nk_arena arena;
    nk_node_map stops;   /* to their inputs' numbers */
    nk_node_map numbers; /* of the nodes, in the order in which they are written */
    const nk_plan **nodes;
    int64_t node_capacity;
} writer;

static void writer_destroy(writer *self)
{
    nk_free(self->nodes);
    nk_arena_destroy(&self->arena);
}

static nk_status append(writer *self, const void *bytes, int64_t length)
{
    nk_serial *out = self->out;
    NK_RESERVE(self->ctx, out->bytes, self->byte_capacity, out->length + length);
    memcpy(out->bytes + out->length, bytes, (size_t)length);
    out->length += length;
    return NK_OK;
}

static void put_raw(writer *self, const void *bytes, int64_t length)
{
    if (self->status == NK_OK && length)
        self->status = append(self, bytes, length);
}

static void put(writer *self, int64_t number)
{
    uint8_t bytes[MOST_VARINT_BYTES];
    int length = 0;
    uint64_t bits = (uint64_t)number << 1 ^ -(uint64_t)(number < 0);
    for (; bits >= 0x80; bits >>= 7)
        bytes[length++] = (uint8_t)(bits | 0x80);
    bytes[length++] = (uint8_t)bits;
    put_raw(self, bytes, length);
}

static void put_bytes(writer *self, const void *bytes, int64_t length)
{
    put(self, length);
    put_raw(self, bytes, length);
}

static void put_text(writer *self, const char *text)
{
    put_bytes(self, text, text ? (int64_t)strlen(text) : 0);
}

static void refuse(writer *self, const char *what, const char *name)
{
    if (self->status == NK_OK)
        self->status = NK_FAIL(self->ctx, NK_UNSUPPORTED, "%s %s cannot leave this process", what, name);
}

static void put_schema(writer *self, const struct ArrowSchema *schema)
{
    put_text(self, schema->format);
    put_text(self, schema->name);
    put_bytes(self, schema->metadata, schema->metadata ? nk_arrow_metadata_size(schema->metadata) : 0);
    put(self, schema->flags);
    put(self, schema->n_children);
    for (int64_t i = 0; i < schema->n_children; i++)
        put_schema(self, schema->children[i]);
    put(self, schema->dictionary != NULL);
    if (schema->dictionary)
        put_schema(self, schema->dictionary);
}

static void put_type(writer *self, nk_type type)
{
    put(self, type.id);
    if (type.id == NK_TIMESTAMP || type.id == NK_DURATION)
        put(self, type.unit);
    if (type.id == NK_TIMESTAMP)
        put_text(self, nk_type_zone(type));
    if (type.id == NK_DECIMAL) {
        put(self, type.precision);
        put(self, type.scale);
    }
    if (type.id == NK_CARRIED)
        put_schema(self, nk_type_carried_schema(type));
}

static void put_literal(writer *self, const nk_scalar *value)
{
    put(self, value->valid);
    if (!value->valid)
        return;
    if (value->type.id == NK_CARRIED)
        refuse(self, "a literal", "of a nested type");
    else if (nk_type_is_bytes(value->type))
        put_bytes(self, nk_string_data(&value->value.string), value->value.string.length);
    else
        put_raw(self, &value->value, nk_type_width(value->type));
}

static nk_status note_tag(writer *self, int32_t tag)
{
    nk_serial *out = self->out;
    NK_RESERVE(self->ctx, out->tags, self->tag_capacity, out->tag_count + 1);
    out->tags[out->tag_count++] = tag;
    return NK_OK;
}

static void put_expr(writer *self, const nk_expr *expr)
{
    const nk_expr *body = expr ? nk_expr_quoted(expr) : NULL;
    put(self, !expr ? NK_SERIAL_NO_EXPR : body ? NK_SERIAL_QUOTATION : (int)expr->kind);
    if (body)
        put_expr(self, body);
    if (!expr || body)
        return;
    put_type(self, expr->type);
    if (expr->kind == NK_EXPR_COLUMN) {
        put(self, expr->column);
    } else if (expr->kind == NK_EXPR_LITERAL) {
        put_literal(self, &expr->literal);
    } else {
        if (nk_function_find(expr->function->name) != expr->function)
            refuse(self, "the registered function", expr->function->name);
        if (expr->tag && self->status == NK_OK)
            self->status = note_tag(self, expr->tag);
        put_text(self, expr->function->name);
        put(self, expr->tag);
        put(self, expr->argument_count);
        for (int i = 0; i < expr->argument_count; i++)
            put_expr(self, expr->arguments[i]);
    }
}

static void put_exprs(writer *self, int count, nk_expr *const *exprs)
{
    put(self, count);
    for (int i = 0; i < count; i++)
        put_expr(self, exprs[i]);
}

static void put_columns(writer *self, int count, const int *columns)
{
    put(self, count);
    for (int i = 0; i < count; i++)
        put(self, columns[i]);
}

static void put_order(writer *self, int count, const nk_sort_key *keys)
{
    put(self, count);
    for (int i = 0; i < count; i++) {
        put(self, keys[i].column);
        put(self, keys[i].descending);
        put(self, keys[i].nulls_first);
    }
}

static nk_status add_input(writer *self, nk_dataset *dataset)
{
    nk_serial *out = self->out;
    NK_RESERVE(self->ctx, out->inputs, self->input_capacity, out->input_count + 1);
    nk_serial_input *input = &out->inputs[out->input_count++];
    *input = (nk_serial_input){dataset};
    if (dataset)
        NK_NEW_ZEROED(self->ctx, input->used, nk_dataset_column_count(dataset));
    return NK_OK;
}

static void put_scan(writer *self, const nk_plan *node)
{
    const nk_scan *scan = &node->scan;
    int64_t number = 0;
    while (number < self->out->input_count && self->out->inputs[number].dataset != scan->dataset)
        number++;
    if (number == self->out->input_count && self->status == NK_OK)
        self->status = add_input(self, scan->dataset);
    if (self->status != NK_OK)
        return;
    nk_serial_input *input = &self->out->inputs[number];
    input->is_split |= node->is_split;
    put(self, number);
    put(self, node->is_split);
    put_columns(self, scan->column_count, scan->columns);
    for (int c = 0; c < scan->column_count; c++) {
        put_type(self, node->fields[c].type);
        if (scan->columns[c] != NK_ROW_POSITION)
            input->used[scan->columns[c]] = true;
    }
    put(self, scan->output_count);
    put_expr(self, scan->predicate);
}

static void put_stop(writer *self, const nk_plan *node, int64_t input)
{
    put(self, input);
    put(self, false);
    put(self, node->column_count);
    for (int c = 0; c < node->column_count; c++)
        put(self, c);
    for (int c = 0; c < node->column_count; c++)
        put_type(self, node->fields[c].type);
    put(self, node->column_count);
    put_expr(self, NULL);
}

static void put_join(writer *self, const nk_join *join)
{
    put(self, join->kind);
    put(self, join->nulls_equal);
    put(self, join->build_left);
    put_columns(self, join->key_count, join->left_keys);
    put_columns(self, join->key_count, join->right_keys);
    put(self, join->outputs != NULL);
    if (join->outputs)
        put_columns(self, join->output_count, join->outputs);
}

static void put_aggregate(writer *self, const nk_plan *node)
{
    const nk_saved_layout *saved = node->aggregate.saved;
    put_columns(self, node->aggregate.key_count, node->aggregate.keys);
    put(self, node->aggregate.aggregation_count);
    if (saved && saved->stays_saved)
        refuse(self, "the step", "that compacts partial groups");
    if (saved)
        put(self, saved->is_ordered);
    for (int i = 0; i < node->aggregate.aggregation_count; i++) {
        const nk_aggregation *own = &node->aggregate.aggregations[i];
        if (own->function->owner)
            refuse(self, "the registered aggregate", own->function->name);
        put_text(self, own->function->name);
        put(self, own->column);
        put_raw(self, &own->option, sizeof own->option);
        if (saved)
            put_type(self, saved->outputs[i].type);
    }
}

static void put_step(writer *self, const nk_plan *node)
{
    switch (node->kind) {
    case NK_PLAN_SCAN:
        put_scan(self, node);
        break;
    case NK_PLAN_FILTER:
        put_expr(self, node->filter.predicate);
        break;
    case NK_PLAN_PROJECT:
        put_exprs(self, node->column_count, node->project.exprs);
        break;
    case NK_PLAN_JOIN:
        put_join(self, &node->join);
        break;
    case NK_PLAN_AGGREGATE:
    case NK_PLAN_SAVE_GROUPS:
    case NK_PLAN_MERGE_GROUPS:
        put_aggregate(self, node);
        break;
    case NK_PLAN_DISTINCT:
        put_columns(self, node->distinct.key_count, node->distinct.keys);
        put(self, node->distinct.keep);
        break;
    case NK_PLAN_SORT:
        put_order(self, node->sort.key_count, node->sort.keys);
        put(self, node->sort.limit);
        put_columns(self, node->sort.group_key_count, node->sort.group_keys);
        put(self, node->sort.group_limit);
        break;
    case NK_PLAN_LIMIT:
        put(self, node->limit.offset);
        put(self, node->limit.count);
        break;
    case NK_PLAN_CONCAT:
        break;
    case NK_PLAN_ROW_NUMBER:
        put(self, node->row_number.dense);
        break;
    case NK_PLAN_WINDOW:
        put_columns(self, node->window.key_count, node->window.keys);
        put_order(self, node->window.order_count, node->window.order);
        put_exprs(self, node->window.call_count, node->window.calls);
        break;
    case NK_PLAN_EXPLODE:
        put_exprs(self, node->explode.list_count, node->explode.lists);
        break;
    default:
        refuse(self, "an exchange", "between ranks");
    }
}

static void put_node(writer *self, const nk_plan *node)
{
    const nk_node_entry *stop = nk_node_map_find(&self->stops, node);
    put(self, stop ? NK_PLAN_SCAN : node->kind);
    put(self, node->any_order);
    put(self, stop ? 0 : node->input_count);
    if (stop) {
        put_stop(self, node, stop->number);
        return;
    }
    for (int i = 0; i < node->input_count; i++)
        put(self, nk_node_map_find(&self->numbers, node->inputs[i])->number);
    put_step(self, node);
}

static nk_status list_nodes(writer *self, const nk_plan *node)
{
    if (nk_node_map_find(&self->numbers, node))
        return NK_OK;
    for (int i = 0; i < node->input_count && !nk_node_map_find(&self->stops, node); i++)
        NK_TRY(list_nodes(self, node->inputs[i]));
    const int64_t number = self->numbers.count;
    nk_node_entry *entry;
    NK_RESERVE(self->ctx, self->nodes, self->node_capacity, number + 1);
    NK_TRY(nk_node_map_insert(self->ctx, &self->arena, &self->numbers, node, &entry));
    entry->number = number;
    self->nodes[number] = node;
    return NK_OK;
}

nk_status nk_plan_serialize(nk_ctx *ctx, const nk_plan *plan, int stop_count, nk_plan *const *stops,
                            nk_serial *out)
{
    __attribute__((cleanup(writer_destroy))) writer self = {ctx, NK_OK, out};
    for (int i = 0; i < stop_count; i++) {
        nk_node_entry *entry;
        NK_TRY(nk_node_map_insert(ctx, &self.arena, &self.stops, stops[i], &entry));
        entry->number = i;
        NK_TRY(add_input(&self, NULL));
    }
    NK_TRY(list_nodes(&self, plan));
    put_raw(&self, NK_SERIAL_MAGIC, sizeof NK_SERIAL_MAGIC - 1);
    put(&self, NK_SERIAL_VERSION);
    put(&self, self.numbers.count);
    for (int64_t i = 0; i < self.numbers.count; i++)
        put_node(&self, self.nodes[i]);
    return self.status;
}

void nk_serial_destroy(nk_serial *serial)
{
    for (int64_t i = 0; i < serial->input_count; i++)
        nk_free(serial->inputs[i].used);
    nk_free(serial->inputs);
    nk_free(serial->bytes);
    nk_free(serial->tags);
}
