/* Functions of dates, timestamps and intervals. A timestamp with a zone has the fields of its clock there. */
#include <strings.h>
#include <time.h>

#include "kernel/calendar.h"
#include "kernel/time_text.h"
#include "sql/functions.h"
#include "sql/literals.h"

#define INT64 NK_SQL_TYPE(INT64)
#define DATE NK_SQL_TYPE(DATE)

enum {
    MILLION = 1000000,
    THURSDAY =
        3, /* days after Monday: 1970-01-01 was one, and each ISO week belongs to the year of its own */
};

nk_expr *nk_sql_now(nk_binder *b)
{
    struct timespec now;
    if (!b->now && clock_gettime(CLOCK_REALTIME, &now) == 0)
        b->now = (int64_t)now.tv_sec * MILLION + now.tv_nsec / 1000;
    return nk_sql_literal(
        b, (nk_scalar){nk_sql_timestamp_in(b, NK_MICROSECOND, "UTC"), true, {.int64 = b->now}});
}

static nk_expr *stored(nk_binder *b, nk_expr *time)
{
    return CALL_TO(b, INT64, "cast", time);
}

static nk_expr *field(nk_binder *b, const char *name, nk_expr *moment)
{
    return stored(b, CALL(b, name, moment));
}

static nk_expr *with(nk_binder *b, const char *function, nk_expr *integer, int64_t constant)
{
    return CALL(b, function, integer, nk_sql_int(b, constant));
}

static nk_expr *rounded_down(nk_binder *b, nk_expr *integer, int64_t step)
{
    return step > 1 ? with(b, "multiply", with(b, "floor_divide", integer, step), step) : integer;
}

/* The days since 1970 of that day in the moment's week. */
static nk_expr *day_in_week(nk_binder *b, nk_expr *moment, int after_monday)
{
    nk_expr *monday =
        CALL(b, "subtract", stored(b, nk_sql_cast(b, moment, DATE)), field(b, "day_of_week", moment));
    return CALL_TO(b, DATE, "cast", with(b, "add", monday, after_monday));
}

static nk_expr *epoch(nk_binder *b, nk_expr *time)
{
    nk_expr *ticks = nk_sql_cast(b, stored(b, time), NK_SQL_TYPE(FLOAT64));
    if (time->type.id == NK_DATE)
        return CALL(b, "multiply", ticks, nk_sql_float(b, NK_SECONDS_PER_DAY));
    return CALL(b, "divide", ticks, nk_sql_float(b, (double)nk_unit_per_second(time->type.unit)));
}

static const nk_sql_unit *unit_named(nk_binder *b, const char *name)
{
    const nk_sql_unit *unit = nk_sql_find_unit(name, (int64_t)strlen(name));
    if (!unit)
        nk_sql_fail(b, NK_INVALID,
                    "there is no unit of time named \"%s\"; they go from microsecond to year and decade",
                    name);
    return unit;
}

/* Seconds and their parts count from the start of the minute. */
static nk_expr *part_of_interval(nk_binder *b, const nk_sql_unit *unit, nk_expr *interval)
{
    const int64_t length = unit->microseconds, minute = 60 * (int64_t)MILLION;
    if (!length || length > NK_SQL_DAY)
        nk_sql_refuse(b, nk_sql_print(b, "the %s of an interval", unit->name));
    nk_expr *microseconds = stored(b, nk_sql_cast(b, interval, NK_SQL_INTERVAL));
    if (length < NK_SQL_DAY)
        microseconds = with(b, "remainder", microseconds,
                            length < minute    ? minute
                            : length == minute ? 60 * minute
                                               : NK_SQL_DAY);
    return with(b, "quotient", microseconds, length);
}

static nk_expr *part_by_unit(nk_binder *b, const nk_sql_unit *unit, nk_expr *moment)
{
    if (unit->microseconds > NK_SQL_DAY)
        return with(b, "floor_divide",
                    with(b, "add", field(b, "day_of_year", day_in_week(b, moment, THURSDAY)), 6), 7);
    if (unit->months > 12)
        return with(b, "quotient", field(b, "year", moment), unit->months / 12);
    if (unit->months || unit->microseconds >= MILLION)
        return field(b, unit->name, moment);
    nk_expr *microseconds = CALL(b, "add", with(b, "multiply", field(b, "second", moment), MILLION),
                                 field(b, "microsecond", moment));
    return with(b, "floor_divide", microseconds, unit->microseconds);
}

