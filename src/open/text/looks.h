/* What pieces of text look like, by regular expressions. They only guide detection, and convert nothing. */
#pragma once

#include "base/context.h"
#include "format/csv/options.h"

/* Each is of the whole text, unless it says "starts". */
typedef enum {
    NK_LIKE_NUMBER, /* these two roughly, and only to tell names from values */
    NK_LIKE_TIME,
    NK_LIKE_YEAR,
    NK_LIKE_TOTAL,
    NK_LIKE_MISSING,
    NK_LIKE_SEPARATOR_HINT, /* starts with Excel's sep= line */
    NK_LIKE_MARKUP,         /* starts as HTML or XML */
    NK_LIKE_JSON_RECORD,    /* starts as one */
    NK_LIKE_JSON_ARRAY,     /* starts as an array of them */
    NK_LIKE_WORD,           /* starts with a letter or a digit */
    NK_LIKE_COMMA_FRACTION, /* 1.234,5 */
    NK_LIKE_POINT_FRACTION, /* 1.5 */
    NK_LIKE_POINT_GROUPED,  /* 1.234 */
    NK_LIKE_AMOUNT,         /* a number with a unit, or in brackets */
    NK_LIKE_DIGITS,
    NK_LIKE_DIGIT_GROUPS, /* 555 123 456 */
    NK_LIKE_SHORT_DATE,   /* starts as 03/04/25 */
    NK_LIKE_ISO_DATE,     /* starts as one */
    NK_LOOK_COUNT,
} nk_look;

/* For one thread. */
typedef struct nk_looks nk_looks;

NK_CHECKED nk_status nk_looks_new(nk_ctx *ctx, nk_looks **out);
void nk_looks_free(nk_looks *looks); /* accepts NULL */
NK_DEFINE_AUTO(nk_looks, nk_looks_free)

/* False for text that is not UTF-8. */
bool nk_looks_like(nk_looks *looks, nk_look look, nk_csv_word text);

typedef enum {
    NK_CELL_OTHER,
    NK_CELL_NUMBER,
    NK_CELL_TIME,
} nk_cell_kind;

nk_cell_kind nk_cell_kind_of(nk_looks *looks, nk_csv_word cell);
