/* Choosing among the readings that fit a column, and saying what was chosen. */
#include <inttypes.h>
#include <stdio.h>

#include "open/text/readings.h"

enum {
    MOST_LISTED = 8,
    SHOWN_CHARACTERS = 40,
    LOOKED_AT_CHARACTERS = 64,
    DETAIL_BYTES = 128,
};

static bool holds(const nk_trial *trial, const nk_candidate *column, bool dates)
{
    return column->readings && nk_reading_is_date(nk_trial_best(trial, column->readings)) == dates;
}

/* The convention of all the columns that leave no doubt, if there are some and they share one. */
static int proven_by(const nk_trial *trial, bool dates, int proven)
{
    for (const nk_candidate *column = trial->candidates; column < trial->candidates + trial->count;
         column++) {
        if (!holds(trial, column, dates) || nk_trial_has_rivals(trial, column->readings))
            continue;
        const int convention = nk_trial_best(trial, column->readings)->convention;
        if (proven != NK_UNSAID && proven != convention)
            return NK_UNSAID;
        proven = convention;
    }
    return proven;
}

static nk_status require_order(const nk_trial *trial, int order)
{
    for (const nk_candidate *column = trial->candidates; column < trial->candidates + trial->count;
         column++) {
        if (!holds(trial, column, true) || nk_trial_with(trial, column->readings, order))
            continue;
        nk_csv_word value;
        int64_t row;
        const nk_reading wanted = {nk_trial_best(trial, column->readings)->type, order};
        NK_TRY(nk_trial_misfit(trial, column, &wanted, &value, &row));
        return NK_FAIL(trial->probe->ctx, NK_VALUE,
                       "the date %s in row %" PRId64
                       " of the column %s of %s cannot be read with dayfirst=%s",
                       NK_QUOTED_WORD(value), row, NK_QUOTED(column->name), trial->detection->path,
                       order == NK_DAY_FIRST ? "True" : "False");
    }
    return NK_OK;
}

static bool is_guessed(const nk_trial *trial, const nk_candidate *column, int proven)
{
    return column->example.length && !nk_trial_with(trial, column->readings, proven);
}

static void choose(const nk_trial *trial, nk_candidate *column, int proven, int separator)
{
    int likely = separator == ';' && nk_word_count(column->example, ',') ? ',' : '.';
    if (holds(trial, column, true)) {
        const bool is_european = trial->detection->table->proven.decimal == ',' || separator == ';';
        likely = is_european || nk_word_count(nk_word_start(column->example, 3), '.') ? NK_DAY_FIRST
                                                                                      : NK_MONTH_FIRST;
    }
    const nk_reading_set preferred =
        nk_trial_with(trial, column->readings, is_guessed(trial, column, proven) ? likely : proven);
    column->chosen = nk_trial_best(trial, column->example.length && preferred ? preferred : column->readings);
}

/* The arguments that would give this reading, in brackets after a space. */
static char *put_arguments(char *to, const nk_reading *reading)
{
    static const char *const ORDERS[] = {" (dayfirst=False)", " (dayfirst=True)", " (yearfirst=True)"};
    if (nk_reading_is_date(reading))
        return stpcpy(to, ORDERS[reading->convention]);
    to = stpcpy(to, reading->convention == '.' ? " (decimal='.'" : " (decimal=','");
    if (reading->thousands)
        to = stpcpy(stpcpy(to, ", thousands="), NK_QUOTED_WORD(((nk_csv_word){&reading->thousands, 1})));
    return stpcpy(to, ")");
}

