/* A join whose build side has spilled. Both sides are split by their keys, and each pair of parts is joined
 * in memory. A part of the build side that is too large and has only one key is joined a slice at a time. If
 * the order matters, rows carry their ordinals through the join, and the result is sorted by those. */
#include "exec/join_hints.h"
#include "exec/scatter.h"
#include "exec/spill.h"

enum {
    LEFT,
    RIGHT,
    /* A key column, its copy as int64, and its filter. */
    FILTER_BYTES_PER_ROW = 12,
};

typedef struct {
    nk_run *run;
    nk_join spec; /* over the sides as they are on their tapes; it always lists its outputs */
    int build;    /* which side that is */
    const nk_field *fields;
    int ordinals; /* how many sides have them, from the left; they are the last outputs */
    nk_consumer *into;
} joining;

static const int *keys_of(const nk_join *spec, int side)
{
    return side == LEFT ? spec->left_keys : spec->right_keys;
}

static nk_status join_in_memory(nk_ctx *ctx, const joining *self, const nk_join *spec, const nk_tape *left,
                                const nk_tape *right)
{
    NK_SCRATCH_SCOPE(ctx);
    nk_tape_plan sides[] = {nk_tape_plan_of(left), nk_tape_plan_of(right)};
    nk_plan *inputs[] = {&sides[LEFT].feed.plan, &sides[RIGHT].feed.plan};
    const nk_plan plan = {.kind = NK_PLAN_JOIN,
                          .input_count = NK_COUNT(inputs),
                          .inputs = inputs,
                          .column_count = spec->output_count,
                          .fields = self->fields,
                          .exact_rows = -1,
                          .estimated_rows = -1,
                          .any_order = self->ordinals == 0,
                          .join = *spec};
    return nk_produce_join(ctx, &(nk_step){self->run, &plan, &(nk_key_hints){0}, self->into});
}

/* The matches, and the right rows that have none: a left join the other way round. */
static nk_status join_keeping_right(nk_ctx *ctx, const joining *self, const nk_tape *sides)
{
    NK_SCRATCH_SCOPE(ctx);
    nk_join spec = self->spec;
    int *outputs;
    NK_SCRATCH(ctx, outputs, spec.output_count);
    for (int c = 0; c < spec.output_count; c++)
        outputs[c] = (spec.outputs[c] + sides[RIGHT].column_count) %
                     (sides[LEFT].column_count + sides[RIGHT].column_count);
    spec.kind = NK_JOIN_LEFT;
    spec.left_keys = self->spec.right_keys;
    spec.right_keys = self->spec.left_keys;
    spec.build_left = true;
    spec.outputs = outputs;
    return join_in_memory(ctx, self, &spec, &sides[RIGHT], &sides[LEFT]);
}

/* The build side has one key, so a probe row matches all its slices or none. Only the first slice answers for
 * the probe rows that match none. */
static nk_status join_slices(nk_ctx *ctx, const joining *self, const nk_tape *sides, bool is_first)
{
    const nk_tape *build = &sides[self->build];
    if (!nk_wants_more(self->run, self->into))
        return NK_OK;
    if (!nk_tape_fits(ctx, build, NK_JOIN_BYTES_PER_ROW)) {
        nk_tape halved[] = {sides[LEFT], sides[RIGHT]};
        halved[self->build] = nk_tape_slice(build, 0, build->rows / 2);
        NK_TRY(join_slices(ctx, self, halved, is_first));
        halved[self->build] = nk_tape_slice(build, build->rows / 2, build->rows - build->rows / 2);
        return join_slices(ctx, self, halved, false);
    }
    nk_join spec = self->spec;
    if (!is_first && spec.kind == NK_JOIN_FULL && !spec.build_left)
        return join_keeping_right(ctx, self, sides);
    if (!is_first && spec.kind == NK_JOIN_FULL)
        spec.kind = NK_JOIN_LEFT;
    else if (!is_first && spec.kind == NK_JOIN_LEFT && !spec.build_left)
        spec.kind = NK_JOIN_INNER;
    return join_in_memory(ctx, self, &spec, &sides[LEFT], &sides[RIGHT]);
}

