/* Cutting a placed plan at its exchanges, and where a split node reads a whole one.
 *
 * A stage is a copy of the nodes above such cuts. A node that two stages need is computed in both, which
 * gives the same rows since they come from the same pieces. */
#include "optimize/optimize.h"
#include "plan/rebuild.h"
#include "stage/cutter.h"

enum {
    FEWEST_FEW_ROWS = 16
};

typedef struct {
    nk_placer placer;
    const nk_staging *how;
    nk_stages *out;
    int64_t capacity;
    /* These give the number of a stage, plus one. */
    nk_node_map giving;   /* by the node whose rows it gives */
    nk_node_map sending;  /* by the exchange */
    nk_node_map counting; /* by the node whose rows it counts */
    nk_plan **optimized;
    int optimized_count;
} cutter;

/* A stage that is being made. */
typedef struct {
    cutter *cutter;
    nk_stage stage;
    int64_t port_capacity;
    nk_node_map copies;
} draft;

static void cutter_destroy(cutter *self)
{
    for (int i = 0; i < self->optimized_count; i++)
        nk_plan_unref(self->optimized[i]);
    nk_placer_destroy(&self->placer);
}

static void draft_destroy(draft *self)
{
    nk_free(self->stage.ports);
}

static nk_status stage_giving(cutter *self, const nk_plan *node, int *out);

static nk_status empty_dataset(nk_ctx *ctx, int count, const nk_field *fields, nk_dataset **out)
{
    NK_AUTO(nk_table) *table = NULL;
    NK_TRY(nk_table_new(ctx, 0, count, &table));
    for (int c = 0; c < count; c++) {
        NK_TRY(nk_table_set_column(ctx, table, c, fields[c].name, fields[c].type, 0, NULL));
        table->columns[c].field.nullable = fields[c].nullable;
    }
    return nk_dataset_of_table(ctx, table, out);
}

/* Gives a scan of the port, which has the columns of `like`. */
static nk_status add_port(draft *self, nk_port_kind kind, int stage, const nk_plan *like, nk_plan **out)
{
    nk_placer *p = &self->cutter->placer;
    const int width = like->column_count;
    NK_AUTO(nk_dataset) *dataset = NULL;
    int *columns;
    NK_TRY(empty_dataset(p->ctx, width, like->fields, &dataset));
    NK_TRY(nk_make_sequence(p, 0, width, &columns));
    NK_MAKE(p, like, out, nk_plan_scan(p->ctx, &(nk_scan){dataset, width, columns, width}, out));
    NK_RESERVE(p->ctx, self->stage.ports, self->port_capacity, self->stage.port_count + 1);
    self->stage.ports[self->stage.port_count++] = (nk_port){kind, stage, dataset};
    return NK_OK;
}

static nk_status join_port(draft *self, nk_port_kind kind, int stage, nk_plan **plan)
{
    static const nk_field number = {"first", {.id = NK_INT64}};
    nk_placer *p = &self->cutter->placer;
    const nk_plan like = {.column_count = kind != NK_PORT_ONCE, .fields = &number, .estimated_rows = 1};
    nk_plan *port;
    NK_TRY(add_port(self, kind, stage, &like, &port));
    NK_MAKE(p, *plan, plan, nk_plan_join(p->ctx, *plan, port, &(nk_join){NK_JOIN_INNER}, plan));
    return NK_OK;
}

static nk_status remember(cutter *self, nk_node_map *map, const nk_plan *node, int stage)
{
    nk_node_entry *entry;
    NK_TRY(nk_node_map_insert(self->placer.ctx, &self->placer.arena, map, node, &entry));
    entry->number = stage + 1;
    return NK_OK;
}

static bool recall(const nk_node_map *map, const nk_plan *node, int *out)
{
    const nk_node_entry *entry = nk_node_map_find(map, node);
    *out = entry ? (int)entry->number - 1 : -1;
    return entry;
}

static nk_status stage_sending(cutter *self, const nk_plan *exchange, int *out)
{
    if (recall(&self->sending, exchange, out))
        return NK_OK;
    nk_plan *labelled;
    NK_TRY(nk_label_rows(&self->placer, exchange, &labelled));
    NK_TRY(stage_giving(self, labelled ? labelled : exchange->inputs[0], out));
    self->out->stages[*out].has_labels = labelled;
    return remember(self, &self->sending, exchange, *out);
}

