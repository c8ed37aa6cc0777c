/* Moving statistics that need the frame's values in order: quantiles, ranks and counts of distinct values.
 *
 * Rows are taken in stretches, each at least as long as its first frame. Short frames are kept as a sorted
 * array. For long ones, all values that the stretch will see are sorted once, and a Fenwick tree counts those
 * that are in the frame. Either way equal values stay in row order. */
#include "expr/windows/frame.h"

enum {
    MEDIAN,
    LINEAR,
    LOWER,
    HIGHER,
    NEAREST,
    MIDPOINT,
    RANK,
    RELATIVE_RANK,
    DISTINCT
};

enum {
    STRETCH_ROWS = 4096,
    MOST_IN_ARRAY = 512,
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
};

typedef struct {
    nk_samples x;
    int64_t begin, end; /* the rows that are in */
    int64_t count;      /* of their values */
    int64_t distinct;   /* kept only if `counts_distinct` */
    bool counts_distinct;
    double *sorted;
    /* The rest is for long frames. `sorted` then has all `size` values of the stretch. */
    uint32_t *tree;
    uint32_t *rows;   /* of each sorted value, less `base` */
    uint32_t *places; /* the other way round */
    int64_t base;
    int64_t size;
} ordered;

/* How many of the sorted values are below `value`, or with `or_equal` not above it. */
NK_INLINE int64_t bisect(const double *sorted, int64_t count, double value, bool or_equal)
{
    int64_t low = 0;
    for (; count > 1; count -= count / 2) {
        const double middle = sorted[low + count / 2 - 1];
        low += -(int64_t)(or_equal ? middle <= value : middle < value) & (count / 2);
    }
    return low + (count > 0 && (or_equal ? sorted[low] <= value : sorted[low] < value));
}

/* Whether the sorted value at `other` equals the one at `place`, and is in the frame. */
NK_INLINE bool has_twin(const ordered *set, int64_t place, int64_t other)
{
    if (other < 0 || other >= (set->tree ? set->size : set->count) ||
        set->sorted[other] != set->sorted[place])
        return false;
    return !set->tree ||
           (set->base + set->rows[other] >= set->begin && set->base + set->rows[other] < set->end);
}

NK_INLINE void tally(ordered *set, int64_t place, uint32_t change)
{
    for (int64_t node = place + 1; node <= set->size && !set->counts_distinct; node += node & -node)
        set->tree[node] += change;
}

NK_INLINE void enter(ordered *set, int64_t row)
{
    const double value = set->x.values[row];
    const int64_t place =
        set->tree ? set->places[row - set->base] : bisect(set->sorted, set->count, value, true);
    if (set->tree) {
        tally(set, place, 1);
    } else {
        memmove(set->sorted + place + 1, set->sorted + place, (size_t)(set->count - place) * sizeof(double));
        set->sorted[place] = value;
    }
    set->count++;
    set->distinct += set->counts_distinct && !has_twin(set, place, place - 1);
}

NK_INLINE void leave(ordered *set, int64_t row)
{
    const int64_t place =
        set->tree ? set->places[row - set->base] : bisect(set->sorted, set->count, set->x.values[row], false);
    set->distinct -= set->counts_distinct && !has_twin(set, place, place + 1);
    set->count--;
    if (set->tree)
        tally(set, place, UINT32_MAX);
    else
        memmove(set->sorted + place, set->sorted + place + 1, (size_t)(set->count - place) * sizeof(double));
}

NK_INLINE void move_to(ordered *set, const nk_frame *frame)
{
    for (; set->begin < NK_MIN(frame->begin, set->end); set->begin++)
        if (nk_has_sample(set->x, set->begin))
            leave(set, set->begin);
    set->begin = frame->begin;
    for (set->end = NK_MAX(set->end, set->begin); set->end < frame->end; set->end++)
        if (nk_has_sample(set->x, set->end))
            enter(set, set->end);
}

