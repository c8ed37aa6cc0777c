/* Aggregates over SQL's frames, of any type.
 *
 * A frame that extends the one before it adds only its new rows. Any other is summed up from a tree over
 * blocks of rows, so nothing is ever subtracted and no frame costs more than its logarithm. */
#include "expr/windows/framed.h"

#include <math.h>

#include "expr/functions/decimal.h"
#include "kernel/word_loops.h"

enum {
    BLOCK_ROWS = 16
};

typedef enum {
    COUNT,
    SUM,
    MEAN,
    DEVIATIONS,
    MINIMUM,
    MAXIMUM,
    /* What SUM is for all but floats. */
    EXACT_SUM,
} statistic;

/* Of a run of rows. Zeroed, it is that of none. */
typedef struct {
    int64_t count;
    union {
        nk_int128 exact;
        nk_float_sum sum;
        struct {
            double mean, deviations;
        };
        int64_t row; /* of the extreme */
    };
} summary;

typedef struct {
    const nk_window_span *span;
    statistic wanted;
    bool overflowed;
    int64_t blocks;
    summary *tree; /* node n joins 2n and 2n + 1; the blocks start at node `blocks` */
} summing;

static nk_status bind_statistic(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const nk_type x = nk_operand_type(call, 0);
    const statistic wanted = call->function->code;
    const bool is_exact = x.id == NK_INT64 || x.id == NK_DURATION || x.id == NK_DECIMAL;
    call->type = wanted == COUNT ? nk_type_of(NK_INT64) : x;
    if (wanted == SUM && x.id == NK_DECIMAL)
        call->type.precision = NK_MAX_DECIMAL_PRECISION;
    call->can_fail = wanted == SUM && is_exact;
    const bool accepted = wanted == COUNT || wanted >= MINIMUM || x.id == NK_FLOAT64 || call->can_fail;
    return accepted && nk_takes_frame(call) ? NK_OK : nk_bind_refuse(ctx, call);
}

static int compare_rows(const nk_vector *x, int64_t a, int64_t b)
{
    const nk_scalar first = nk_vector_get(x, a), second = nk_vector_get(x, b);
    return nk_scalar_compare(&first, &second);
}

NK_INLINE bool is_below(const nk_vector *x, int64_t a, int64_t b)
{
    const int64_t *words = x->values;
    const double *numbers = x->values;
    if (x->type.id == NK_INT64 || x->type.id == NK_TIMESTAMP)
        return words[a] < words[b];
    if (x->type.id == NK_FLOAT64)
        return numbers[a] < numbers[b] || (isnan(numbers[b]) && !isnan(numbers[a]));
    return compare_rows(x, a, b) < 0;
}

NK_INLINE void join(summing *self, summary *into, const summary *other)
{
    const nk_vector *x = &self->span->operands[0];
    const int64_t before = into->count;
    if (!other->count)
        return;
    if (!before) {
        *into = *other;
        return;
    }
    into->count += other->count;
    if (self->wanted == EXACT_SUM) {
        self->overflowed |= __builtin_add_overflow(into->exact, other->exact, &into->exact);
    } else if (self->wanted == SUM || self->wanted == MEAN) {
        nk_float_sum_add(&into->sum, other->sum.high);
        into->sum.low += other->sum.low;
    } else if (self->wanted == DEVIATIONS) {
        const double gap = other->mean - into->mean;
        const double share = (double)other->count / (double)into->count;
        into->mean += gap * share;
        into->deviations += other->deviations + gap * gap * share * (double)before;
    } else if (self->wanted == MINIMUM ? is_below(x, other->row, into->row)
                                       : self->wanted == MAXIMUM && is_below(x, into->row, other->row)) {
        into->row = other->row;
    }
}

