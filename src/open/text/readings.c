/* Nominating readings, and trying them on all rows. */
#include "open/text/readings.h"

enum {
    FIRST_VALUES = 200,
    LOOKED_AT_BYTES = 64,
    INTEGER_DIGITS = 18,
};

nk_expr *nk_reading_of(nk_probe *probe, const nk_reading *reading, nk_expr *text)
{
    if (nk_reading_is_date(reading)) {
        const nk_scalar order = {nk_type_of(NK_INT64), true, .value.int64 = reading->convention};
        return NK_PROBE_TYPED(probe, "read_time", &reading->type, text, nk_probe_literal(probe, order));
    }
    nk_expr *decimal = nk_probe_text(probe, (const char[]){(char)reading->convention, 0});
    nk_expr *thousands = nk_probe_text(probe, (const char[]){reading->thousands, 0});
    return NK_PROBE_TYPED(probe, "read_number", &reading->type, text, decimal, thousands);
}

const nk_reading *nk_trial_best(const nk_trial *trial, nk_reading_set set)
{
    return &trial->readings[__builtin_ctz(set)];
}

nk_reading_set nk_trial_with(const nk_trial *trial, nk_reading_set set, int convention)
{
    for (int i = 0; i < trial->reading_count; i++)
        set &= ~((nk_reading_set)(trial->readings[i].convention != convention) << i);
    return set;
}

static nk_reading_set rivals_in(const nk_trial *trial, nk_reading_set set)
{
    return set ^ nk_trial_with(trial, set, nk_trial_best(trial, set)->convention);
}

bool nk_trial_has_rivals(const nk_trial *trial, nk_reading_set set)
{
    return rivals_in(trial, set) != 0;
}

/* A year of two digits comes first only if it cannot come last. */
static nk_reading_set without_unlikely(const nk_trial *trial, nk_reading_set set)
{
    const nk_reading_set others = set ^ nk_trial_with(trial, set, NK_YEAR_FIRST);
    return others ? others : set;
}

static nk_status list_readings(nk_trial *trial, bool with_numbers)
{
    static const char MARKS[][2] = {{'.', 0},   {',', 0},   {'.', ','},  {',', '.'},
                                    {',', ' '}, {'.', ' '}, {'.', '\''}, {',', '\''}};
    const nk_choices *choices = trial->detection->choices;
    for (int i = 0; with_numbers && i < NK_COUNT(MARKS); i++) {
        const char decimal = MARKS[i][0], thousands = MARKS[i][1];
        if ((choices->decimal != NK_UNSAID && choices->decimal != decimal) || choices->thousands == decimal ||
            (choices->thousands != NK_UNSAID && thousands && choices->thousands != thousands))
            continue;
        trial->readings[trial->reading_count++] = (nk_reading){nk_type_of(NK_INT64), decimal, thousands};
        trial->readings[trial->reading_count++] = (nk_reading){nk_type_of(NK_FLOAT64), decimal, thousands};
    }
    const int first_order = choices->year_first ? NK_YEAR_FIRST : NK_MONTH_FIRST;
    for (int order = first_order; choices->parses_dates && order <= NK_YEAR_FIRST; order++) {
        for (int i = 0; i < 4; i++) {
            nk_reading *reading = &trial->readings[trial->reading_count++];
            reading->convention = order;
            NK_TRY(nk_type_timestamp(trial->probe->ctx, i % 2 ? NK_NANOSECOND : NK_MICROSECOND,
                                     i / 2 ? "UTC" : NULL, &reading->type));
        }
    }
    return NK_OK;
}

static nk_csv_word word_at(const nk_vector *strings, int64_t row)
{
    const nk_string *string = (const nk_string *)strings->values + row;
    return (nk_csv_word){nk_string_data(string), string->length};
}

static nk_status first_where(const nk_trial *trial, nk_expr *condition, nk_expr *text, int64_t count,
                             nk_batch *out)
{
    nk_probe *probe = trial->probe;
    nk_plan *rows = nk_probe_project(probe, nk_probe_filter(probe, trial->plan, condition), 1, &text, NULL);
    return nk_probe_run(probe, nk_probe_limit(probe, rows, count), out);
}

static nk_expr *is_present(nk_probe *probe, nk_expr *value)
{
    return NK_PROBE_CALL(probe, "not", NK_PROBE_CALL(probe, "is_null", value));
}