static nk_status report_guess(const nk_trial *trial, const nk_candidate *column)
{
    const nk_reading *reading = column->chosen;
    const bool is_date = nk_reading_is_date(reading);
    const char *way = reading->convention == NK_DAY_FIRST ? "read it day first" : "read it month first";
    if (!is_date)
        way = nk_word_count(column->example, (char)reading->convention)
                  ? "took its mark for a decimal mark"
                  : "took its mark for a thousands separator";
    char arguments[DETAIL_BYTES];
    put_arguments(arguments, reading);
    nk_text_table *table = trial->detection->table;
    *(is_date ? &table->guessed_day_first : &table->guessed_decimal) = true;
    return NK_FOUND(trial->detection, NK_FINDING_GUESS,
                    "the %s %s in the column %s is ambiguous: nock %s%s. Pass %s to settle it",
                    is_date ? "date" : "number", NK_QUOTED_WORD(column->example), NK_QUOTED(column->name),
                    way, arguments,
                    is_date ? "dayfirst=True or dayfirst=False" : "decimal='.' or decimal=','");
}

/* Columns that are described alike are described together. */
typedef struct {
    bool is_plain;
    char detail[DETAIL_BYTES];
    int count;
    const nk_candidate *listed[MOST_LISTED];
} description;

static description describe(const nk_trial *trial, const nk_candidate *column)
{
    const nk_choices *choices = trial->detection->choices;
    nk_looks *looks = trial->detection->looks;
    const nk_reading *reading = column->chosen;
    description out = {0};
    char *to = out.detail;
    if (column->example.length || !nk_trial_has_rivals(trial, column->readings))
        to = put_arguments(to, reading);
    if (!nk_reading_is_date(reading)) {
        out.is_plain = choices->decimal != NK_UNSAID || (reading->convention == '.' && !reading->thousands);
        return out;
    }
    if (reading->convention != NK_YEAR_FIRST && nk_looks_like(looks, NK_LIKE_SHORT_DATE, column->first[0]))
        to = stpcpy(to, ", with the year last unless yearfirst=True");
    (void)stpcpy(to, nk_type_zone(reading->type) ? ", converted to UTC" : "");
    out.is_plain = true;
    for (int i = 0; i < column->first_count && choices->day_first == NK_UNSAID && !choices->year_first; i++)
        out.is_plain = out.is_plain && nk_looks_like(looks, NK_LIKE_ISO_DATE, column->first[i]);
    return out;
}

static nk_status report_description(const nk_trial *trial, const description *group, bool dates)
{
    NK_AUTO_TEXT names = {.ctx = trial->probe->ctx};
    for (int i = 0; i < NK_MIN(group->count, MOST_LISTED); i++)
        nk_text_append(&names, "%s%s", i ? ", " : "", NK_QUOTED(group->listed[i]->name));
    if (group->count > MOST_LISTED)
        nk_text_append(&names, " and %d more", group->count - MOST_LISTED);
    NK_AUTO_FREE char *listed = NULL;
    NK_TRY(nk_text_finish(&names, &listed));
    return NK_FOUND(trial->detection, group->is_plain ? NK_FINDING_PLAIN : NK_FINDING_UNUSUAL,
                    "%s like %s in %s%s", dates ? "dates" : "numbers",
                    NK_QUOTED_WORD(group->listed[0]->first[0]), listed, group->detail);
}

static nk_status report_choices(const nk_trial *trial, bool dates)
{
    description *groups;
    int count = 0;
    NK_SCRATCH(trial->probe->ctx, groups, trial->count);
    for (const nk_candidate *column = trial->candidates; column < trial->candidates + trial->count;
         column++) {
        if (!holds(trial, column, dates))
            continue;
        const description *own = &groups[count];
        description *group = groups;
        groups[count] = describe(trial, column);
        while (group->is_plain != own->is_plain || strcmp(group->detail, own->detail) != 0)
            group++;
        count += group == own;
        if (group->count++ < MOST_LISTED)
            group->listed[group->count - 1] = column;
    }
    for (int i = 0; i < count; i++)
        NK_TRY(report_description(trial, &groups[i], dates));
    return NK_OK;
}

