/* The aggregates of distances from the mean. They hold their values, so that their bits do not depend on how
 * rows were split among threads. Distances are taken from the least value first: those are exact for close
 * values, and all zero for equal ones. */
#include <math.h>

#include "expr/pair.h"
#include "expr/value_list.h"
#include "kernel/word_loops.h"
#include "kernel/words.h"

enum {
    PIECE = 512
};

static double sum(const double *values, int64_t count)
{
    nk_float_sum total = {0};
    NK_KERNELS(nk_word_kernels)->sum_floats(values, count, &total);
    return nk_float_sum_value(total);
}

static double least_in(const double *values, int64_t count, double least)
{
    double lanes[] = {least, least, least, least};
    int64_t i = 0;
    for (; i + 4 <= count; i += 4) {
        for (int lane = 0; lane < 4; lane++)
            lanes[lane] = NK_MIN(lanes[lane], values[i + lane]);
    }
    for (; i < count; i++)
        least = NK_MIN(least, values[i]);
    return NK_MIN(NK_MIN(NK_MIN(lanes[0], lanes[1]), NK_MIN(lanes[2], lanes[3])), least);
}

/* The sum of (value - least - mean) to that power. */
NK_INLINE double sum_of_powers(const nk_value_block *list, double least, double mean, int power)
{
    const nk_word_kernels *kernels = NK_KERNELS(nk_word_kernels);
    nk_float_sum total = {0};
    double terms[2 * PIECE];
    int64_t held = 0;
    for (; list; list = list->next) {
        for (int64_t start = 0; start < list->used; start += PIECE) {
            const double *values = (const double *)list->words + start;
            const int64_t count = NK_MIN(PIECE, list->used - start);
            for (int64_t i = 0; i < count; i++) {
                const double distance = values[i] - least - mean;
                const double square = distance * distance;
                terms[held + i] = power == 1 ? distance
                                             : square * (power == 2   ? 1
                                                         : power == 3 ? distance
                                                                      : square);
            }
            held += count;
            if (held >= PIECE) {
                kernels->sum_floats(terms, held, &total);
                held = 0;
            }
        }
    }
    kernels->sum_floats(terms, held, &total);
    return nk_float_sum_value(total);
}

NK_INLINE nk_status finish_powers(const nk_finish *finish, int power, double *out)
{
    for (int64_t group = 0; group < finish->count; group++) {
        const nk_value_block *list = nk_value_list_of(finish, group);
        double least = INFINITY;
        for (const nk_value_block *block = list; block; block = block->next)
            least = least_in((const double *)block->words, block->used, least);
        const double mean = sum_of_powers(list, least, 0, 1) / (double)finish->values_seen[group];
        out[group] = sum_of_powers(list, least, mean, power);
    }
    return NK_OK;
}

static nk_status finish_squares(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    return finish_powers(finish, 2, out);
}

static nk_status finish_cubes(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    return finish_powers(finish, 3, out);
}

static nk_status finish_fourth_powers(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    return finish_powers(finish, 4, out);
}

static void centre(double *values, int64_t count)
{
    const double least = least_in(values, count, INFINITY);
    for (int64_t i = 0; i < count; i++)
        values[i] -= least;
    const double mean = sum(values, count) / (double)count;
    for (int64_t i = 0; i < count; i++)
        values[i] -= mean;
}

static double sum_of_products(const double *a, const double *b, int64_t count, double *room)
{
    for (int64_t i = 0; i < count; i++)
        room[i] = a[i] * b[i];
    return sum(room, count);
}

static nk_status finish_pairs(nk_ctx *ctx, const nk_finish *finish, bool scaled, double *out)
{
    for (int64_t group = 0; group < finish->count; group++) {
        NK_SCRATCH_SCOPE(ctx);
        const int64_t count = finish->values_seen[group];
        uint64_t *words;
        double *x;
        NK_SCRATCH(ctx, words, 2 * count);
        NK_SCRATCH(ctx, x, 2 * count);
        double *y = x + count;
        int64_t place = 0;
        for (const nk_value_block *block = nk_value_list_of(finish, group); block; block = block->next) {
            for (int64_t i = 0; i < block->used; i++, place++) {
                words[place] = nk_pair_first(((const nk_int128 *)block->words)[i]);
                words[count + place] = nk_pair_second(((const nk_int128 *)block->words)[i]);
            }
        }
        nk_order_words_to_values(words, 2 * count, nk_type_of(NK_FLOAT64), x);
        centre(x, count);
        centre(y, count);
        double *room = (double *)words;
        out[group] = sum_of_products(x, y, count, room);
        if (scaled)
            out[group] = nk_correlation(out[group], sum_of_products(x, x, count, room),
                                        sum_of_products(y, y, count, room));
    }
    return NK_OK;
}

static nk_status finish_co_deviations(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    return finish_pairs(ctx, finish, false, out);
}

static nk_status finish_correlation(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    return finish_pairs(ctx, finish, true, out);
}

bool nk_bind_squared_deviations(nk_type type, nk_aggregate_method *out)
{
    *out = (nk_aggregate_method){nk_type_of(NK_FLOAT64), &nk_double_lists, finish_squares};
    return nk_aggregate_is_numeric(type);
}

bool nk_bind_cubed_deviations(nk_type type, nk_aggregate_method *out)
{
    *out = (nk_aggregate_method){nk_type_of(NK_FLOAT64), &nk_double_lists, finish_cubes};
    return nk_aggregate_is_numeric(type);
}

bool nk_bind_fourth_deviations(nk_type type, nk_aggregate_method *out)
{
    *out = (nk_aggregate_method){nk_type_of(NK_FLOAT64), &nk_double_lists, finish_fourth_powers};
    return nk_aggregate_is_numeric(type);
}

bool nk_bind_co_deviations(nk_type type, nk_aggregate_method *out)
{
    *out = (nk_aggregate_method){nk_type_of(NK_FLOAT64), &nk_pair_lists, finish_co_deviations};
    return type.id == NK_DECIMAL;
}

bool nk_bind_correlation(nk_type type, nk_aggregate_method *out)
{
    *out = (nk_aggregate_method){nk_type_of(NK_FLOAT64), &nk_pair_lists, finish_correlation};
    return type.id == NK_DECIMAL;
}
