/* Reading plans. A number out of its range fails the cursor, which is looked at before anything is built;
 * the builders check the rest. No count can pass the bytes that are left, so neither can an allocation by
 * much.
 */
#include <inttypes.h>

#include "base/bytes.h"
#include "column/carried.h"
#include "expr/functions/loops.h"
#include "kernel/utf8.h"
#include "plan/rebuild.h"
#include "plan/saved_layout.h"
#include "plan/serial.h"
#include "scan/format.h"

enum {
    /* The body of a loop starts afresh. */
    MOST_NESTING = 4 * NK_MAX_EXPR_DEPTH,
    MOST_COLUMN = 1 << 24,
};

typedef struct {
    nk_ctx *ctx;
    nk_bytes bytes;
    int input_count;
    const nk_bound_input *inputs;
    nk_arena arena;
    nk_plan **nodes;
    int node_count;
    nk_expr **exprs; /* all that it has made */
    int64_t expr_count;
    int64_t expr_capacity;
} reader;

#define READER_NEW(self, pointer, count) NK_ARENA_ZEROED((self)->ctx, &(self)->arena, pointer, count)

static void reader_destroy(reader *self)
{
    while (self->node_count)
        nk_plan_unref(self->nodes[--self->node_count]);
    while (self->expr_count)
        nk_expr_unref(self->exprs[--self->expr_count]);
    nk_free(self->exprs);
    nk_arena_destroy(&self->arena);
}

static nk_status check(const reader *self, bool holds)
{
    return holds && !self->bytes.failed ? NK_OK
                                        : NK_FAIL(self->ctx, NK_CORRUPT, "the serialised plan is damaged");
}

static int64_t get(reader *self, int64_t least, int64_t most)
{
    const uint64_t bits = nk_bytes_varint(&self->bytes);
    const int64_t number = (int64_t)(bits >> 1 ^ -(bits & 1));
    if (number >= least && number <= most)
        return number;
    nk_bytes_fail(&self->bytes);
    return least;
}

static bool get_flag(reader *self)
{
    return get(self, 0, 1);
}

static int get_count(reader *self)
{
    return (int)get(self, 0, NK_MIN(nk_bytes_left(&self->bytes), INT32_MAX));
}

static int get_column(reader *self)
{
    return (int)get(self, -1, MOST_COLUMN);
}

static void get_raw(reader *self, void *out, int64_t length)
{
    const nk_bytes part = nk_bytes_take(&self->bytes, (uint64_t)length);
    memcpy(out, part.next, (size_t)nk_bytes_left(&part));
}

static nk_bytes get_bytes(reader *self)
{
    return nk_bytes_take(&self->bytes, (uint64_t)get_count(self));
}

static nk_status get_text(reader *self, const char **out)
{
    const nk_bytes part = get_bytes(self);
    char *text;
    READER_NEW(self, text, nk_bytes_left(&part) + 1);
    *out = memcpy(text, part.next, (size_t)nk_bytes_left(&part));
    return check(self, true);
}

static bool is_metadata(nk_bytes bytes)
{
    for (int64_t left = 2 * (int64_t)nk_bytes_number(&bytes, 4); left > 0 && !bytes.failed; left--)
        (void)nk_bytes_take(&bytes, nk_bytes_number(&bytes, 4));
    return !bytes.failed;
}

static nk_status get_schema(reader *self, int depth, struct ArrowSchema **out)
{
    struct ArrowSchema *schema;
    READER_NEW(self, schema, 1);
    *out = schema;
    NK_TRY(get_text(self, &schema->format));
    NK_TRY(get_text(self, &schema->name));
    const nk_bytes metadata = get_bytes(self);
    schema->metadata = nk_bytes_left(&metadata) ? (const char *)metadata.next : NULL;
    schema->flags = get(self, 0, INT32_MAX);
    schema->n_children = get_count(self);
    NK_TRY(check(self, depth < NK_MAX_TYPE_DEPTH && (!schema->metadata || is_metadata(metadata))));
    READER_NEW(self, schema->children, schema->n_children);
    for (int64_t i = 0; i < schema->n_children; i++)
        NK_TRY(get_schema(self, depth + 1, &schema->children[i]));
    return get_flag(self) ? get_schema(self, depth + 1, &schema->dictionary) : check(self, true);
}