static void add_rows(summing *self, summary *into, int64_t begin, int64_t end)
{
    const nk_vector *x = &self->span->operands[0];
    for (int64_t row = begin; row < end; row++) {
        summary one = {!x->valid || x->valid[row]};
        if (self->wanted == EXACT_SUM)
            one.exact = x->type.id == NK_DECIMAL ? ((const nk_int128 *)x->values)[row]
                                                 : ((const int64_t *)x->values)[row];
        else if (self->wanted == SUM || self->wanted == MEAN)
            one.sum.high = ((const double *)x->values)[row];
        else if (self->wanted == DEVIATIONS)
            one.mean = ((const double *)x->values)[row];
        else
            one.row = row;
        join(self, into, &one);
    }
}

static nk_status plant_tree(nk_ctx *ctx, summing *self)
{
    const int64_t first = self->span->begin;
    self->blocks = (self->span->end - first) / BLOCK_ROWS;
    NK_SCRATCH_ZEROED(ctx, self->tree, 2 * self->blocks);
    for (int64_t i = 0; i < self->blocks; i++)
        add_rows(self, &self->tree[self->blocks + i], first + i * BLOCK_ROWS, first + (i + 1) * BLOCK_ROWS);
    for (int64_t node = self->blocks - 1; node > 0; node--) {
        self->tree[node] = self->tree[2 * node];
        join(self, &self->tree[node], &self->tree[2 * node + 1]);
    }
    return NK_OK;
}

static nk_status add_run(nk_ctx *ctx, summing *self, summary *into, int64_t begin, int64_t end)
{
    const int64_t first = self->span->begin;
    int64_t low = (begin - first + BLOCK_ROWS - 1) / BLOCK_ROWS;
    int64_t high = (end - first) / BLOCK_ROWS;
    if (high - low < 1) {
        add_rows(self, into, begin, end);
        return NK_OK;
    }
    if (!self->tree)
        NK_TRY(plant_tree(ctx, self));
    add_rows(self, into, begin, first + low * BLOCK_ROWS);
    add_rows(self, into, first + high * BLOCK_ROWS, end);
    for (low += self->blocks, high += self->blocks; low < high; low /= 2, high /= 2) {
        if (low % 2)
            join(self, into, &self->tree[low++]);
        if (high % 2)
            join(self, into, &self->tree[--high]);
    }
    return NK_OK;
}

/* The value at `source`, or a null if that is negative. */
static void copy_value(const nk_window_span *span, int64_t row, int64_t source)
{
    const nk_vector *x = &span->operands[0];
    const int64_t width = nk_type_width(x->type);
    memcpy((char *)span->values + row * width, (const char *)x->values + (source < 0 ? row : source) * width,
           (size_t)width);
    span->valid[row] = source >= 0 && (!x->valid || x->valid[source]);
}

static void write_result(summing *self, const summary *total, nk_range range, int64_t row)
{
    const nk_window_span *span = self->span;
    if (self->wanted == COUNT) {
        ((int64_t *)span->values)[row] = total->count;
        return;
    }
    span->valid[row] = total->count > 0;
    if (self->wanted == EXACT_SUM) {
        self->overflowed |= total->exact < range.low || total->exact > range.high;
        if (span->expr->type.id == NK_DECIMAL)
            ((nk_int128 *)span->values)[row] = total->exact;
        else
            ((int64_t *)span->values)[row] = (int64_t)total->exact;
    } else if (self->wanted == DEVIATIONS) {
        ((double *)span->values)[row] = isfinite(total->mean) ? total->deviations : NAN;
    } else if (self->wanted == SUM || self->wanted == MEAN) {
        const double divisor = self->wanted == MEAN ? (double)NK_MAX(total->count, 1) : 1;
        ((double *)span->values)[row] = nk_float_sum_value(total->sum) / divisor;
    } else {
        copy_value(span, row, total->count ? total->row : -1);
    }
}

static summing summing_over(const nk_window_span *span)
{
    const statistic wanted = span->expr->function->code;
    return (summing){span, wanted == SUM && span->expr->type.id != NK_FLOAT64 ? EXACT_SUM : wanted};
}