static nk_expr *part_named(nk_binder *b, const char *name, nk_expr *time)
{
    if (nk_sql_is_untyped(b, time))
        time = nk_sql_cast(b, time, NK_SQL_TIMESTAMP);
    if (!nk_sql_is_moment(time->type) && time->type.id != NK_DURATION)
        nk_sql_fail(b, NK_TYPE, "%s needs a date, a timestamp or an interval, not %s", name,
                    nk_sql_type_name(b, time->type));
    if (strcasecmp(name, "epoch") == 0)
        return epoch(b, time);
    if (time->type.id == NK_DURATION)
        return part_of_interval(b, unit_named(b, name), time);
    if (strcasecmp(name, "isodow") == 0)
        return with(b, "add", field(b, "day_of_week", time), 1);
    if (strcasecmp(name, "dow") == 0 || strcasecmp(name, "dayofweek") == 0)
        return with(b, "modulo", part_named(b, "isodow", time), 7);
    if (strcasecmp(name, "doy") == 0 || strcasecmp(name, "dayofyear") == 0)
        return field(b, "day_of_year", time);
    if (strcasecmp(name, "isoyear") == 0)
        return field(b, "year", day_in_week(b, time, THURSDAY));
    return part_by_unit(b, unit_named(b, name), time);
}

static nk_expr *part(nk_binder *b, const nk_sql_site *site)
{
    return part_named(b,
                      site->count > 1 ? nk_sql_text_of(b, site->arguments[0])
                      : site->detail  ? site->detail
                                      : site->name,
                      site->arguments[site->count - 1]);
}

static nk_expr *months_since_year_zero(nk_binder *b, nk_expr *moment)
{
    return CALL(b, "add", with(b, "multiply", field(b, "year", moment), 12),
                with(b, "subtract", field(b, "month", moment), 1));
}

static nk_expr *first_of_month(nk_binder *b, nk_expr *months)
{
    return CALL(b, "make_date", with(b, "floor_divide", months, 12),
                with(b, "add", with(b, "modulo", months, 12), 1), nk_sql_int(b, 1));
}

static nk_expr *microseconds_on_clock(nk_binder *b, nk_expr *moment)
{
    return stored(b, nk_sql_cast(b, moment, NK_SQL_TIMESTAMP));
}

/* Going back from the instant keeps the two sides of a change of the clocks apart. */
static nk_expr *back_by(nk_binder *b, nk_expr *moment, nk_expr *microseconds)
{
    nk_expr *instant =
        nk_sql_cast(b, moment, nk_sql_timestamp_in(b, NK_MICROSECOND, nk_type_zone(moment->type)));
    return CALL_TO(b, instant->type, "cast", CALL(b, "subtract", stored(b, instant), microseconds));
}

static nk_expr *truncated(nk_binder *b, const nk_sql_site *site)
{
    const nk_sql_unit *unit = unit_named(b, nk_sql_text_of(b, site->arguments[0]));
    nk_expr *moment = site->arguments[1];
    const nk_type type = moment->type.id == NK_DATE ? NK_SQL_TIMESTAMP : moment->type;
    if (unit->months)
        return nk_sql_cast(
            b, first_of_month(b, rounded_down(b, months_since_year_zero(b, moment), unit->months)), type);
    if (unit->microseconds >= NK_SQL_DAY)
        return nk_sql_cast(
            b, unit->microseconds > NK_SQL_DAY ? day_in_week(b, moment, 0) : nk_sql_cast(b, moment, DATE),
            type);
    nk_expr *past = with(b, "modulo", microseconds_on_clock(b, moment), unit->microseconds);
    return nk_sql_cast(b, back_by(b, moment, past), type);
}

/* How many of the unit's borders lie between the two; but for weeks, whole weeks of days. */
static nk_expr *difference(nk_binder *b, const nk_sql_site *site)
{
    const nk_sql_unit *unit = unit_named(b, nk_sql_text_of(b, site->arguments[0]));
    nk_expr **ends = site->arguments + 1;
    nk_sql_unify(b, (nk_sql_exprs){ends, 2}, site->name);
    for (int i = 0; i < 2; i++) {
        if (unit->months)
            ends[i] = with(b, "floor_divide", months_since_year_zero(b, ends[i]), unit->months);
        else if (unit->microseconds >= NK_SQL_DAY)
            ends[i] = stored(b, nk_sql_cast(b, ends[i], DATE));
        else
            ends[i] = with(b, "floor_divide", stored(b, CALL_TO(b, NK_SQL_TIMESTAMP, "cast", ends[i])),
                           unit->microseconds);
    }
    nk_expr *count = CALL(b, "subtract_checked", ends[1], ends[0]);
    return unit->microseconds > NK_SQL_DAY ? with(b, "quotient", count, 7) : count;
}

