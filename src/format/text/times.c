/* Printing dates, timestamps and durations. */
#include "format/text/cells.h"

#include "kernel/time_text.h"

/* In days since 1970. */
enum {
    YEAR_1 = -719162,
    YEAR_1000 = -354285,
    YEAR_10000 = 2932897,
    NANOSECOND_DAYS = 106751, /* the whole days that 64 bits of nanoseconds reach, either way */
};

typedef struct {
    nk_moment moments[NK_BLOCK_ROWS]; /* 1970 under a null */
    int32_t offsets[NK_BLOCK_ROWS];
    int places;
    bool has_zone;
    bool pads_year;
    const char *pattern;
} times;

NK_INLINE void split_by(const nk_vector *vector, int64_t per_second, nk_moment *moments)
{
    for (int64_t row = 0; row < vector->length; row++) {
        const int64_t value =
            !vector->valid || vector->valid[row] ? ((const int64_t *)vector->values)[row] : 0;
        const int64_t seconds = nk_floor_divide(value, per_second);
        moments[row] = (nk_moment){nk_floor_divide(seconds, NK_SECONDS_PER_DAY),
                                   (int32_t)nk_floor_modulo(seconds, NK_SECONDS_PER_DAY),
                                   (int32_t)(nk_floor_modulo(value, per_second) * (1000000000 / per_second))};
    }
}

static void split(const nk_vector *vector, nk_moment *moments)
{
    if (vector->type.id == NK_DATE) {
        for (int64_t row = 0; row < vector->length; row++)
            moments[row] = (nk_moment){
                !vector->valid || vector->valid[row] ? ((const int32_t *)vector->values)[row] : 0};
    } else if (vector->type.unit == NK_SECOND) {
        split_by(vector, 1, moments);
    } else if (vector->type.unit == NK_MILLISECOND) {
        split_by(vector, 1000, moments);
    } else if (vector->type.unit == NK_MICROSECOND) {
        split_by(vector, 1000000, moments);
    } else {
        split_by(vector, 1000000000, moments);
    }
}

int nk_times_places(const nk_vector *vector)
{
    nk_moment moments[NK_BLOCK_ROWS];
    int places = NK_DAYS_ONLY;
    for (int64_t start = 0; start < vector->length && places < 3 * vector->type.unit;
         start += NK_BLOCK_ROWS) {
        const nk_vector block = nk_vector_slice(vector, start, NK_MIN(vector->length - start, NK_BLOCK_ROWS));
        split(&block, moments);
        for (int64_t row = 0; row < block.length; row++) {
            const int needed = nk_places_needed(moments[row].nanoseconds);
            if (needed || moments[row].seconds)
                places = NK_MAX(places, needed);
        }
    }
    return places;
}

static nk_status unspelled(nk_ctx *ctx)
{
    return NK_FAIL(ctx, NK_UNSPELLED, "a time is outside the range that can be written in this way");
}

/* A zone's offset cannot take a time out of a range that is a day short at each end. */
static nk_status check_range(nk_ctx *ctx, const nk_cells *cells, const nk_moment *moments)
{
    const nk_style *style = &cells->column->style;
    const nk_type type = cells->vector.type;
    const int margin = cells->column->zone != NULL;
    if (style->is_exact && type.id == NK_TIMESTAMP && (!margin || type.unit > NK_MILLISECOND))
        return NK_OK;
    int64_t first = YEAR_1 + margin;
    int64_t end = YEAR_10000 - margin;
    if (style->notation == NK_AS_PATTERN || (margin && style->notation != NK_AS_EPOCH)) {
        first = YEAR_1000 + margin;
    } else if (type.id == NK_DURATION ? style->notation == NK_AS_JSON || style->as_datetime
                                      : style->notation == NK_AS_EPOCH && style->as_datetime) {
        first = -NANOSECOND_DAYS;
        end = NANOSECOND_DAYS;
    } else if (!style->as_datetime && !margin) {
        return NK_OK;
    }
    bool is_outside = false;
    for (int64_t row = 0; row < cells->vector.length; row++)
        is_outside |= (moments[row].days < first) | (moments[row].days >= end);
    return is_outside ? unspelled(ctx) : NK_OK;
}