/* Whether the join has no rows, as the sizes of its sides alone can show. */
static bool is_empty(nk_join_kind kind, const nk_tape *sides)
{
    if (sides[LEFT].rows == 0)
        return kind != NK_JOIN_FULL || sides[RIGHT].rows == 0;
    return sides[RIGHT].rows == 0 && (kind == NK_JOIN_INNER || kind == NK_JOIN_SEMI);
}

typedef struct {
    nk_tapes *sides[2];
} parts;

static void parts_destroy(parts *self)
{
    nk_tapes_free(self->sides[LEFT]);
    nk_tapes_free(self->sides[RIGHT]);
}

static nk_status join_pair(nk_ctx *ctx, const joining *self, nk_tape *sides);

static nk_status join_parts(nk_ctx *ctx, const joining *self, const parts *split)
{
    for (int i = 0; i < nk_tapes_count(split->sides[LEFT]) && nk_wants_more(self->run, self->into); i++) {
        nk_tape sides[] = {nk_tapes_get(split->sides[LEFT], i), nk_tapes_get(split->sides[RIGHT], i)};
        NK_TRY(join_pair(ctx, self, sides));
    }
    return NK_OK;
}

static nk_status split_for(nk_ctx *ctx, const nk_join *spec, const nk_tape *build, nk_split *out)
{
    return nk_split_for(ctx, build, spec->key_count, keys_of(spec, !spec->build_left),
                        nk_tape_bytes(build, NK_JOIN_BYTES_PER_ROW), out);
}

static nk_status join_pair(nk_ctx *ctx, const joining *self, nk_tape *sides)
{
    const nk_join *spec = &self->spec;
    nk_tape *build = &sides[self->build];
    if (is_empty(spec->kind, sides))
        return NK_OK;
    if (nk_tape_fits(ctx, build, NK_JOIN_BYTES_PER_ROW))
        return join_in_memory(ctx, self, spec, &sides[LEFT], &sides[RIGHT]);
    bool has_one_key;
    NK_TRY(nk_tape_has_one_key(ctx, build, spec->key_count, keys_of(spec, self->build), &has_one_key));
    if (has_one_key && nk_join_only_tests(spec->kind) && !spec->build_left)
        *build = nk_tape_slice(build, 0, 1);
    if (has_one_key)
        return join_slices(ctx, self, sides, true);
    nk_split split;
    __attribute__((cleanup(parts_destroy))) parts smaller = {0};
    NK_TRY(split_for(ctx, spec, build, &split));
    for (int side = LEFT; side <= RIGHT; side++)
        NK_TRY(nk_scatter_tape(ctx, self->run, &sides[side], spec->key_count, keys_of(spec, side), &split,
                               self->ordinals ? NK_IN_ORDER : NK_IN_ANY_ORDER, &smaller.sides[side]));
    return join_parts(ctx, self, &smaller);
}

static nk_scattering scattering_of(const joining *self, int side)
{
    return side < self->ordinals ? NK_WITH_ORDINALS : self->ordinals ? NK_IN_ORDER : NK_IN_ANY_ORDER;
}

/* The build side's keys, if they can filter the probe side's scans and there is room for them. Else NULL. */
static nk_status hold_keys(nk_ctx *ctx, const joining *self, const nk_tape *build, nk_hold **out)
{
    const nk_join *spec = &self->spec;
    bool can_filter = spec->build_left ? spec->kind != NK_JOIN_FULL
                                       : spec->kind == NK_JOIN_INNER || spec->kind == NK_JOIN_SEMI;
    nk_tape keys;
    NK_TRY(nk_tape_select(ctx, build, spec->key_count, keys_of(spec, self->build), &keys));
    for (int k = 0; k < keys.column_count; k++)
        can_filter &= nk_key_filter_supports(keys.fields[k].type);
    if (!can_filter || keys.column_count == 0 ||
        nk_tape_bytes(&keys, FILTER_BYTES_PER_ROW) > nk_claimable(ctx) / 2)
        return NK_OK;
    const nk_tape_plan plan = nk_tape_plan_of(&keys);
    return nk_hold_plan(ctx, self->run, &plan.feed.plan, NULL, 0, out);
}