/* A month that starts on a day that a later one lacks is whole on the last day of that. */
static nk_expr *whole_months(nk_binder *b, const nk_sql_site *site)
{
    nk_expr **ends = site->arguments + 1;
    nk_sql_unify(b, (nk_sql_exprs){ends, 2}, site->name);
    nk_expr *first = CALL(b, "minimum", ends[0], ends[1]), *last = CALL(b, "maximum", ends[0], ends[1]);
    nk_expr *months = CALL(b, "subtract", months_since_year_zero(b, last), months_since_year_zero(b, first));
    nk_expr *none = nk_sql_literal(b, (nk_scalar){NK_SQL_INTERVAL, true});
    nk_expr *reached = nk_sql_arithmetic(b, '+', first, nk_sql_interval(b, months, none));
    months = CALL(b, "subtract", months, nk_sql_cast(b, nk_sql_compare(b, ">", reached, last), INT64));
    return CALL(b, "if_else", CALL(b, "greater", ends[0], ends[1]), CALL(b, "negate", months), months);
}

/* How many whole units fit between the two. */
static nk_expr *whole_units(nk_binder *b, const nk_sql_site *site)
{
    const nk_sql_unit *unit = unit_named(b, nk_sql_text_of(b, site->arguments[0]));
    if (unit->months)
        return with(b, "quotient", whole_months(b, site), unit->months);
    nk_expr *between = nk_sql_arithmetic(b, '-', site->arguments[2], site->arguments[1]);
    between = between->type.id == NK_DURATION ? stored(b, nk_sql_cast(b, between, NK_SQL_INTERVAL))
                                              : with(b, "multiply_checked", between, NK_SQL_DAY);
    return with(b, "quotient", between, unit->microseconds);
}

/* The start of the span that the moment is in. Without an origin, weeks start on Mondays. */
static nk_expr *binned(nk_binder *b, const nk_sql_site *site)
{
    nk_expr *width = nk_sql_coerce(b, site->arguments[0], NK_SQL_INTERVAL, site->name);
    if (!nk_sql_is_constant(width) || width->literal.value.int64 <= 0)
        nk_sql_fail(b, NK_VALUE, "%s needs an interval that is constant and positive", site->name);
    nk_expr *moment = site->arguments[1];
    nk_expr *origin = site->count > 2 ? site->arguments[2] : nk_sql_text(b, "2000-01-03");
    origin = nk_sql_cast(b, origin, nk_sql_timestamp_in(b, NK_MICROSECOND, nk_type_zone(moment->type)));
    nk_expr *since =
        CALL(b, "subtract_checked", microseconds_on_clock(b, moment), microseconds_on_clock(b, origin));
    nk_expr *past = with(b, "modulo", since, width->literal.value.int64);
    const bool has_whole_days = width->literal.value.int64 % NK_SQL_DAY == 0;
    return nk_sql_cast(b, back_by(b, has_whole_days ? nk_sql_wall_clock(b, moment) : moment, past),
                       moment->type);
}

static nk_expr *moved(nk_binder *b, const nk_sql_site *site)
{
    return nk_sql_arithmetic(b, '+', site->arguments[0], site->arguments[1]);
}

static nk_expr *last_day(nk_binder *b, const nk_sql_site *site)
{
    nk_expr *moment = site->arguments[0];
    return CALL(b, "make_date", field(b, "year", moment), field(b, "month", moment),
                field(b, "days_in_month", moment));
}

static nk_expr *make_date(nk_binder *b, const nk_sql_site *site)
{
    nk_expr **parts = site->arguments;
    nk_expr *shown =
        CALL(b, "add", with(b, "multiply", CALL(b, "add", with(b, "multiply", parts[0], 100), parts[1]), 100),
             parts[2]);
    return CALL(b, "or_fail", CALL(b, "make_date", parts[0], parts[1], parts[2]), shown,
                nk_sql_text(b, "there is no such date"));
}

static nk_expr *microseconds_of(nk_binder *b, nk_expr *seconds)
{
    return nk_sql_cast(b, CALL(b, "multiply", seconds, nk_sql_float(b, MILLION)), INT64);
}