/* JSON has times in UTC, and the other styles have them on the zone's clocks. pandas has no one way with
 * the offsets of local mean time, which are not whole minutes. */
static nk_status apply_zone(nk_ctx *ctx, const nk_cells *cells, times *self)
{
    const nk_style *style = &cells->column->style;
    const bool is_local = style->notation != NK_AS_JSON && style->notation != NK_AS_EPOCH;
    int64_t seconds[NK_BLOCK_ROWS] = {0};
    for (int64_t row = 0; row < cells->vector.length; row++)
        seconds[row] = self->moments[row].days * NK_SECONDS_PER_DAY + self->moments[row].seconds;
    nk_zone_offsets(cells->column->zone, seconds, cells->vector.length, self->offsets);
    for (int64_t row = 0; row < cells->vector.length; row++) {
        if (self->offsets[row] % 60 && !style->is_exact)
            return unspelled(ctx);
        const int64_t local = seconds[row] + (is_local ? self->offsets[row] : 0);
        self->moments[row].days = nk_floor_divide(local, NK_SECONDS_PER_DAY);
        self->moments[row].seconds = (int32_t)nk_floor_modulo(local, NK_SECONDS_PER_DAY);
    }
    return NK_OK;
}

/* pandas' scalars never show just milliseconds. */
NK_INLINE int scalar_places(int places)
{
    return places == 3 ? 6 : places;
}

NK_INLINE char *put_day(char *to, const void *state, int64_t row)
{
    const times *self = state;
    return nk_put_date(to, self->moments[row].days, self->pads_year);
}

NK_INLINE char *put_quoted_day(char *to, const void *state, int64_t row)
{
    return NK_PUT_LITERAL(put_day(NK_PUT_LITERAL(to, "\""), state, row), "\"");
}

NK_INLINE char *put_day_and_time(char *to, const times *self, int64_t row, char between, int places)
{
    to = put_day(to, self, row);
    *to = between;
    to = nk_put_clock(to + 1, (uint32_t)self->moments[row].seconds);
    return nk_put_fraction(to, (uint32_t)self->moments[row].nanoseconds, places);
}

/* With the group's places, or if there are none with those that it needs itself. */
NK_INLINE char *put_timestamp(char *to, const void *state, int64_t row)
{
    const times *self = state;
    const int places =
        self->places >= 0 ? self->places : scalar_places(nk_places_needed(self->moments[row].nanoseconds));
    to = put_day_and_time(to, self, row, ' ', places);
    return self->has_zone ? nk_put_offset(to, self->offsets[row], true) : to;
}

NK_INLINE char *put_iso_timestamp(char *to, const void *state, int64_t row)
{
    const times *self = state;
    to = put_day_and_time(NK_PUT_LITERAL(to, "\""), self, row, 'T', self->places);
    *to = 'Z';
    return NK_PUT_LITERAL(to + self->has_zone, "\"");
}

NK_INLINE char *put_by_pattern(char *to, const void *state, int64_t row)
{
    const times *self = state;
    return nk_put_time_by_pattern(to, self->moments[row], self->has_zone ? &self->offsets[row] : NULL,
                                  self->pattern);
}

NK_INLINE char *put_aligned_duration(char *to, const void *state, int64_t row)
{
    const times *self = state;
    return nk_put_duration(to, self->moments[row], scalar_places(self->places));
}

NK_INLINE char *put_duration(char *to, const void *state, int64_t row)
{
    const nk_moment duration = ((const times *)state)->moments[row];
    return nk_put_duration(to, duration, scalar_places(nk_places_needed(duration.nanoseconds)));
}