static nk_status check_sums(nk_ctx *ctx, const summing *self)
{
    return self->overflowed ? NK_FAIL(ctx, NK_OVERFLOW, "a sum over a window overflows") : NK_OK;
}

static nk_status summarise(nk_ctx *ctx, const nk_window_span *span, int count, const nk_carry *summaries)
{
    summing self = summing_over(span);
    summary outside = {0};
    for (int i = 0; i < count; i++) {
        summary one;
        memcpy(&one, &summaries[i], sizeof one);
        join(&self, &outside, &one);
    }
    const nk_range range = self.wanted == EXACT_SUM ? nk_type_range(span->expr->type) : (nk_range){0};
    nk_framer framer;
    NK_TRY(nk_framer_start(ctx, span, &framer));
    summary head = {0}; /* of the latest frame's first run */
    int64_t begin = span->begin, end = span->begin;
    for (int64_t row = span->begin; row < span->to; row++) {
        nk_framed_rows frame;
        nk_framer_next(&framer, row, &frame);
        if (row < span->from)
            continue;
        summary total = {0};
        if (frame.count) {
            if (frame.runs[0].begin != begin || frame.runs[0].end < end) {
                head = total;
                begin = end = frame.runs[0].begin;
            }
            NK_TRY(add_run(ctx, &self, &head, end, frame.runs[0].end));
            end = frame.runs[0].end;
            total = head;
        }
        for (int i = 1; i < frame.count; i++)
            NK_TRY(add_run(ctx, &self, &total, frame.runs[i].begin, frame.runs[i].end));
        join(&self, &total, &outside);
        write_result(&self, &total, range, row);
        if ((row + 1) % NK_MAX_BATCH_ROWS == 0)
            NK_TRY(nk_ctx_check(ctx));
    }
    return check_sums(ctx, &self);
}

static nk_status run_statistic(nk_ctx *ctx, const nk_window_span *span)
{
    return summarise(ctx, span, 0, NULL);
}

static nk_status bind_pick(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    call->type = nk_operand_type(call, 0);
    return nk_takes_frame(call) ? NK_OK : nk_bind_refuse(ctx, call);
}

/* The rows of a partition that count for a pick, where not all do. */
typedef struct {
    uint32_t *before; /* how many of them lie before each row, and before the end */
    uint32_t *rows;
} counted_rows;

static nk_status count_values(nk_ctx *ctx, const nk_window_span *span, counted_rows *out)
{
    NK_SCRATCH_ZEROED(ctx, out->before, span->end - span->begin + 1);
    NK_SCRATCH(ctx, out->rows, span->end - span->begin);
    for (int64_t i = 0; i < span->end - span->begin; i++) {
        out->rows[out->before[i]] = (uint32_t)(span->begin + i);
        out->before[i + 1] = out->before[i] + span->operands[0].valid[span->begin + i];
    }
    return NK_OK;
}

/* -1 if the frame has no such row. */
static int64_t row_at(const nk_window_span *span, const nk_framed_rows *frame, const counted_rows *counted,
                      int64_t place)
{
    int64_t left = place < 0 ? -place : place;
    for (int i = 0; left > 0 && i < frame->count; i++) {
        const int run = place < 0 ? frame->count - 1 - i : i;
        const int64_t begin =
            counted->rows ? counted->before[frame->runs[run].begin - span->begin] : frame->runs[run].begin;
        const int64_t end =
            counted->rows ? counted->before[frame->runs[run].end - span->begin] : frame->runs[run].end;
        const int64_t found = place < 0 ? end - left : begin + left - 1;
        if (left <= end - begin)
            return counted->rows ? counted->rows[found] : found;
        left -= end - begin;
    }
    return -1;
}

