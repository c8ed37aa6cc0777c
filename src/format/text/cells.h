/* The values of a column as the cells of a text file.
 *
 * Rows are printed a block at a time and column by column, so that each loop knows its type. Every row of the
 * block has a line of its own in scratch memory, and `at[row]` is where that line has got to. */
#pragma once

#include "column/vector.h"
#include "expr/zone.h"

enum {
    NK_BLOCK_ROWS = 128,
    NK_SNIPPET_HEAD = 32,
    /* What printing a cell may touch beyond the room that was asked for it. */
    NK_LINE_SLACK = 64,
};

typedef enum {
    NK_AS_PYTHON,       /* as str() of the Python or pandas scalar; float32 is widened first */
    NK_AS_NUMPY,        /* float32, by its own shortest digits */
    NK_AS_ALIGNED,      /* times: the rows of a group show the same fields, as few as they all need */
    NK_AS_ALIGNED_DAYS, /* durations: only the days if that is all a group needs, else NK_AS_PYTHON */
    NK_AS_PATTERN,      /* floats by printf, timestamps by strftime */
    NK_AS_JSON,         /* floats rounded to `places`; times in ISO 8601, with `places` of a second */
    NK_AS_EPOCH,        /* times as a count of 10^-places seconds */
    NK_AS_VERBATIM,     /* strings that are the format's own text already */
} nk_notation;

typedef struct {
    nk_notation notation;
    int places;
    const char *pattern;
    double scientific_from; /* for NK_AS_NUMPY */
    bool nan_is_null;
    bool short_years; /* years below 1000 have no leading zeros */
    /* Times are spelled as they would be by way of Python's datetime. JSON has only their microseconds, and
     * those that it or pandas' nanoseconds cannot hold are NK_UNSPELLED. */
    bool as_datetime;
    bool is_settled; /* aligned times: all the rows are one group, which needs `places` */
    bool is_quoted;  /* in CSV, whether it needs quotes or not */
    /* pandas' gaps are not imitated, and any type can be written. With NK_AS_JSON, floats have the digits
     * that read back, decimals are numbers, and dates have no time. */
    bool is_exact;
} nk_style;

/* The status of a value for which a style has no spelling. Its error has the tag in nk_text_options. */
#define NK_UNSPELLED NK_OVERFLOW

/* Constant text, quick to copy. */
typedef struct {
    char head[NK_SNIPPET_HEAD];
    const char *bytes;
    int64_t length;
} nk_snippet;

NK_INLINE char *nk_put_snippet(char *to, const nk_snippet *snippet)
{
    if (NK_LIKELY(snippet->length <= NK_SNIPPET_HEAD))
        memcpy(to, snippet->head, NK_SNIPPET_HEAD);
    else
        memcpy(to, snippet->bytes, (size_t)snippet->length);
    return to + snippet->length;
}

/* Borrows the bytes. */
nk_snippet nk_snippet_of(const char *bytes, int64_t length);

typedef struct {
    const char *name; /* for messages */
    nk_type type;
    nk_style style;
    nk_snippet lead; /* goes before every cell */
    nk_snippet null;
    const nk_zone *zone;
} nk_text_column;

/* What the times of an aligned group show: days alone, or a time with 0, 3, 6 or 9 places. */
enum {
    NK_DAYS_ONLY = -1
};

/* A block of one column. */
typedef struct {
    const nk_text_column *column;
    nk_vector vector; /* flat, of at most NK_BLOCK_ROWS */
    int places;       /* for aligned times */
} nk_cells;

/* The loop of every printer: `put` gives the end of the text of `row`, or NULL if it counts as null. */
NK_INLINE void nk_print_each(const nk_cells *cells, char **at, const void *state,
                             char *(*put)(char *to, const void *state, int64_t row))
{
    const nk_snippet lead = cells->column->lead;
    const uint8_t *valid = cells->vector.valid;
    const int64_t rows = cells->vector.length;
    for (int64_t row = 0; row < rows; row++) {
        char *to = nk_put_snippet(at[row], &lead);
        char *end = !valid || valid[row] ? put(to, state, row) : NULL;
        at[row] = end ? end : nk_put_snippet(to, &cells->column->null);
    }
}

/* These are for every flat type but strings, which each format prints by its own rules. */

/* NK_TYPE unless the style suits the type. */
NK_CHECKED nk_status nk_cells_check(nk_ctx *ctx, const nk_text_column *column);
/* The most that a value takes, apart from the lead. */
int64_t nk_cells_room(const nk_text_column *column);
/* Whether the text of some value may contain this character. */
bool nk_cells_may_contain(const nk_text_column *column, char character);
NK_CHECKED nk_status nk_cells_print(nk_ctx *ctx, const nk_cells *cells, char **at);

/* For dates, timestamps and durations, in times.c. */
NK_CHECKED nk_status nk_cells_print_times(nk_ctx *ctx, const nk_cells *cells, char **at);
/* The `places` that these rows need, of any number. */
int nk_times_places(const nk_vector *vector);
