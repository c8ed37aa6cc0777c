/* Placing scans. The carrier cuts a source into pieces itself, so no shares are worked out. */
#include "stage/cutter.h"

typedef struct {
    nk_placer *p;
    const nk_staging *how;
    nk_plan **ordered; /* for each source, once it is needed: all its rows in order, then their positions */
    nk_node_map seen;
} placing;

const nk_source *nk_source_of(const nk_staging *how, const nk_plan *scan)
{
    for (int i = 0; i < how->source_count; i++) {
        if (how->sources[i].dataset == scan->scan.dataset)
            return &how->sources[i];
    }
    return NULL;
}

static nk_status scan_split(nk_placer *p, const nk_plan *like, const nk_scan *scan, nk_plan **out)
{
    NK_MAKE(p, like, out, nk_plan_scan(p->ctx, scan, out));
    (*out)->is_split = true;
    (*out)->exact_rows = -1;
    return NK_OK;
}

/* Rows that tie are the same, but for their nested values, so it does not matter which comes first. */
static nk_status order_by_values(nk_placer *p, nk_dataset *dataset, nk_plan **out)
{
    const int width = nk_dataset_column_count(dataset);
    const nk_plan like = {.estimated_rows = (double)nk_dataset_rows(dataset)};
    int *columns, *keys;
    nk_sort_key *order;
    int count = 0;
    NK_TRY(nk_make_sequence(p, 0, width, &columns));
    NK_PLACER_NEW(p, keys, width);
    NK_PLACER_NEW(p, order, width);
    for (int c = 0; c < width; c++) {
        if (nk_dataset_fields(dataset)[c].type.id == NK_CARRIED)
            continue;
        keys[count] = c;
        order[count++] = (nk_sort_key){c};
    }
    NK_TRY(scan_split(p, &like, &(nk_scan){dataset, width, columns, width}, out));
    NK_TRY(nk_make_exchange(p, *out, &(nk_exchange){NK_ROUTE_KEYS, .key_count = count, keys}, out));
    NK_MAKE(p, &like, out, nk_plan_sort(p->ctx, *out, count, order, -1, out));
    return NK_OK;
}

static bool reads_positions(const nk_scan *scan)
{
    for (int c = 0; c < scan->column_count; c++) {
        if (scan->columns[c] == NK_ROW_POSITION)
            return true;
    }
    return false;
}

static nk_status scan_in_order(placing *self, const nk_plan *node, nk_plan **ordered, nk_plan **out)
{
    nk_placer *p = self->p;
    const nk_scan *scan = &node->scan;
    if (!*ordered)
        NK_TRY(order_by_values(p, scan->dataset, ordered));
    *out = *ordered;
    if (reads_positions(scan)) {
        NK_MAKE(p, *out, out, nk_plan_row_number(p->ctx, *out, true, out));
        (*out)->spans_ranks = true;
    }
    int *columns;
    NK_PLACER_NEW(p, columns, scan->column_count);
    for (int c = 0; c < scan->column_count; c++)
        columns[c] = scan->columns[c] == NK_ROW_POSITION ? (*ordered)->column_count : scan->columns[c];
    NK_TRY(nk_make_selection(p, *out, scan->column_count, columns, out));
    if (scan->predicate)
        NK_MAKE(p, node, out, nk_plan_filter(p->ctx, *out, scan->predicate, out));
    return nk_make_selection(p, *out, scan->output_count, NULL, out);
}

static nk_status place_scan(placing *self, const nk_plan *node)
{
    nk_placer *p = self->p;
    const nk_source *source = nk_source_of(self->how, node);
    nk_placed *placed;
    nk_node_entry *entry;
    NK_PLACER_NEW(p, placed, 1);
    *placed = (nk_placed){(nk_plan *)node, node->column_count};
    const bool is_observed = (!node->any_order && node->column_count) || reads_positions(&node->scan);
    if (source && source->is_unordered && is_observed)
        NK_TRY(scan_in_order(self, node, &self->ordered[source - self->how->sources], &placed->plan));
    else if (source &&
             (source->is_unordered || nk_dataset_rows(source->dataset) >= p->ctx->settings.least_shared_rows))
        NK_TRY(scan_split(p, node, &node->scan, &placed->plan));
    NK_TRY(nk_node_map_insert(p->ctx, &p->arena, &p->placed, node, &entry));
    entry->pointer = placed;
    return NK_OK;
}

static nk_status place_under(placing *self, const nk_plan *node)
{
    nk_node_entry *entry;
    NK_TRY(nk_node_map_insert(self->p->ctx, &self->p->arena, &self->seen, node, &entry));
    if (entry->number++)
        return NK_OK;
    for (int i = 0; i < node->input_count; i++)
        NK_TRY(place_under(self, node->inputs[i]));
    return node->kind == NK_PLAN_SCAN ? place_scan(self, node) : NK_OK;
}

nk_status nk_place_sources(nk_placer *p, const nk_staging *how, int count, nk_plan *const *plans)
{
    placing self = {p, how};
    NK_ARENA_ZEROED(p->ctx, &p->arena, self.ordered, how->source_count);
    for (int i = 0; i < count; i++)
        NK_TRY(place_under(&self, plans[i]));
    return NK_OK;
}