/* The value with `before` others before it. */
NK_INLINE double nth(const ordered *set, int64_t before)
{
    if (!set->tree)
        return set->sorted[before];
    int64_t place = 0;
    for (int64_t step = (int64_t)1 << (63 - __builtin_clzll((uint64_t)set->size)); step > 0; step /= 2) {
        const int64_t passed = place + step <= set->size ? set->tree[place + step] : INT64_MAX;
        const int64_t taken = -(int64_t)(passed <= before);
        before -= passed & taken;
        place += step & taken;
    }
    return set->sorted[place];
}

NK_INLINE double count_below(const ordered *set, double value, bool or_equal)
{
    if (!set->tree)
        return (double)bisect(set->sorted, set->count, value, or_equal);
    int64_t count = 0;
    for (int64_t node = bisect(set->sorted, set->size, value, or_equal); node > 0; node &= node - 1)
        count += set->tree[node];
    return (double)count;
}

/* Bits that sort as the number does, and are the same for both zeros. */
NK_INLINE uint64_t sort_key(double value)
{
    value += 0.0;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits ^ (-(bits >> 63) | (uint64_t)1 << 63);
}

typedef struct {
    uint64_t key;
    uint32_t row;
} keyed_row;

/* A stable radix sort. The result is in `*items`, which may have changed places with `spare`. */
static nk_status sort_rows(nk_ctx *ctx, keyed_row **items, keyed_row *spare, int64_t count)
{
    for (int shift = 0; shift < 64 && count > 1; shift += DIGIT_BITS) {
        NK_TRY(nk_ctx_check(ctx));
        keyed_row *from = *items;
        int64_t starts[DIGITS + 1] = {0};
        for (int64_t i = 0; i < count; i++)
            starts[(from[i].key >> shift) % DIGITS + 1]++;
        if (starts[(from[0].key >> shift) % DIGITS + 1] == count)
            continue;
        for (int digit = 0; digit < DIGITS; digit++)
            starts[digit + 1] += starts[digit];
        for (int64_t i = 0; i < count; i++)
            spare[starts[(from[i].key >> shift) % DIGITS]++] = from[i];
        *items = spare;
        spare = from;
    }
    return NK_OK;
}

/* Makes an empty set ready for long frames among the rows up to `end`. */
static nk_status plant_tree(nk_ctx *ctx, ordered *set, int64_t end)
{
    const int64_t rows = end - set->base;
    NK_SCRATCH(ctx, set->sorted, rows);
    NK_SCRATCH(ctx, set->rows, rows);
    NK_SCRATCH(ctx, set->places, rows);
    NK_SCRATCH_ZEROED(ctx, set->tree, rows + 1);
    NK_SCRATCH_SCOPE(ctx);
    keyed_row *items;
    NK_SCRATCH(ctx, items, 2 * rows);
    for (int64_t row = set->base; row < end; row++)
        if (nk_has_sample(set->x, row))
            items[set->size++] = (keyed_row){sort_key(set->x.values[row]), (uint32_t)(row - set->base)};
    NK_TRY(sort_rows(ctx, &items, items + rows, set->size));
    for (int64_t place = 0; place < set->size; place++) {
        set->rows[place] = items[place].row;
        set->places[items[place].row] = (uint32_t)place;
        set->sorted[place] = set->x.values[set->base + items[place].row];
    }
    return NK_OK;
}

NK_INLINE double quantile(const ordered *set, int code, double fraction)
{
    const double place = fraction * (double)(set->count - 1);
    const int64_t lower = (int64_t)place;
    const double beyond = place - (double)lower;
    if (beyond == 0 || code == LOWER)
        return nth(set, lower);
    if (code == HIGHER || code == NEAREST)
        return nth(set, code == HIGHER ? lower + 1 : (int64_t)nearbyint(place));
    const double low = nth(set, lower);
    const double high = nth(set, lower + 1);
    return code == LINEAR ? low + (high - low) * beyond : (low + high) / 2;
}