NK_INLINE char *put_iso_duration(char *to, const void *state, int64_t row)
{
    return NK_PUT_LITERAL(nk_put_iso_duration(NK_PUT_LITERAL(to, "\""), ((const times *)state)->moments[row]),
                          "\"");
}

NK_INLINE char *put_count(char *to, const void *counts, int64_t row)
{
    return nk_put_signed(to, ((const int64_t *)counts)[row]);
}

static nk_status print_epoch(nk_ctx *ctx, const nk_cells *cells, const times *self, char **at)
{
    const int64_t per_second = (int64_t)nk_powers_of_ten[self->places];
    const int32_t tick = (int32_t)nk_powers_of_ten[9 - self->places];
    int64_t counts[NK_BLOCK_ROWS] = {0};
    for (int64_t row = 0; row < cells->vector.length; row++) {
        const nk_moment moment = self->moments[row];
        const nk_int128 count = ((nk_int128)moment.days * NK_SECONDS_PER_DAY + moment.seconds) * per_second +
                                moment.nanoseconds / tick;
        counts[row] = (int64_t)count;
        if (counts[row] != count)
            return unspelled(ctx);
    }
    nk_print_each(cells, at, counts, put_count);
    return NK_OK;
}

static void print_durations(const nk_cells *cells, const times *self, char **at)
{
    const nk_notation notation = cells->column->style.notation;
    if (notation == NK_AS_JSON)
        nk_print_each(cells, at, self, put_iso_duration);
    else if (notation == NK_AS_ALIGNED || (notation == NK_AS_ALIGNED_DAYS && self->places == NK_DAYS_ONLY))
        nk_print_each(cells, at, self, put_aligned_duration);
    else
        nk_print_each(cells, at, self, put_duration);
}

static void print_instants(const nk_cells *cells, times *self, char **at)
{
    const nk_notation notation = cells->column->style.notation;
    if (notation == NK_AS_JSON && cells->column->style.is_exact && cells->vector.type.id == NK_DATE) {
        nk_print_each(cells, at, self, put_quoted_day);
    } else if (notation == NK_AS_JSON) {
        nk_print_each(cells, at, self, put_iso_timestamp);
    } else if (notation == NK_AS_PATTERN) {
        nk_print_each(cells, at, self, put_by_pattern);
    } else if (cells->vector.type.id == NK_DATE ||
               (notation == NK_AS_ALIGNED && self->places == NK_DAYS_ONLY && !self->has_zone)) {
        nk_print_each(cells, at, self, put_day);
    } else {
        self->places = notation == NK_AS_ALIGNED ? NK_MAX(self->places, 0) : -1;
        nk_print_each(cells, at, self, put_timestamp);
    }
}

nk_status nk_cells_print_times(nk_ctx *ctx, const nk_cells *cells, char **at)
{
    const nk_style *style = &cells->column->style;
    const bool is_json = style->notation == NK_AS_JSON || style->notation == NK_AS_EPOCH;
    const bool is_duration = cells->vector.type.id == NK_DURATION;
    times self;
    self.places = is_json || style->is_settled ? style->places : cells->places;
    self.has_zone = cells->column->zone != NULL;
    self.pads_year = !style->short_years;
    self.pattern = style->pattern;
    split(&cells->vector, self.moments);
    NK_TRY(check_range(ctx, cells, self.moments));
    if (self.has_zone)
        NK_TRY(apply_zone(ctx, cells, &self));
    if (is_json && style->as_datetime && !is_duration && style->places == 9) {
        for (int64_t row = 0; row < cells->vector.length; row++)
            self.moments[row].nanoseconds -= self.moments[row].nanoseconds % 1000;
    }
    if (style->notation == NK_AS_EPOCH)
        return print_epoch(ctx, cells, &self, at);
    if (is_duration)
        print_durations(cells, &self, at);
    else
        print_instants(cells, &self, at);
    return NK_OK;
}