static nk_status split_inputs(nk_ctx *ctx, const nk_step *step, const joining *self, nk_hold **build,
                              parts *out)
{
    const nk_join *spec = &self->spec;
    const int probe = !self->build;
    nk_split split;
    NK_AUTO(nk_hold) *keys = NULL;
    NK_TRY(split_for(ctx, spec, &(*build)->tape, &split));
    NK_TRY(nk_scatter_tape(ctx, self->run, &(*build)->tape, spec->key_count, keys_of(spec, self->build),
                           &split, scattering_of(self, self->build), &out->sides[self->build]));
    NK_TRY(hold_keys(ctx, self, &(*build)->tape, &keys));
    nk_hold_free(NK_MOVE(*build));

    __attribute__((cleanup(nk_join_filters_destroy))) nk_join_filters filters = {0};
    nk_key_hints hints = {0};
    if (keys)
        nk_join_filters_offer(&filters, spec, keys->rows->columns, keys_of(spec, probe), &hints);
    nk_join_pass_hints(step, probe == LEFT, &hints);
    return nk_scatter(ctx, self->run, step->plan->inputs[probe], &hints, spec->key_count,
                      keys_of(spec, probe), &split, scattering_of(self, probe), &out->sides[probe]);
}

static nk_status add_ordinals(nk_ctx *ctx, const nk_plan *plan, joining *self)
{
    const nk_join *spec = &plan->join;
    const bool has_order = !plan->any_order && (!spec->build_left || nk_join_only_tests(spec->kind));
    self->ordinals = !has_order ? 0 : spec->kind == NK_JOIN_FULL ? 2 : 1;
    const int left = plan->inputs[LEFT]->column_count;
    int *outputs;
    nk_field *fields;
    NK_SCRATCH(ctx, outputs, plan->column_count + 2);
    for (int c = 0; c < plan->column_count; c++) {
        const int whole = spec->outputs ? spec->outputs[c] : c;
        outputs[c] = whole + (has_order && whole >= left);
    }
    outputs[plan->column_count] = left;
    outputs[plan->column_count + 1] = left + 1 + plan->inputs[RIGHT]->column_count;
    NK_TRY(nk_fields_with_numbers(ctx, plan->column_count, plan->fields, self->ordinals, &fields));
    self->fields = fields;
    self->spec.outputs = outputs;
    self->spec.output_count = plan->column_count + self->ordinals;
    return NK_OK;
}

static nk_status join_all(nk_ctx *ctx, const nk_step *step, joining self, nk_hold **build, nk_consumer *into)
{
    nk_consumer in_parts = nk_in_parts(ctx, into);
    self.into = &in_parts;
    __attribute__((cleanup(parts_destroy))) parts split = {0};
    NK_TRY(split_inputs(ctx, step, &self, build, &split));
    return join_parts(ctx, &self, &split);
}

nk_status nk_join_spilled(nk_ctx *ctx, const nk_step *step, nk_hold **build)
{
    joining self = {step->run, step->plan->join, step->plan->join.build_left ? LEFT : RIGHT};
    NK_TRY(add_ordinals(ctx, step->plan, &self));
    if (self.ordinals == 0)
        return join_all(ctx, step, self, build, step->into);
    NK_AUTO(nk_hold) *result = NULL;
    NK_TRY(nk_hold_new(ctx, self.spec.output_count, self.fields, NK_SORT_BYTES_PER_ROW, &result));
    NK_TRY(join_all(ctx, step, self, build, &result->consumer));
    return nk_restore_order(ctx, step, result, self.ordinals);
}
