/* The readings of a column of text: the spellings of numbers and dates that its values fit.
 *
 * A column's first values nominate them; the engine then counts, over all rows, how many values fit each. */
#pragma once

#include "expr/functions/spellings.h"
#include "open/probe.h"
#include "open/text/detection.h"

enum {
    NK_MOST_READINGS = 28
};

typedef struct {
    nk_type type;
    int convention; /* a number's decimal mark, or an nk_date_order; readings that share it agree */
    char thousands;
} nk_reading;

/* A bit for each reading of a trial. The lowest is the best. */
typedef uint32_t nk_reading_set;

/* A column whose values are mostly digits. */
typedef struct {
    int position;
    const char *name;
    nk_expr *text;
    int first_count;
    nk_csv_word *first;
    nk_reading_set readings;   /* that fit every value; one for each convention, or more */
    const nk_reading *nearest; /* that fitted most values; may be NULL */
    nk_csv_word example;       /* on which the conventions disagree; empty if they do not */
    const nk_reading *chosen;
} nk_candidate;

typedef struct {
    const nk_detection *detection;
    nk_probe *probe;
    nk_plan *plan;
    int reading_count;
    nk_reading readings[NK_MOST_READINGS];
    int count;
    nk_candidate *candidates;
} nk_trial;

/* Fills in a trial whose first three members are set. */
NK_CHECKED nk_status nk_trial_run(nk_trial *trial, bool with_numbers);

NK_INLINE bool nk_reading_is_date(const nk_reading *reading)
{
    return reading->type.id == NK_TIMESTAMP;
}

nk_expr *nk_reading_of(nk_probe *probe, const nk_reading *reading, nk_expr *text);
/* Of a set that is not empty. */
const nk_reading *nk_trial_best(const nk_trial *trial, nk_reading_set set);
/* Those of the set that have this convention. */
nk_reading_set nk_trial_with(const nk_trial *trial, nk_reading_set set, int convention);
/* Whether the set, which is not empty, has more than one convention. */
bool nk_trial_has_rivals(const nk_trial *trial, nk_reading_set set);
/* The first value that the reading does not fit, and its row. */
NK_CHECKED nk_status nk_trial_misfit(const nk_trial *trial, const nk_candidate *column,
                                     const nk_reading *reading, nk_csv_word *value, int64_t *row);
