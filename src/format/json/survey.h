/* The first pass over JSON lines. In parallel, it checks every byte, counts the rows, finds the keys and
 * learns what their values are like. It keeps no values, so its memory does not grow with theirs. */
#pragma once

#include "format/json/facts.h"
#include "format/json/lines.h"

typedef struct {
    int64_t start; /* the offsets of whole lines */
    int64_t end;
    bool precise_floats; /* see nk_json_float */
    bool skips_mark;     /* whether a byte order mark may start the file */
    int part;            /* only the lines of this one, from 0, */
    int parts;           /* of so many equal parts; 0 is as 1 */
} nk_json_options;

/* A few thousand rows at most. */
typedef struct {
    int64_t offset;
    int64_t length;
    int64_t rows;
} nk_json_run;

/* Immutable. */
typedef struct {
    atomic_int_fast64_t references;
    nk_json_lines *lines;
    bool precise_floats;
    int64_t rows;
    nk_json_keys keys;    /* in the order in which they first appear */
    nk_json_facts *facts; /* for each key */
    int run_count;
    nk_json_run *runs; /* in order */
    nk_arena arena;
} nk_json_survey;

/* The first line that is neither blank nor one object, or that passes a limit, is NK_CORRUPT. */
NK_CHECKED nk_status nk_json_survey_new(nk_ctx *ctx, nk_json_lines *lines, nk_json_options options,
                                        nk_json_survey **out);
nk_json_survey *nk_json_survey_ref(nk_json_survey *survey);
void nk_json_survey_unref(nk_json_survey *survey);
NK_DEFINE_AUTO(nk_json_survey, nk_json_survey_unref)