static nk_status stage_counting(cutter *self, const nk_plan *node, int *out)
{
    nk_placer *p = &self->placer;
    while (node->kind == NK_PLAN_PROJECT ||
           (node->kind == NK_PLAN_SORT && node->sort.limit < 0 && node->sort.group_key_count == 0))
        node = node->inputs[0];
    if (recall(&self->counting, node, out))
        return NK_OK;
    const nk_aggregation rows = {nk_aggregate_find("count_rows"), -1};
    nk_plan *count;
    NK_MAKE(p, node, &count, nk_plan_aggregate(p->ctx, (nk_plan *)node, 0, NULL, 1, &rows, &count));
    NK_TRY(stage_giving(self, count, out));
    return remember(self, &self->counting, node, *out);
}

/* Numbers with gaps would depend on how the run went, so they too are dense within it. */
static nk_status number_rows(draft *self, const nk_plan *node, nk_plan *input, nk_plan **out)
{
    nk_placer *p = &self->cutter->placer;
    const int width = input->column_count;
    int counts = -1;
    if (node->spans_ranks)
        NK_TRY(stage_counting(self->cutter, node->inputs[0], &counts));
    NK_MAKE(p, node, out, nk_plan_row_number(p->ctx, input, true, out));
    NK_TRY(join_port(self, node->spans_ranks ? NK_PORT_ROWS_BEFORE : NK_PORT_FIRST_NUMBER, counts, out));
    nk_expr *number =
        nk_make_binary(p, "add", nk_make_column(p, *out, width), nk_make_column(p, *out, width + 1));
    return nk_make_projection(p, *out, width, 1, &number, out);
}

static nk_status merge_groups(draft *self, const nk_plan *node, nk_plan *input, nk_plan **out)
{
    nk_placer *p = &self->cutter->placer;
    const nk_plan *saving = node->inputs[0]->inputs[0];
    NK_MAKE(p, node, out, nk_plan_merge_states(p->ctx, input, saving, out));
    const bool always_gives_a_row = node->is_split && saving->aggregate.key_count == 0;
    return always_gives_a_row ? join_port(self, NK_PORT_ONCE, -1, out) : NK_OK;
}

static bool gathers(const nk_plan *node)
{
    return node->kind == NK_PLAN_EXCHANGE && node->exchange.route == NK_ROUTE_KEYS &&
           node->exchange.key_count == 0 && !node->exchange.from_copies;
}

static void note_gathering(draft *self, const nk_plan *node)
{
    const char *step = NULL;
    if (node->kind == NK_PLAN_WINDOW && node->window.key_count == 0 && node->window.call_count)
        step = node->window.calls[0]->function->name;
    else if (node->kind == NK_PLAN_MERGE_GROUPS || node->kind == NK_PLAN_AGGREGATE)
        step = "aggregate";
    else if (node->kind == NK_PLAN_JOIN || node->kind == NK_PLAN_DISTINCT)
        step = node->kind == NK_PLAN_JOIN ? "join" : "distinct";
    for (int i = 0; step && i < node->input_count && !self->stage.gathers_for; i++) {
        const nk_plan *input = node->inputs[i];
        while (input->kind == NK_PLAN_PROJECT || input->kind == NK_PLAN_SORT)
            input = input->inputs[0];
        self->stage.gathers_for = gathers(input) ? step : NULL;
    }
}

static nk_status copy(draft *self, const nk_plan *node, nk_plan **out);

