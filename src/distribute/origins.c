/* Following a column down to its scan, whose statistics or rows then tell how its values lie. Every rank
 * looks at the same ones, so all come to the same plan. What is found only ever affects speed. */
#include <stdlib.h>

#include "distribute/steps.h"
#include "expr/program.h"
#include "kernel/keys.h"
#include "kernel/take.h"
#include "scan/format.h"
#include "scan/sample.h"
#include "scan/served.h"

enum {
    MOST_TRACED_SIZE = 32,
    VALUES_PER_RANK = 64,
    SAMPLED_ROWS = 2048,
    PLACES_IN_FILES = 8,
    PLACES_IN_MEMORY = 256,
    /* A key is hot if it has this part of one rank's share. */
    HOT_PART_OF_SHARE = 4,
    MOST_HOT_KEYS = 64,
    LEAST_HOT_SAMPLES = 4,
};

typedef struct {
    const nk_plan *scan; /* NULL if the column cannot be followed */
    int column;          /* of its dataset */
    nk_expr *expr;       /* what is made of that, as column 0; NULL if nothing */
    bool has_moved;
    bool is_grouped;
} origin;

double nk_likely_rows(const nk_plan *plan)
{
    return plan->estimated_rows >= 0 ? plan->estimated_rows : (double)nk_plan_largest_input(plan);
}

/* The one column that `expr` reads, -1 if none, or -2. */
static int only_column(const nk_expr *expr)
{
    int found = expr->kind == NK_EXPR_COLUMN ? expr->column : -1;
    for (int i = 0; i < expr->argument_count; i++) {
        const int below = only_column(expr->arguments[i]);
        found = found == -1 || found == below ? below : below == -1 ? found : -2;
    }
    return found;
}

static nk_status trace_project(nk_placer *p, const nk_plan *plan, origin *self)
{
    const nk_expr *expr = plan->project.exprs[self->column];
    const bool is_simple =
        !expr->can_fail && expr->size * (self->expr ? self->expr->size : 1) <= MOST_TRACED_SIZE;
    self->column = is_simple ? only_column(expr) : -1;
    if (self->column < 0 || expr->kind == NK_EXPR_COLUMN)
        return NK_OK;
    nk_expr **replacements;
    nk_expr *inner;
    const nk_plan first = {.fields = &plan->inputs[0]->fields[self->column]};
    NK_ARENA_ZEROED(p->ctx, &p->arena, replacements, self->column + 1);
    NK_ASSIGN_MEMORY(replacements[self->column], nk_make_column(p, &first, 0));
    NK_ASSIGN_MEMORY(inner, nk_make_substitution(p, expr, replacements));
    NK_ASSIGN_MEMORY(self->expr, self->expr ? nk_make_substitution(p, self->expr, &inner) : inner);
    return NK_OK;
}

static nk_status trace(nk_placer *p, const nk_plan *plan, int column, origin *out)
{
    *out = (origin){.column = column};
    while (plan->kind != NK_PLAN_SCAN) {
        const nk_plan *below = plan->inputs[0];
        if (plan->kind == NK_PLAN_PROJECT) {
            NK_TRY(trace_project(p, plan, out));
        } else if (plan->kind == NK_PLAN_JOIN) {
            out->column = plan->join.outputs ? plan->join.outputs[out->column] : out->column;
            if (out->column >= below->column_count && plan->join.kind != NK_JOIN_MARK) {
                out->column -= below->column_count;
                below = plan->inputs[1];
            }
        } else if (plan->kind == NK_PLAN_AGGREGATE || plan->kind == NK_PLAN_SAVE_GROUPS) {
            out->column = out->column < plan->aggregate.key_count ? plan->aggregate.keys[out->column] : -1;
            out->is_grouped = true;
        } else if (plan->kind == NK_PLAN_MERGE_GROUPS || plan->kind == NK_PLAN_CONCAT) {
            return NK_OK;
        }
        out->has_moved |= plan->kind == NK_PLAN_EXCHANGE && !(plan->exchange.border_count && !out->expr &&
                                                              plan->exchange.keys[0] == out->column);
        out->is_grouped |= plan->kind == NK_PLAN_DISTINCT;
        if (out->column < 0 || out->column >= below->column_count)
            return NK_OK;
        plan = below;
    }
    if (!nk_dataset_is_served(plan->scan.dataset))
        out->scan = plan;
    out->column = plan->scan.columns[out->column];
    return NK_OK;
}

static bool bounds_of(const nk_dataset *dataset, const nk_scan_task *task, int column, int64_t *min,
                      int64_t *max)
{
    const nk_column_stats stats = nk_dataset_task_stats(dataset, task, column);
    return stats.min.valid && stats.max.valid && nk_scalar_as_int64(&stats.min, min) &&
           nk_scalar_as_int64(&stats.max, max);
}

/* Whether the column rises from each task to the next, and by enough. Within a task it is taken to rise
 * evenly. */