static nk_status get_type(reader *self, nk_type *out)
{
    *out = nk_type_of((nk_type_id)get(self, 0, NK_TYPE_COUNT - 1));
    if (out->id == NK_TIMESTAMP || out->id == NK_DURATION)
        out->unit = (uint8_t)get(self, NK_SECOND, NK_NANOSECOND);
    if (out->id == NK_TIMESTAMP) {
        const char *zone;
        NK_TRY(get_text(self, &zone));
        return nk_type_timestamp(self->ctx, out->unit, zone, out);
    }
    if (out->id == NK_DECIMAL) {
        out->precision = (uint8_t)get(self, 1, NK_MAX_DECIMAL_PRECISION);
        out->scale = (int8_t)get(self, -NK_MAX_DECIMAL_PRECISION, NK_MAX_DECIMAL_PRECISION);
    }
    if (out->id == NK_CARRIED) {
        struct ArrowSchema *schema;
        NK_TRY(get_schema(self, 0, &schema));
        return nk_type_carry(self->ctx, schema, out);
    }
    return check(self, true);
}

static nk_status get_literal(reader *self, nk_type type, nk_scalar *out)
{
    *out = (nk_scalar){type, get_flag(self), {.decimal = 0}};
    if (!out->valid)
        return check(self, true);
    if (!nk_type_is_bytes(type)) {
        get_raw(self, &out->value, nk_type_width(type));
        return check(self, type.id != NK_BOOL || out->value.boolean <= 1);
    }
    const nk_bytes part = get_bytes(self);
    const char *data = (const char *)part.next;
    out->value.string = nk_string_view(data, (uint32_t)nk_bytes_left(&part));
    return check(self,
                 type.id == NK_BINARY || (type.id == NK_STRING && nk_utf8_valid(data, nk_bytes_left(&part))));
}

static nk_status get_expr(reader *self, int depth, bool is_optional, nk_expr **out);

static nk_status get_exprs(reader *self, int depth, int *count, nk_expr ***out)
{
    *count = get_count(self);
    READER_NEW(self, *out, *count);
    for (int i = 0; i < *count; i++)
        NK_TRY(get_expr(self, depth, false, &(*out)[i]));
    return check(self, true);
}

static nk_status build_expr(reader *self, int kind, int depth, nk_expr **out)
{
    nk_ctx *ctx = self->ctx;
    if (kind == NK_SERIAL_QUOTATION) {
        nk_expr *body;
        NK_TRY(get_expr(self, depth + 1, false, &body));
        return nk_expr_quote(ctx, body, 0, out);
    }
    nk_type type;
    NK_TRY(get_type(self, &type));
    if (kind == NK_EXPR_COLUMN)
        return nk_expr_column(ctx, get_column(self), type, out);
    if (kind == NK_EXPR_LITERAL) {
        nk_scalar value;
        NK_TRY(get_literal(self, type, &value));
        return nk_expr_literal(ctx, &value, out);
    }
    const char *name;
    int count;
    nk_expr **arguments;
    NK_TRY(get_text(self, &name));
    const int32_t tag = (int32_t)get(self, INT32_MIN, INT32_MAX);
    NK_TRY(get_exprs(self, depth + 1, &count, &arguments));
    NK_TRY(nk_expr_call(ctx, name, count, arguments, &type, tag, out));
    return check(self, nk_type_equal((*out)->type, type));
}

static nk_status get_expr(reader *self, int depth, bool is_optional, nk_expr **out)
{
    const int kind = (int)get(self, NK_SERIAL_QUOTATION, NK_EXPR_CALL);
    *out = NULL;
    NK_TRY(check(self, depth < MOST_NESTING && (is_optional || kind != NK_SERIAL_NO_EXPR)));
    if (kind == NK_SERIAL_NO_EXPR)
        return NK_OK;
    NK_AUTO(nk_expr) *made = NULL;
    NK_TRY(build_expr(self, kind, depth, &made));
    NK_RESERVE(self->ctx, self->exprs, self->expr_capacity, self->expr_count + 1);
    *out = self->exprs[self->expr_count++] = NK_MOVE(made);
    return NK_OK;
}

static nk_status get_columns(reader *self, int *count, const int **out)
{
    int *columns;
    *count = get_count(self);
    READER_NEW(self, columns, *count);
    for (int i = 0; i < *count; i++)
        columns[i] = get_column(self);
    *out = columns;
    return check(self, true);
}

static nk_status get_order(reader *self, int *count, const nk_sort_key **out)
{
    nk_sort_key *keys;
    *count = get_count(self);
    READER_NEW(self, keys, *count);
    for (int i = 0; i < *count; i++) {
        keys[i].column = get_column(self);
        keys[i].descending = get_flag(self);
        keys[i].nulls_first = get_flag(self);
    }
    *out = keys;
    return check(self, true);
}