static nk_status copy_step(draft *self, const nk_plan *node, nk_plan **out)
{
    nk_placer *p = &self->cutter->placer;
    nk_plan **inputs;
    NK_PLACER_NEW(p, inputs, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        NK_TRY(copy(self, node->inputs[i], &inputs[i]));
    note_gathering(self, node);
    if (node->kind == NK_PLAN_ROW_NUMBER && node->is_split)
        return number_rows(self, node, inputs[0], out);
    if (node->kind == NK_PLAN_MERGE_GROUPS)
        return merge_groups(self, node, inputs[0], out);
    NK_MAKE(p, node, out, nk_plan_rebuild(p->ctx, node, inputs, out));
    return NK_OK;
}

static nk_status copy_new(draft *self, const nk_plan *node, nk_plan **out)
{
    cutter *owner = self->cutter;
    const bool is_beside = self->stage.is_split && !node->is_split;
    int stage;
    if (node->kind == NK_PLAN_EXCHANGE) {
        NK_TRY(stage_sending(owner, node, &stage));
        return add_port(self, is_beside ? NK_PORT_SIDE : NK_PORT_SHUFFLED, stage, node, out);
    }
    if (node->kind == NK_PLAN_SCAN && (!is_beside || !nk_source_of(owner->how, node))) {
        *out = (nk_plan *)node;
        return NK_OK;
    }
    if (!is_beside)
        return copy_step(self, node, out);
    NK_TRY(stage_giving(owner, node, &stage));
    return add_port(self, NK_PORT_SIDE, stage, node, out);
}

static nk_status copy(draft *self, const nk_plan *node, nk_plan **out)
{
    nk_placer *p = &self->cutter->placer;
    nk_node_entry *entry = nk_node_map_find(&self->copies, node);
    if (!entry) {
        NK_TRY(copy_new(self, node, out));
        NK_TRY(nk_node_map_insert(p->ctx, &p->arena, &self->copies, node, &entry));
        entry->pointer = *out;
    }
    *out = entry->pointer;
    return NK_OK;
}

static nk_status stage_giving(cutter *self, const nk_plan *node, int *out)
{
    if (recall(&self->giving, node, out))
        return NK_OK;
    nk_ctx *ctx = self->placer.ctx;
    nk_stages *all = self->out;
    __attribute__((cleanup(draft_destroy))) draft own = {self, {.is_split = node->is_split}};
    nk_plan *plan;
    NK_TRY(copy(&own, node, &plan));
    nk_stage stage = own.stage;
    NK_ASSIGN_MEMORY(stage.ports, nk_arena_copy(ctx, &all->arena, own.stage.ports,
                                                stage.port_count * (int64_t)sizeof *stage.ports));
    NK_RESERVE(ctx, all->stages, self->capacity, all->count + 1);
    stage.plan = nk_plan_ref(plan);
    *out = all->count;
    all->stages[all->count++] = stage;
    return remember(self, &self->giving, node, *out);
}

static nk_status cut_plan(cutter *self, const nk_plan *plan, int *out)
{
    nk_placer *p = &self->placer;
    nk_placed rows;
    NK_TRY(nk_place(p, plan, (nk_wish){0}, &rows));
    if (self->how->collects)
        NK_TRY(nk_move_everywhere(p, &rows, !plan->any_order));
    NK_TRY(nk_drop_ordinals(p, &rows));
    return stage_giving(self, rows.plan, out);
}

nk_status nk_cut_stages(nk_ctx *ctx, int count, nk_plan *const *plans, const nk_staging *how, nk_stages *out)
{
    if (how->parts < 1 || how->parts > NK_MOST_PIECES)
        return NK_FAIL(ctx, NK_INVALID, "a shuffle has from 1 to %d parts, not %d", NK_MOST_PIECES,
                       how->parts);
    const int64_t few_rows = NK_MAX(ctx->settings.least_shared_rows, FEWEST_FEW_ROWS);
    __attribute__((cleanup(cutter_destroy)))
    cutter self = {{ctx, how->parts, few_rows, .only_shuffles = true}, how, out};
    NK_ARENA_NEW(ctx, &out->arena, out->results, count);
    NK_PLACER_NEW(&self.placer, self.optimized, count);
    NK_TRY(nk_optimize(ctx, count, plans, !how->collects, self.optimized));
    self.optimized_count = count;
    NK_TRY(nk_check_orders(ctx, how, count, self.optimized));
    NK_TRY(nk_place_sources(&self.placer, how, count, self.optimized));
    for (int i = 0; i < count; i++)
        NK_TRY(cut_plan(&self, self.optimized[i], &out->results[i]));
    return NK_OK;
}

void nk_stages_destroy(nk_stages *stages)
{
    for (int i = 0; i < stages->count; i++)
        nk_plan_unref(stages->stages[i].plan);
    nk_free(stages->stages);
    nk_arena_destroy(&stages->arena);
}