static bool find_borders(const nk_plan *scan, int column, int ranks, int64_t *borders)
{
    int64_t count;
    const nk_scan_task *tasks = nk_dataset_tasks(scan->scan.dataset, &count);
    int64_t least = 0;
    int64_t latest = INT64_MIN;
    int found = 0;
    for (const nk_scan_task *task = tasks; task < tasks + count; task++) {
        int64_t min, max;
        if (!bounds_of(scan->scan.dataset, task, column, &min, &max) || min < latest)
            return false;
        least = task == tasks ? min : least;
        latest = max;
        for (; found < ranks - 1 && scan->shares[found + 1] < task->start + task->rows; found++) {
            const nk_int128 part =
                ((nk_int128)max - min) * (scan->shares[found + 1] - task->start) / task->rows;
            borders[found] = (int64_t)(min + part);
            if (borders[found] <= (found ? borders[found - 1] : least))
                return false;
        }
    }
    return count > 1 && found == ranks - 1 && (nk_int128)latest - least >= (nk_int128)VALUES_PER_RANK * ranks;
}

nk_status nk_stored_borders(nk_placer *p, const nk_plan *plan, int column, const int64_t **out)
{
    origin from;
    int64_t *borders;
    *out = NULL;
    NK_TRY(trace(p, plan, column, &from));
    if (!from.scan || !from.scan->shares || from.expr || from.has_moved ||
        !nk_key_filter_supports(plan->fields[column].type))
        return NK_OK;
    NK_PLACER_NEW(p, borders, p->ranks - 1);
    if (from.column == NK_ROW_POSITION)
        *out = from.scan->shares + 1;
    else if (find_borders(from.scan, from.column, p->ranks, borders))
        *out = borders;
    return NK_OK;
}

nk_status nk_spreads_well(nk_placer *p, const nk_plan *plan, int column, bool *out)
{
    origin from;
    nk_column_stats stats;
    NK_TRY(trace(p, plan, column, &from));
    *out = from.scan && from.column == NK_ROW_POSITION && !from.expr;
    if (!from.scan || from.column == NK_ROW_POSITION || from.expr)
        return NK_OK;
    NK_TRY(nk_dataset_stats(p->ctx, from.scan->scan.dataset, from.column, &stats));
    *out = stats.distinct >= (int64_t)VALUES_PER_RANK * p->ranks;
    return NK_OK;
}

typedef struct {
    int key_count;
    const origin *keys;
    uint64_t *hashes;
    int count;
} key_sample;

static nk_status compute_key(nk_ctx *ctx, nk_expr *expr, const nk_vector *column, int64_t rows,
                             nk_program **program, nk_vector *out)
{
    *out = *column;
    if (expr) {
        NK_TRY(nk_program_new(ctx, 1, &expr, program));
        NK_TRY(nk_program_run(ctx, *program, &(nk_batch){rows, 1, column}, out));
    }
    return nk_vector_flatten(ctx, out, out);
}

/* The keys may point into their programs, so those are freed last. */
static nk_status hash_keys_from(nk_ctx *ctx, key_sample *sample, const nk_batch *batch, int first,
                                nk_vector *keys)
{
    if (first == sample->key_count)
        return nk_keys_hash(ctx, sample->key_count, keys, batch->rows, sample->hashes + sample->count);
    NK_AUTO(nk_program) *program = NULL;
    NK_TRY(compute_key(ctx, sample->keys[first].expr, &batch->columns[first], batch->rows, &program,
                       &keys[first]));
    return hash_keys_from(ctx, sample, batch, first + 1, keys);
}

static nk_status hash_keys(nk_ctx *ctx, void *state, const nk_batch *batch)
{
    key_sample *sample = state;
    nk_vector *keys;
    NK_SCRATCH(ctx, keys, sample->key_count);
    NK_TRY(hash_keys_from(ctx, sample, batch, 0, keys));
    sample->count += (int)batch->rows;
    return NK_OK;
}

static int compare_hashes(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left;
    const uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

nk_status nk_find_hot_keys(nk_placer *p, const nk_plan *plan, int key_count, const int *keys,
                           nk_key_hashes *out)
{
    origin *origins;
    int *columns;
    *out = (nk_key_hashes){0};
    NK_PLACER_NEW(p, origins, key_count);
    NK_PLACER_NEW(p, columns, key_count);
    for (int k = 0; k < key_count; k++) {
        NK_TRY(trace(p, plan, keys[k], &origins[k]));
        columns[k] = origins[k].column;
        if (!origins[k].scan || origins[k].scan != origins[0].scan || origins[k].is_grouped)
            return NK_OK;
    }
    nk_dataset *dataset = origins[0].scan->scan.dataset;
    const int places = nk_dataset_table(dataset) ? PLACES_IN_MEMORY : PLACES_IN_FILES;
    key_sample sample = {key_count, origins};
    NK_PLACER_NEW(p, sample.hashes, SAMPLED_ROWS);
    NK_TRY(nk_sample_scan(p->ctx, dataset, key_count, columns,
                          (nk_sampling){places, SAMPLED_ROWS / places, hash_keys, &sample}));
    qsort(sample.hashes, (size_t)sample.count, sizeof *sample.hashes, compare_hashes);
    const int part = NK_MIN(HOT_PART_OF_SHARE * p->ranks, MOST_HOT_KEYS);
    out->items = sample.hashes;
    for (int first = 0, end = 1; first < sample.count; end++) {
        if (end < sample.count && sample.hashes[end] == sample.hashes[first])
            continue;
        if (end - first >= LEAST_HOT_SAMPLES && (end - first) * part > sample.count)
            sample.hashes[out->count++] = sample.hashes[first];
        first = end;
    }
    return NK_OK;
}