/* Of the frame's last row. `among_ties` goes from 0, the first place that they share, to 1, the last. */
NK_INLINE double rank(const ordered *set, double among_ties)
{
    if (!nk_has_sample(set->x, set->end - 1))
        return NAN;
    const double value = set->x.values[set->end - 1];
    const double first = count_below(set, value, false) + 1;
    return first + (count_below(set, value, true) - first) * among_ties;
}

NK_INLINE double result(const ordered *set, int code, double parameter)
{
    if (code == DISTINCT)
        return (double)set->distinct;
    if (set->count == 0)
        return NAN;
    if (code == RANK || code == RELATIVE_RANK)
        return rank(set, parameter) / (code == RANK ? 1 : (double)set->count);
    return quantile(set, code, code == MEDIAN ? 0.5 : parameter);
}

static nk_status run_stretch(nk_ctx *ctx, const nk_window_span *span, nk_frame frame, int64_t row,
                             int64_t stop)
{
    NK_SCRATCH_SCOPE(ctx);
    nk_frame ahead = frame;
    int64_t longest = 0;
    for (int64_t later = row; later < stop; later++) {
        nk_frame_advance(&ahead, later);
        longest = NK_MAX(longest, ahead.end - ahead.begin);
    }
    const int code = span->expr->function->code;
    double array[MOST_IN_ARRAY];
    ordered set = {
        nk_samples_of(span, 0), frame.begin,        frame.begin, .counts_distinct = code == DISTINCT,
        .sorted = array,        .base = frame.begin};
    if (longest > MOST_IN_ARRAY)
        NK_TRY(plant_tree(ctx, &set, ahead.end));
    const int64_t least = nk_option(span->expr, NK_FRAME_LEAST)->value.int64;
    const double parameter = nk_frame_parameter(span->expr, 0);
    for (double *out = span->values; row < stop; row++) {
        if (row % STRETCH_ROWS == 0)
            NK_TRY(nk_ctx_check(ctx));
        nk_frame_advance(&frame, row);
        move_to(&set, &frame);
        out[row] = set.count < least ? NAN : result(&set, code, parameter);
    }
    return NK_OK;
}

static nk_status run_ordered(nk_ctx *ctx, const nk_window_span *span)
{
    const double parameter = nk_frame_parameter(span->expr, 0);
    if (!(parameter >= 0 && parameter <= 1))
        return NK_FAIL(ctx, NK_VALUE, "%s takes a fraction from 0 to 1", span->expr->function->name);
    nk_frame frame;
    NK_TRY(nk_frame_start(ctx, span, &frame));
    for (int64_t row = span->from; row < span->to;) {
        nk_frame_seek(&frame, row);
        const int64_t stop = NK_MIN(span->to, row + NK_MAX(STRETCH_ROWS, 4 * (frame.end - frame.begin)));
        NK_TRY(run_stretch(ctx, span, frame, row, stop));
        row = stop;
    }
    return NK_OK;
}

static const nk_window_method in_order = {run_ordered, .divisible = true,
                                          .is_worth_dividing = nk_frames_are_short, .reach = nk_frame_reach};

const nk_function nk_moving_order_windows[] = {
    NK_MOVING("median", 1, 0, MEDIAN, &in_order),
    NK_MOVING("quantile_linear", 1, 1, LINEAR, &in_order),
    NK_MOVING("quantile_lower", 1, 1, LOWER, &in_order),
    NK_MOVING("quantile_higher", 1, 1, HIGHER, &in_order),
    NK_MOVING("quantile_nearest", 1, 1, NEAREST, &in_order),
    NK_MOVING("quantile_midpoint", 1, 1, MIDPOINT, &in_order),
    NK_MOVING("rank", 1, 1, RANK, &in_order),
    NK_MOVING("relative_rank", 1, 1, RELATIVE_RANK, &in_order),
    NK_MOVING("distinct", 1, 0, DISTINCT, &in_order),
    {0},
};
