/* The co-deviations and the correlation of pairs of integers. Their sums are exact, so that no values need be
 * held for the result's bits to be the same in any order of rows. */
#include "expr/accumulator.h"
#include "expr/pair.h"

/* 192 bits, which no number of products of two 64-bit integers overflows. */
typedef struct __attribute__((packed, aligned(8))) {
    unsigned __int128 low;
    int64_t high;
} wide;

typedef struct __attribute__((packed, aligned(8))) {
    nk_int128 x;
    nk_int128 y;
    wide xx;
    wide yy;
    wide xy;
} sums;

/* Those of small values, which is quicker. The squares bound the rest. */
typedef struct {
    int64_t x;
    int64_t y;
    int64_t xx;
    int64_t yy;
    int64_t xy;
} narrow_sums;

typedef struct {
    narrow_sums recent;
    sums earlier;
} state;

NK_INLINE wide plus(wide a, wide b)
{
    const unsigned __int128 low = a.low + b.low;
    return (wide){low, a.high + b.high + (low < b.low)};
}

NK_INLINE wide widen(nk_int128 value)
{
    return (wide){(unsigned __int128)value, -(value < 0)};
}

static double as_double(wide value)
{
    const bool is_negative = value.high < 0;
    if (is_negative)
        value = plus((wide){~value.low, ~value.high}, widen(1));
    const double size = (double)value.high * 0x1p128 + (double)value.low;
    return is_negative ? -size : size;
}

static sums plus_sums(sums a, sums b)
{
    return (sums){a.x + b.x, a.y + b.y, plus(a.xx, b.xx), plus(a.yy, b.yy), plus(a.xy, b.xy)};
}

static sums total_of(const state *self)
{
    const narrow_sums recent = self->recent;
    return plus_sums(self->earlier,
                     (sums){recent.x, recent.y, widen(recent.xx), widen(recent.yy), widen(recent.xy)});
}

/* As a cast to a float would. */
static nk_int128 rounded(int64_t value)
{
    return (double)value < 0x1p63 ? (int64_t)(double)value : INT64_MAX;
}

/* Also empties the narrow sums. */
__attribute__((noinline)) static void add_widely(state *self, int64_t first, int64_t second)
{
    const nk_int128 x = rounded(first);
    const nk_int128 y = rounded(second);
    *self =
        (state){.earlier = plus_sums(total_of(self), (sums){x, y, widen(x * x), widen(y * y), widen(x * y)})};
}

/* Adds nothing, and is false, if that might overflow. */
NK_INLINE bool add_narrowly(narrow_sums *own, int64_t x, int64_t y)
{
    const uint64_t offset = 1ULL << 30;
    if (NK_UNLIKELY((((uint64_t)x + offset) | ((uint64_t)y + offset)) >> 31 |
                    (uint64_t)(own->xx | own->yy) >> 62))
        return false;
    *own = (narrow_sums){own->x + x, own->y + y, own->xx + x * x, own->yy + y * y, own->xy + x * y};
    return true;
}

NK_INLINE int64_t integer_of(uint64_t order_word)
{
    return (int64_t)(order_word ^ 1ULL << 63);
}

NK_INLINE void add_pair(state *own, nk_int128 pair)
{
    const int64_t x = integer_of(nk_pair_first(pair));
    const int64_t y = integer_of(nk_pair_second(pair));
    if (!add_narrowly(&own->recent, x, y))
        add_widely(own, x, y);
}

static nk_status update_sums(nk_ctx *ctx, void *states, const nk_update *update)
{
    const nk_int128 *pairs = update->values.values;
    const uint32_t *groups = update->groups;
    for (int64_t i = 0, count = update->values.length; i < count; i++)
        add_pair((state *)states + groups[i], pairs[i]);
    return NK_OK;
}

