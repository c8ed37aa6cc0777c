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

/* The integer of an order word, rounded as a cast to a float would. */
NK_INLINE int64_t value_of(uint64_t word)
{
    const int64_t value = (int64_t)(word ^ 1ULL << 63);
    if (__builtin_expect((uint64_t)value + (1ULL << 53) <= 1ULL << 54, true))
        return value;
    return (double)value < 0x1p63 ? (int64_t)(double)value : INT64_MAX;
}

static nk_status update_sums(nk_ctx *ctx, void *states, const nk_update *update)
{
    const nk_int128 *pairs = update->values.values;
    const uint32_t *groups = update->groups;
    for (int64_t i = 0, count = update->values.length; i < count; i++) {
        const int64_t x = value_of(nk_pair_first(pairs[i]));
        const int64_t y = value_of(nk_pair_second(pairs[i]));
        sums *own = (sums *)states + groups[i];
        own->x += x;
        own->y += y;
        own->xx = plus(own->xx, (wide){(unsigned __int128)((nk_int128)x * x)});
        own->yy = plus(own->yy, (wide){(unsigned __int128)((nk_int128)y * y)});
        own->xy = plus(own->xy, widen((nk_int128)x * y));
    }
    return NK_OK;
}

static nk_status merge_sums(nk_ctx *ctx, void *states, const nk_merge *merge)
{
    for (int64_t i = 0; i < merge->count; i++) {
        const sums *from = (const sums *)merge->from + merge->from_groups[i];
        sums *own = (sums *)states + merge->groups[i];
        *own = (sums){own->x + from->x, own->y + from->y, plus(own->xx, from->xx), plus(own->yy, from->yy),
                      plus(own->xy, from->xy)};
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
        const sums *own = (const sums *)finish->states + group;
        const int64_t count = NK_MAX(1, finish->values_seen[group]);
        const centred x = centre(own->x, count);
        const centred y = centre(own->y, count);
        out[group] = co_deviations(own->xy, x, y, count);
        if (scaled)
            out[group] = nk_correlation(out[group], co_deviations(own->xx, x, x, count),
                                        co_deviations(own->yy, y, y, count));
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

static const nk_accumulator SUMS = {sizeof(sums), update_sums, NULL, merge_sums, NK_STATE_WORDS};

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