static nk_status run_pick(nk_ctx *ctx, const nk_window_span *span)
{
    nk_framer framer;
    counted_rows counted = {0};
    NK_TRY(nk_framer_start(ctx, span, &framer));
    if (framer.options[NK_FRAMED_SKIPS_NULLS] && span->operands[0].valid)
        NK_TRY(count_values(ctx, span, &counted));
    for (int64_t row = span->begin; row < span->end; row++) {
        nk_framed_rows frame;
        nk_framer_next(&framer, row, &frame);
        copy_value(span, row, row_at(span, &frame, &counted, framer.options[NK_FRAMED_PLACE]));
    }
    return NK_OK;
}

static const nk_window_method summarising = {run_statistic, .needs_ties = true};
static const nk_window_method picking = {run_pick, .needs_ties = true, .only_moves = true};

bool nk_is_framed(const nk_expr *call)
{
    return call->function->window == &summarising || call->function->window == &picking;
}

/* As many of the first rows that count as the place is from the start, or of the last. */
static nk_status condense_pick(nk_ctx *ctx, const nk_window_span *span, nk_condensed *out)
{
    const int64_t place = nk_framed_option(span->expr, NK_FRAMED_PLACE);
    const uint8_t *valid =
        nk_framed_option(span->expr, NK_FRAMED_SKIPS_NULLS) ? span->operands[0].valid : NULL;
    const int64_t rows = span->end - span->begin;
    const int64_t most = place < 0 ? -NK_MAX(place, -rows) : NK_MIN(place, rows);
    NK_SCRATCH(ctx, out->rows, most);
    for (int64_t i = 0; i < rows && out->count < most; i++) {
        const int64_t row = place < 0 ? span->end - 1 - i : span->begin + i;
        if (valid && !valid[row])
            continue;
        out->rows[place < 0 ? most - 1 - out->count : out->count] = (uint32_t)row;
        out->count++;
    }
    out->rows += place < 0 ? most - out->count : 0;
    return NK_OK;
}

nk_status nk_framed_condense(nk_ctx *ctx, const nk_window_span *span, nk_condensed *out)
{
    static_assert(sizeof(summary) <= sizeof out->summary, "it fits");
    *out = (nk_condensed){0};
    if (span->expr->function->window == &picking)
        return condense_pick(ctx, span, out);
    summing self = summing_over(span);
    summary all = {0};
    add_rows(&self, &all, span->begin, span->end);
    if (self.wanted != MINIMUM && self.wanted != MAXIMUM) {
        memcpy(&out->summary, &all, sizeof all);
        return check_sums(ctx, &self);
    }
    NK_SCRATCH(ctx, out->rows, 1);
    out->rows[0] = (uint32_t)all.row;
    out->count = all.count > 0;
    return NK_OK;
}

nk_status nk_framed_run_part(nk_ctx *ctx, const nk_window_span *span, int count, const nk_carry *summaries)
{
    return span->expr->function->window == &picking ? run_pick(ctx, span)
                                                    : summarise(ctx, span, count, summaries);
}

#define FORM(name, operands, bind, code_, rule, method)                                       \
    {                                                                                         \
        name, operands, bind, .code = (code_), .options = NK_FRAMED_OPTIONS, .nulls = (rule), \
                              .window = &(method)                                             \
    }
#define FRAMED(name, ...) FORM("frame_" name, 1, __VA_ARGS__), FORM("frame_" name "_by", 3, __VA_ARGS__)

const nk_function nk_framed_windows[] = {
    FRAMED("count", bind_statistic, COUNT, NK_NULL_NEVER, summarising),
    FRAMED("sum", bind_statistic, SUM, NK_NULL_ADDED, summarising),
    FRAMED("mean", bind_statistic, MEAN, NK_NULL_ADDED, summarising),
    FRAMED("squared_deviations", bind_statistic, DEVIATIONS, NK_NULL_ADDED, summarising),
    FRAMED("min", bind_statistic, MINIMUM, NK_NULL_ADDED, summarising),
    FRAMED("max", bind_statistic, MAXIMUM, NK_NULL_ADDED, summarising),
    FRAMED("pick", bind_pick, 0, NK_NULL_ADDED, picking),
    {0},
};