/* Why a column that looks like numbers or dates stays text. */
static nk_status report_misfit(const nk_trial *trial, const nk_candidate *column)
{
    if (column->nearest) {
        nk_csv_word value;
        int64_t row;
        NK_TRY(nk_trial_misfit(trial, column, column->nearest, &value, &row));
        return NK_FOUND(trial->detection, NK_FINDING_UNUSUAL,
                        "the column %s stays text, since %s in row %" PRId64
                        " is no %s like the others (na_values= can name it)",
                        NK_QUOTED(column->name), NK_QUOTED_WORD(nk_word_start(value, SHOWN_CHARACTERS)), row,
                        nk_reading_is_date(column->nearest) ? "date" : "number");
    }
    int amounts = 0;
    for (int i = 0; i < column->first_count; i++)
        amounts += nk_looks_like(trial->detection->looks, NK_LIKE_AMOUNT,
                                 nk_word_start(column->first[i], LOOKED_AT_CHARACTERS));
    if (amounts * 2 <= column->first_count)
        return NK_OK;
    return NK_FOUND(trial->detection, NK_FINDING_UNUSUAL, "the column %s stays text, for the units in %s",
                    NK_QUOTED(column->name), NK_QUOTED_WORD(column->first[0]));
}

/* `proven` has the convention of numbers, and that of dates. */
static nk_status report(const nk_trial *trial, const int proven[static 2])
{
    const nk_candidate *end = trial->candidates + trial->count;
    NK_TRY(report_choices(trial, false));
    NK_TRY(report_choices(trial, true));
    for (const nk_candidate *column = trial->candidates; column < end; column++) {
        if (!column->readings)
            NK_TRY(report_misfit(trial, column));
    }
    for (int dates = 0; dates < 2; dates++) {
        for (const nk_candidate *column = trial->candidates; column < end; column++) {
            if (holds(trial, column, dates) && is_guessed(trial, column, proven[dates]))
                NK_TRY(report_guess(trial, column));
        }
    }
    return NK_OK;
}

static nk_status convert(const nk_trial *trial)
{
    nk_probe *probe = trial->probe;
    const int width = trial->plan->column_count;
    nk_expr **columns;
    const char **names;
    NK_SCRATCH(probe->ctx, columns, width);
    NK_SCRATCH(probe->ctx, names, width);
    for (int i = 0; i < width; i++) {
        columns[i] = nk_probe_column(probe, trial->plan, i);
        names[i] = trial->plan->fields[i].name;
    }
    for (const nk_candidate *column = trial->candidates; column < trial->candidates + trial->count;
         column++) {
        if (column->chosen)
            columns[column->position] = nk_reading_of(probe, column->chosen, column->text);
    }
    nk_plan *converted = nk_probe_project(probe, trial->plan, width, columns, names);
    return nk_probe_keep(probe, converted, &trial->detection->table->plan);
}

nk_status nk_convert_values(const nk_detection *self, int separator)
{
    nk_text_table *table = self->table;
    NK_AUTO_PROBE probe = {self->ctx};
    nk_trial trial = {self, &probe, table->plan};
    NK_TRY(nk_trial_run(&trial, separator != NK_UNSAID));
    int proven[] = {proven_by(&trial, false, table->proven.decimal), proven_by(&trial, true, NK_UNSAID)};
    if (self->choices->day_first != NK_UNSAID && !self->choices->year_first) {
        proven[1] = self->choices->day_first ? NK_DAY_FIRST : NK_MONTH_FIRST;
        NK_TRY(require_order(&trial, proven[1]));
    }
    const bool has_order = proven[1] == NK_DAY_FIRST || proven[1] == NK_MONTH_FIRST;
    table->proven = (nk_conventions){proven[0], has_order ? proven[1] == NK_DAY_FIRST : NK_UNSAID};
    for (nk_candidate *column = trial.candidates; column < trial.candidates + trial.count; column++) {
        if (column->readings)
            choose(&trial, column, proven[holds(&trial, column, true)], separator);
    }
    NK_TRY(report(&trial, proven));
    return convert(&trial);
}