/* Sums as if the values were small, and does it again with care if they were not. */
static nk_status reduce_sums(nk_ctx *ctx, void *own, const nk_vector *values)
{
    const nk_int128 *pairs = values->values;
    const uint64_t offset = 1 << 22;
    uint64_t sizes = 0, sx = 0, sy = 0, xx = 0, yy = 0, xy = 0;
    for (int64_t i = 0, count = values->length; i < count; i++) {
        const uint64_t x = (uint64_t)integer_of(nk_pair_first(pairs[i]));
        const uint64_t y = (uint64_t)integer_of(nk_pair_second(pairs[i]));
        sizes |= (x + offset) | (y + offset);
        sx += x;
        sy += y;
        xx += x * x;
        yy += y * y;
        xy += x * y;
    }
    state *self = own;
    if (sizes < 2 * offset && values->length < 1 << 18) {
        self->earlier = plus_sums(self->earlier, (sums){(int64_t)sx, (int64_t)sy, widen((int64_t)xx),
                                                        widen((int64_t)yy), widen((int64_t)xy)});
        return NK_OK;
    }
    for (int64_t i = 0; i < values->length; i++)
        add_pair(self, pairs[i]);
    return NK_OK;
}

static nk_status merge_sums(nk_ctx *ctx, void *states, const nk_merge *merge)
{
    for (int64_t i = 0; i < merge->count; i++) {
        state *own = (state *)states + merge->groups[i];
        own->earlier = plus_sums(own->earlier, total_of((const state *)merge->from + merge->from_groups[i]));
    }
    return NK_OK;
}

/* A sum as count * nearest + rest, where `nearest` is the integer closest to the mean. */
typedef struct {
    nk_int128 sum;
    int64_t nearest;
    int64_t rest;
} centred;

static centred centre(nk_int128 sum, int64_t count)
{
    const int64_t nearest = (int64_t)((sum + (sum < 0 ? -count : count) / 2) / count);
    return (centred){sum, nearest, (int64_t)(sum - (nk_int128)nearest * count)};
}

/* The products of distances from the two nearest integers are summed exactly. What the means' fractions then
 * take from a sum of squares is at most half of it, so no digits cancel. */
static double co_deviations(wide products, centred x, centred y, int64_t count)
{
    const nk_int128 factor = -(nk_int128)x.nearest;
    const nk_int128 upper = factor * (y.sum >> 64);
    products = plus(products, (wide){(unsigned __int128)upper << 64, (int64_t)(upper >> 64)});
    products = plus(products, widen(factor * (uint64_t)y.sum));
    products = plus(products, widen(-(nk_int128)y.nearest * x.rest));
    return as_double(products) - (double)x.rest * (double)y.rest / (double)count;
}

static nk_status finish_sums(const nk_finish *finish, bool scaled, double *out)
{
    for (int64_t group = 0; group < finish->count; group++) {
        const sums own = total_of((const state *)finish->states + group);
        const int64_t count = NK_MAX(1, finish->values_seen[group]);
        const centred x = centre(own.x, count);
        const centred y = centre(own.y, count);
        out[group] = co_deviations(own.xy, x, y, count);
        if (scaled)
            out[group] = nk_correlation(out[group], co_deviations(own.xx, x, x, count),
                                        co_deviations(own.yy, y, y, count));
    }
    return NK_OK;
}

static nk_status finish_co_deviations(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    return finish_sums(finish, false, out);
}

static nk_status finish_correlation(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    return finish_sums(finish, true, out);
}

static const nk_accumulator SUMS = {sizeof(state), update_sums, reduce_sums, merge_sums, NK_STATE_WORDS};

bool nk_bind_integer_co_deviations(nk_type type, nk_aggregate_method *out)
{
    *out = (nk_aggregate_method){nk_type_of(NK_FLOAT64), &SUMS, finish_co_deviations};
    return type.id == NK_DECIMAL;
}

bool nk_bind_integer_correlation(nk_type type, nk_aggregate_method *out)
{
    *out = (nk_aggregate_method){nk_type_of(NK_FLOAT64), &SUMS, finish_correlation};
    return type.id == NK_DECIMAL;
}