static nk_status check_scanned(const reader *self, int number, int column, nk_type written)
{
    const nk_dataset *dataset = self->inputs[number].dataset;
    if (column == NK_ROW_POSITION || column >= nk_dataset_column_count(dataset))
        return NK_OK; /* for the builder to judge */
    const nk_field *field = &nk_dataset_fields(dataset)[column];
    char found[NK_TYPE_NAME_SIZE];
    char wanted[NK_TYPE_NAME_SIZE];
    if (nk_type_equal(field->type, written))
        return NK_OK;
    return NK_FAIL(self->ctx, NK_TYPE, "%s: column \"%s\" is %s, but the plan was made for %s",
                   nk_dataset_name(dataset), field->name, nk_type_name(field->type, found),
                   nk_type_name(written, wanted));
}

static nk_status get_scan(reader *self, nk_plan **out)
{
    const int number = (int)get(self, 0, INT32_MAX);
    const bool is_split = get_flag(self);
    nk_scan scan = {0};
    NK_TRY(get_columns(self, &scan.column_count, &scan.columns));
    if (number >= self->input_count)
        return NK_FAIL(self->ctx, NK_INVALID, "the plan reads more than the %d inputs that it was given",
                       self->input_count);
    const nk_bound_input *input = &self->inputs[number];
    scan.dataset = input->dataset;
    for (int c = 0; c < scan.column_count; c++) {
        nk_type type;
        NK_TRY(get_type(self, &type));
        NK_TRY(check_scanned(self, number, scan.columns[c], type));
    }
    scan.output_count = (int)get(self, 0, scan.column_count);
    NK_TRY(get_expr(self, 0, true, &scan.predicate));
    NK_AUTO(nk_plan) *node = NULL;
    NK_TRY(nk_plan_scan(self->ctx, &scan, &node));
    if (is_split) {
        int64_t count;
        const nk_scan_task *tasks = nk_dataset_tasks(scan.dataset, &count);
        const int64_t start = count ? tasks[0].start : 0;
        const int64_t end = NK_MAX(start, NK_MIN(input->end_row, start + nk_dataset_rows(scan.dataset)));
        const int64_t share[] = {NK_MAX(start, NK_MIN(input->first_row, end)), end};
        NK_ASSIGN_MEMORY(node->shares, nk_arena_copy(self->ctx, &node->memory, share, sizeof share));
        node->is_split = true;
        node->exact_rows = -1;
    }
    *out = NK_MOVE(node);
    return NK_OK;
}

static nk_status get_join(reader *self, nk_join *join)
{
    int right_count;
    join->kind = (nk_join_kind)get(self, NK_JOIN_INNER, NK_JOIN_MARK);
    join->nulls_equal = get_flag(self);
    join->build_left = get_flag(self);
    NK_TRY(get_columns(self, &join->key_count, &join->left_keys));
    NK_TRY(get_columns(self, &right_count, &join->right_keys));
    NK_TRY(check(self, right_count == join->key_count));
    return get_flag(self) ? get_columns(self, &join->output_count, &join->outputs) : NK_OK;
}

static nk_status get_aggregate(reader *self, nk_plan *like)
{
    NK_TRY(get_columns(self, &like->aggregate.key_count, &like->aggregate.keys));
    const int count = like->aggregate.aggregation_count = get_count(self);
    nk_aggregation *aggregations;
    nk_saved_layout *saved = NULL;
    READER_NEW(self, aggregations, count);
    if (like->kind != NK_PLAN_AGGREGATE) {
        READER_NEW(self, saved, 1);
        READER_NEW(self, saved->outputs, count);
        saved->is_ordered = get_flag(self);
    }
    like->aggregate.aggregations = aggregations;
    like->aggregate.saved = saved;
    for (int i = 0; i < count; i++) {
        const char *name;
        NK_TRY(get_text(self, &name));
        aggregations[i] = (nk_aggregation){nk_aggregate_find(name), get_column(self)};
        get_raw(self, &aggregations[i].option, sizeof aggregations[i].option);
        NK_TRY(check(self, aggregations[i].function));
        if (saved)
            NK_TRY(get_type(self, &saved->outputs[i].type));
    }
    return NK_OK;
}