static nk_expr *make_timestamp(nk_binder *b, const nk_sql_site *site)
{
    nk_expr *minutes =
        CALL(b, "add_checked", with(b, "multiply_checked", site->arguments[3], 60), site->arguments[4]);
    nk_expr *clock = CALL(b, "add_checked", with(b, "multiply_checked", minutes, 60 * (int64_t)MILLION),
                          microseconds_of(b, site->arguments[5]));
    return nk_sql_arithmetic(b, '+', make_date(b, site), CALL_TO(b, NK_SQL_INTERVAL, "cast", clock));
}

static nk_expr *from_epoch(nk_binder *b, const nk_sql_site *site)
{
    return CALL_TO(b, nk_sql_timestamp_in(b, NK_MICROSECOND, "UTC"), "cast",
                   microseconds_of(b, site->arguments[0]));
}

static nk_expr *formatted(nk_binder *b, const nk_sql_site *site)
{
    const char *pattern = site->detail ? site->detail : nk_sql_text_of(b, site->arguments[1]);
    for (const char *at = strchr(pattern, '%'); at; at = strchr(at + 2, '%')) {
        if (!at[1] || !strchr(NK_TIME_DIRECTIVES, at[1]))
            nk_sql_refuse(b, nk_sql_print(b, "this pattern for a time, with a directive other than %%[%s],",
                                          NK_TIME_DIRECTIVES));
    }
    return CALL(b, "format_time", nk_sql_wall_clock(b, site->arguments[0]), nk_sql_text(b, pattern));
}

static nk_expr *parsed(nk_binder *b, const nk_sql_site *site)
{
    const char *format = nk_sql_text_of(b, site->arguments[1]);
    const nk_type type = nk_sql_timestamp_in(b, NK_MICROSECOND, strstr(format, "%z") ? "UTC" : NULL);
    nk_expr *time = CALL_TO(b, type, "parse_time", site->arguments[0], site->arguments[1],
                            nk_sql_null(b, NK_SQL_TYPE(INT32)));
    return site->detail ? time
                        : CALL(b, "or_fail", time, site->arguments[0],
                               nk_sql_text(b, nk_sql_print(b, "not a time of the form '%s'", format)));
}

/* AT TIME ZONE gives the clock there of an instant, and the instant of a clock there. */
static nk_expr *in_zone(nk_binder *b, const nk_sql_site *site)
{
    nk_expr *moment = site->arguments[1];
    const nk_type type =
        nk_sql_timestamp_in(b, moment->type.id == NK_DATE ? NK_MICROSECOND : moment->type.unit,
                            nk_sql_text_of(b, site->arguments[0]));
    nk_expr *there = nk_sql_cast(b, moment, type);
    return nk_type_zone(moment->type) ? nk_sql_wall_clock(b, there) : there;
}

static nk_expr *now(nk_binder *b, const nk_sql_site *site)
{
    return site->detail ? nk_sql_cast(b, nk_sql_now(b), DATE) : nk_sql_now(b);
}

static nk_expr *date_of(nk_binder *b, const nk_sql_site *site)
{
    return nk_sql_cast(b, site->arguments[0], DATE);
}

const nk_sql_function_entry nk_sql_time_functions[] = {
    {"extract date_part datepart", "Sa", part},
    {"year quarter month week day hour minute second millisecond microsecond", "a", part},
    {"dayofweek isodow dayofyear isoyear epoch", "a", part},
    {"dayofmonth", "a", part, "day"},
    {"weekofyear", "a", part, "week"},
    {"date_trunc datetrunc", "St", truncated},
    {"date_diff datediff", "Stt", difference},
    {"date_sub", "Stt", whole_units},
    {"time_bucket date_bin", "at|t", binned},
    {"date_add", "tv", moved},
    {"last_day", "t", last_day},
    {"date", "a", date_of},
    {"make_date", "iii", make_date},
    {"make_timestamp", "iiiiif", make_timestamp},
    {"to_timestamp", "f", from_epoch},
    {"strftime", "tS", formatted},
    {"dayname", "t", formatted, "%A"},
    {"monthname", "t", formatted, "%B"},
    {"strptime", "sS", parsed},
    {"try_strptime", "sS", parsed, "or null"},
    {"timezone", "St", in_zone},
    {"now", "", now},
    {"today", "", now, "date"},
    {0},
};
