/* Trends by comparing neighbours; repeats and codes by a table of the values' range. */
#include "kernel/survey.h"

#include "base/pool.h"
#include "kernel/words.h"

enum {
    BLOCK = 1024, /* compared without a branch */
    WORD_BITS = 64,
    RANGE_PER_VALUE = 4,
    RANGE_ALWAYS = 1 << 16,
};

nk_trend nk_survey_trend(const int64_t *values, int64_t count)
{
    bool has_tie = false;
    for (int64_t first = 1; first < count; first += BLOCK) {
        const int64_t end = NK_MIN(count, first + BLOCK);
        bool falls = false;
        for (int64_t i = first; i < end; i++) {
            falls |= values[i] < values[i - 1];
            has_tie |= values[i] == values[i - 1];
        }
        if (falls)
            return NK_UNORDERED;
    }
    return has_tie ? NK_NEVER_FALLING : NK_RISING;
}

nk_status nk_survey_repeats(nk_ctx *ctx, const int64_t *values, int64_t count, nk_repeats *out)
{
    const nk_trend trend = nk_survey_trend(values, count);
    if (trend != NK_UNORDERED) {
        *out = trend == NK_RISING ? NK_DISTINCT : NK_REPEATED;
        return NK_OK;
    }
    int64_t least;
    int64_t greatest;
    nk_int64_range(values, NULL, count, &least, &greatest);
    const uint64_t last_word = ((uint64_t)greatest - (uint64_t)least) / WORD_BITS;
    if (last_word >= (uint64_t)count) {
        *out = NK_TOO_SPARSE;
        return NK_OK;
    }
    NK_AUTO_FREE uint64_t *seen = NULL;
    NK_NEW_ZEROED(ctx, seen, (int64_t)last_word + 1);
    uint64_t repeated = 0;
    for (int64_t i = 0; i < count && !repeated; i++) {
        NK_TRY(nk_ctx_check_row(ctx, i));
        const uint64_t place = (uint64_t)values[i] - (uint64_t)least;
        const uint64_t bit = (uint64_t)1 << place % WORD_BITS;
        repeated = seen[place / WORD_BITS] & bit;
        seen[place / WORD_BITS] |= bit;
    }
    *out = repeated ? NK_REPEATED : NK_DISTINCT;
    return NK_OK;
}

nk_status nk_survey_codes(nk_ctx *ctx, const int64_t *values, int64_t count, bool sort, int32_t *codes,
                          int64_t *distinct, int64_t *out)
{
    int64_t least;
    int64_t greatest;
    nk_int64_range(values, NULL, count, &least, &greatest);
    const uint64_t last = (uint64_t)greatest - (uint64_t)least;
    *out = -1;
    if (count == 0 || count >= INT32_MAX || last >= (uint64_t)NK_MAX(RANGE_ALWAYS, RANGE_PER_VALUE * count))
        return NK_OK;
    NK_AUTO_FREE int32_t *numbers = NULL; /* each value's code and 1, or 0 if it has not been seen */
    NK_NEW_ZEROED(ctx, numbers, (int64_t)last + 1);
    int32_t found = 0;
    if (sort) {
        for (int64_t i = 0; i < count; i++) {
            NK_TRY(nk_ctx_check_row(ctx, i));
            numbers[values[i] - least] = 1;
        }
        for (int64_t place = 0; place <= (int64_t)last; place++) {
            NK_TRY(nk_ctx_check_row(ctx, place));
            if (numbers[place]) {
                distinct[found] = least + place;
                numbers[place] = ++found;
            }
        }
    }
    for (int64_t i = 0; i < count; i++) {
        NK_TRY(nk_ctx_check_row(ctx, i));
        int32_t *number = &numbers[values[i] - least];
        if (!*number) {
            distinct[found] = values[i];
            *number = ++found;
        }
        codes[i] = *number - 1;
    }
    *out = found;
    return NK_OK;
}