static nk_status get_step(reader *self, nk_plan *like)
{
    switch (like->kind) {
    case NK_PLAN_FILTER:
        return get_expr(self, 0, false, &like->filter.predicate);
    case NK_PLAN_PROJECT:
        return get_exprs(self, 0, &like->column_count, &like->project.exprs);
    case NK_PLAN_JOIN:
        return get_join(self, &like->join);
    case NK_PLAN_AGGREGATE:
    case NK_PLAN_SAVE_GROUPS:
    case NK_PLAN_MERGE_GROUPS:
        return get_aggregate(self, like);
    case NK_PLAN_DISTINCT:
        NK_TRY(get_columns(self, &like->distinct.key_count, &like->distinct.keys));
        like->distinct.keep = (nk_keep)get(self, NK_KEEP_FIRST, NK_KEEP_UNIQUE);
        return NK_OK;
    case NK_PLAN_SORT:
        NK_TRY(get_order(self, &like->sort.key_count, &like->sort.keys));
        like->sort.limit = get(self, -1, INT64_MAX);
        NK_TRY(get_columns(self, &like->sort.group_key_count, &like->sort.group_keys));
        like->sort.group_limit = get(self, -1, INT64_MAX);
        return NK_OK;
    case NK_PLAN_LIMIT:
        like->limit.offset = get(self, 0, INT64_MAX);
        like->limit.count = get(self, 0, INT64_MAX);
        return NK_OK;
    case NK_PLAN_ROW_NUMBER:
        like->row_number.dense = get_flag(self);
        return NK_OK;
    case NK_PLAN_WINDOW:
        NK_TRY(get_columns(self, &like->window.key_count, &like->window.keys));
        NK_TRY(get_order(self, &like->window.order_count, &like->window.order));
        return get_exprs(self, 0, &like->window.call_count, &like->window.calls);
    case NK_PLAN_EXPLODE:
        return get_exprs(self, 0, &like->explode.list_count, &like->explode.lists);
    default:
        return check(self, like->kind == NK_PLAN_CONCAT);
    }
}

static bool has_its_inputs(const nk_plan *like)
{
    if (like->kind == NK_PLAN_CONCAT)
        return like->input_count > 0;
    return like->input_count == (like->kind == NK_PLAN_SCAN ? 0 : like->kind == NK_PLAN_JOIN ? 2 : 1);
}

static nk_status get_node(reader *self, nk_plan **out)
{
    nk_plan like = {.kind = (nk_plan_kind)get(self, 0, NK_PLAN_KIND_COUNT - 1)};
    like.any_order = get_flag(self);
    like.input_count = get_count(self);
    NK_TRY(check(self, has_its_inputs(&like)));
    if (like.kind == NK_PLAN_SCAN) {
        NK_TRY(get_scan(self, out));
        (*out)->any_order = like.any_order;
        return NK_OK;
    }
    nk_plan **inputs;
    READER_NEW(self, inputs, like.input_count);
    for (int i = 0; i < like.input_count; i++)
        inputs[i] = self->nodes[get(self, 0, self->node_count - 1)];
    NK_TRY(get_step(self, &like));
    NK_TRY(check(self, true));
    return nk_plan_rebuild(self->ctx, &like, inputs, out);
}

nk_status nk_plan_deserialize(nk_ctx *ctx, const void *bytes, int64_t length, int input_count,
                              const nk_bound_input *inputs, nk_plan **out)
{
    __attribute__((cleanup(reader_destroy)))
    reader self = {ctx, nk_bytes_of(bytes, length), input_count, inputs};
    char magic[sizeof NK_SERIAL_MAGIC] = "";
    get_raw(&self, magic, sizeof magic - 1);
    const int64_t version = get(&self, 0, INT64_MAX);
    NK_TRY(check(&self, strcmp(magic, NK_SERIAL_MAGIC) == 0));
    if (version != NK_SERIAL_VERSION)
        return NK_FAIL(ctx, NK_UNSUPPORTED,
                       "the plan is of version %" PRId64 ", but this nock reads version %d", version,
                       NK_SERIAL_VERSION);
    const int count = get_count(&self);
    NK_TRY(check(&self, count > 0));
    READER_NEW(&self, self.nodes, count);
    for (; self.node_count < count; self.node_count++)
        NK_TRY(get_node(&self, &self.nodes[self.node_count]));
    NK_TRY(check(&self, nk_bytes_left(&self.bytes) == 0));
    *out = nk_plan_ref(self.nodes[count - 1]);
    return NK_OK;
}