static nk_status take_first_values(const nk_trial *trial, const nk_vector *head, nk_candidate *column)
{
    nk_batch later = {0};
    if (head->length == FIRST_VALUES && head->valid && !memchr(head->valid, 1, FIRST_VALUES)) {
        NK_TRY(
            first_where(trial, is_present(trial->probe, column->text), column->text, FIRST_VALUES, &later));
        head = later.columns;
    }
    NK_SCRATCH(trial->probe->ctx, column->first, head->length);
    for (int64_t row = 0; row < head->length; row++) {
        if (!head->valid || head->valid[row])
            column->first[column->first_count++] = word_at(head, row);
    }
    return NK_OK;
}

static bool mostly_have_digits(const nk_candidate *column)
{
    int count = 0;
    for (const nk_csv_word *value = column->first; value < column->first + column->first_count; value++) {
        bool has_digit = false;
        for (int64_t i = 0; i < NK_MIN(value->length, LOOKED_AT_BYTES); i++)
            has_digit |= value->data[i] >= '0' && value->data[i] <= '9';
        count += has_digit;
    }
    return count * 2 > column->first_count;
}

/* Digits too many for an integer, or in groups of one pattern, as in telephone numbers. */
static bool are_codes(nk_looks *looks, const nk_candidate *column)
{
    bool are_digits = true, are_groups = true;
    int64_t longest = 0;
    for (int i = 0; i < column->first_count && (are_digits || are_groups); i++) {
        const nk_csv_word value = column->first[i];
        are_digits = are_digits && nk_looks_like(looks, NK_LIKE_DIGITS, value);
        are_groups = are_groups && value.length == column->first[0].length &&
                     nk_looks_like(looks, NK_LIKE_DIGIT_GROUPS, value);
        longest = NK_MAX(longest, value.length);
    }
    return are_digits ? longest > INTEGER_DIGITS : are_groups;
}

static bool fits(const nk_reading *reading, nk_csv_word value)
{
    const nk_string text = nk_string_view(value.data, (uint32_t)value.length);
    int64_t out;
    if (nk_reading_is_date(reading))
        return nk_read_spelled_time(&text, (nk_date_order)reading->convention, reading->type, &out);
    return nk_read_spelled_number(&text, (char)reading->convention, reading->thousands, reading->type, &out);
}

static void nominate(const nk_trial *trial, nk_candidate *column)
{
    const nk_detection *detection = trial->detection;
    const bool bars_numbers =
        detection->choices->thousands == NK_UNSAID && are_codes(detection->looks, column);
    int most = column->first_count / 2;
    for (int i = 0; i < trial->reading_count; i++) {
        const nk_reading *reading = &trial->readings[i];
        int count = 0;
        for (int row = 0; row < column->first_count && (!bars_numbers || nk_reading_is_date(reading)); row++)
            count += fits(reading, column->first[row]);
        column->readings |= (nk_reading_set)(count == column->first_count) << i;
        column->nearest = count > most ? reading : column->nearest;
        most = NK_MAX(most, count);
    }
}

static nk_status find_candidates(nk_trial *trial)
{
    nk_probe *probe = trial->probe;
    const nk_plan *plan = trial->plan;
    nk_expr **texts;
    int count = 0;
    NK_SCRATCH(probe->ctx, texts, plan->column_count);
    for (int i = 0; i < plan->column_count; i++) {
        if (plan->fields[i].type.id == NK_STRING && trial->detection->table->holdings[i] == NK_HOLDS_VALUES &&
            !nk_choices_keep_text(trial->detection->choices, plan->fields[i].name))
            texts[count++] = nk_probe_column(probe, plan, i);
    }
    NK_SCRATCH(probe->ctx, trial->candidates, count);
    if (!count || !trial->reading_count)
        return NK_OK;
    nk_batch head = {0};
    nk_plan *rows = nk_probe_project(probe, trial->plan, count, texts, NULL);
    NK_TRY(nk_probe_run(probe, nk_probe_limit(probe, rows, FIRST_VALUES), &head));
    for (int i = 0; i < head.column_count; i++) {
        nk_candidate column = {texts[i]->column, plan->fields[texts[i]->column].name, texts[i]};
        NK_TRY(nk_ctx_check(probe->ctx));
        NK_TRY(take_first_values(trial, &head.columns[i], &column));
        if (!mostly_have_digits(&column))
            continue;
        nominate(trial, &column);
        trial->candidates[trial->count++] = column;
    }
    return NK_OK;
}

static nk_reading_set best_of_each_convention(const nk_trial *trial, nk_reading_set set)
{
    nk_reading_set best = 0;
    for (; set; set = rivals_in(trial, set))
        best |= set & -set;
    return best;
}

