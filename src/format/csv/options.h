/* How a CSV text is written, and what is wanted of it. Every character here is ASCII, and 0 means none. */
#pragma once

#include "base/status.h"

enum {
    NK_CSV_MAX_COLUMNS = 1 << 16,
    NK_CSV_MAX_RECORD_BYTES = 256 << 20,
};

typedef struct {
    const char *data;
    int64_t length;
} nk_csv_word;

typedef struct {
    int64_t count;
    const nk_csv_word *words;
} nk_csv_words;

/* How digits become a double. All but the first are inexact in the way that some version of pandas is. */
typedef enum {
    NK_CSV_NEAREST,
    NK_CSV_17_SIGNIFICANT, /* the first 17 significant digits as an integer, scaled by one power of ten */
    NK_CSV_17_DIGITS,  /* the first 17 digits, leading zeros too, summed as a double and scaled likewise */
    NK_CSV_ALL_DIGITS, /* all digits summed as a double, and scaled by repeated squares of ten */
} nk_csv_rounding;

typedef struct {
    char separator;          /* 0: runs of spaces and tabs, which are ignored at both ends of a line */
    char terminator;         /* 0: LF, CRLF or a bare CR */
    char quote;              /* special only as a field's first character */
    char escape;             /* makes the next character ordinary, in quotes or out */
    char comment;            /* outside quotes, ends the record; a line that starts with it is no record */
    bool double_quote;       /* in quotes, two quotes stand for one */
    bool skip_initial_space; /* spaces at the start of a field are dropped */
    bool skip_blank_lines;   /* a line of nothing but spaces and tabs is no record */
    bool doubts_indents; /* refuse a line that starts with a blank after a bare CR: pandas 3.0 misreads it */

    /* Lines count from 0, blank ones and comments too; a line break in quotes does not start one. */
    int64_t skip_first;        /* so many lines are passed over, */
    int64_t skip_count;        /* and so are these, */
    const int64_t *skip_lines; /* in ascending order */

    char decimal;
    char thousands;
    nk_csv_rounding rounding;
    bool infers_no_integers; /* whole numbers are then floats */
    nk_csv_words true_words; /* besides "true" in any case */
    nk_csv_words false_words;
} nk_csv_options;

/* RFC 4180, with blank lines skipped. */
NK_INLINE nk_csv_options nk_csv_options_default(void)
{
    return (nk_csv_options){
        .separator = ',', .quote = '"', .double_quote = true, .skip_blank_lines = true, .decimal = '.'};
}

typedef enum {
    NK_CSV_IGNORE,
    NK_CSV_INFER, /* the first that fits every value: integers, floats, booleans, text */
    NK_CSV_WANT_INTEGERS,
    NK_CSV_WANT_FLOATS,
    NK_CSV_WANT_BOOLEANS,
    NK_CSV_WANT_TIMES,
    NK_CSV_WANT_TEXT,
} nk_csv_want;

/* A column whose values are not what is wanted is read as text, and its first misfit is reported. */
typedef struct {
    const char *name;
    nk_csv_want want;
    nk_csv_words null_words;   /* the empty field too, if it is to be a null */
    int64_t null_number_count; /* among floats these are null however they are spelled */
    const double *null_numbers;
    const char *time_format; /* for NK_CSV_WANT_TIMES; see kernel/time_parser.h */
} nk_csv_column;

/* What becomes of a record with too many fields. One with too few is filled with empty ones. */
typedef enum {
    NK_CSV_REFUSE,
    NK_CSV_SKIP,
    NK_CSV_CUT,
} nk_csv_surplus;

/* The start of a line. */
typedef struct {
    int64_t offset;
    int64_t line;
} nk_csv_place;