/* Of one candidate. */
typedef struct {
    nk_reading_set untried;
    nk_reading_set due;
    int64_t most; /* values that a reading has fitted */
} progress;

/* One pass over all rows. Each candidate counts its text, and then each reading that is due. */
static nk_status try_due(const nk_trial *trial, progress *states)
{
    nk_probe *probe = trial->probe;
    nk_expr **exprs;
    int count = 0;
    NK_SCRATCH(probe->ctx, exprs, (int64_t)trial->count * (NK_MOST_READINGS + 1));
    for (int i = 0; i < trial->count; i++) {
        nk_expr *text = trial->candidates[i].text;
        if (states[i].due)
            exprs[count++] = text;
        for (nk_reading_set due = states[i].due; due; due &= due - 1)
            exprs[count++] = nk_reading_of(probe, nk_trial_best(trial, due), text);
    }
    int64_t *counts;
    NK_TRY(nk_probe_count(probe, trial->plan, count, exprs, &counts));
    for (int i = 0; i < trial->count; i++) {
        nk_candidate *column = &trial->candidates[i];
        const int64_t present = states[i].due ? *counts++ : 0;
        for (nk_reading_set due = states[i].due; due; due &= due - 1, counts++) {
            if (*counts == present) {
                column->readings |= due & -due;
            } else if (*counts > states[i].most) {
                states[i].most = *counts;
                column->nearest = nk_trial_best(trial, due);
            }
        }
        states[i].due = column->readings ? 0 : states[i].untried;
    }
    return NK_OK;
}

static nk_status find_example(const nk_trial *trial, nk_candidate *column)
{
    nk_probe *probe = trial->probe;
    const nk_reading *readings[] = {nk_trial_best(trial, column->readings),
                                    nk_trial_best(trial, rivals_in(trial, column->readings))};
    const nk_type real = nk_type_of(NK_FLOAT64);
    nk_expr *values[2];
    for (int i = 0; i < 2; i++) {
        values[i] = nk_reading_of(probe, readings[i], column->text);
        if (!nk_type_equal(readings[0]->type, readings[1]->type))
            values[i] = NK_PROBE_TYPED(probe, "cast", &real, values[i]);
    }
    nk_batch found = {0};
    NK_TRY(
        first_where(trial, NK_PROBE_CALL(probe, "not_equal", values[0], values[1]), column->text, 1, &found));
    if (found.rows)
        column->example = word_at(found.columns, 0);
    return NK_OK;
}

/* The best reading of each convention is tried first, and the others only if all those fail. */
nk_status nk_trial_run(nk_trial *trial, bool with_numbers)
{
    NK_TRY(list_readings(trial, with_numbers));
    NK_TRY(find_candidates(trial));
    progress *states;
    NK_SCRATCH(trial->probe->ctx, states, trial->count);
    for (int i = 0; i < trial->count; i++) {
        nk_candidate *column = &trial->candidates[i];
        const nk_reading_set due = best_of_each_convention(trial, without_unlikely(trial, column->readings));
        states[i] = (progress){column->readings ^ due, due};
        column->readings = 0;
    }
    NK_TRY(try_due(trial, states));
    NK_TRY(try_due(trial, states));
    for (nk_candidate *column = trial->candidates; column < trial->candidates + trial->count; column++) {
        column->readings = without_unlikely(trial, column->readings);
        if (column->readings && nk_trial_has_rivals(trial, column->readings))
            NK_TRY(find_example(trial, column));
    }
    return NK_OK;
}

nk_status nk_trial_misfit(const nk_trial *trial, const nk_candidate *column, const nk_reading *reading,
                          nk_csv_word *value, int64_t *row)
{
    nk_probe *probe = trial->probe;
    nk_plan *numbered = nk_probe_number_rows(probe, trial->plan);
    nk_expr *is_unread = NK_PROBE_CALL(probe, "is_null", nk_reading_of(probe, reading, column->text));
    nk_expr *is_misfit = NK_PROBE_CALL(probe, "and", is_present(probe, column->text), is_unread);
    nk_expr *shown[] = {column->text, nk_probe_column(probe, numbered, trial->plan->column_count)};
    nk_plan *misfits = nk_probe_project(probe, nk_probe_filter(probe, numbered, is_misfit), 2, shown, NULL);
    nk_batch found = {0};
    NK_TRY(nk_probe_run(probe, nk_probe_limit(probe, misfits, 1), &found));
    *value = found.rows ? word_at(found.columns, 0) : column->first[0];
    *row = found.rows ? nk_vector_get(&found.columns[1], 0).value.int64 : 0;
    return NK_OK;
}
