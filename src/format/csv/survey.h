/* A survey: one pass over a text's records, on all threads, that settles each column's type, finds whatever
 * is wrong, and notes where each piece of the text starts. If the values fit in the memory allowed for them
 * it keeps them, so that the text is not needed again. Immutable once made. */
#pragma once

#include "format/csv/facts.h"
#include "format/csv/store.h"

typedef struct {
    nk_csv_place start;
    int64_t max_rows;
    int width;
    const nk_csv_column *columns; /* one for each field */
    nk_csv_surplus surplus;
    int64_t block_rows; /* see nk_csv_facts */
    int64_t kept_bytes; /* the most that the values may take, to be kept */
} nk_csv_request;

typedef struct {
    nk_csv_place start;
    int64_t end;
    int64_t rows;
} nk_csv_piece;

typedef struct {
    int64_t min;
    int64_t max;
    int64_t nulls;
} nk_csv_piece_stats;

/* A field that is not ignored. */
typedef struct {
    int field;
    nk_csv_converter converter;
    nk_csv_facts facts;
    nk_type type;
    nk_csv_store store;
    nk_array *values; /* NULL unless the values were kept */
} nk_csv_surveyed;

typedef struct {
    atomic_int_fast64_t references;
    nk_arena arena;
    nk_csv_text *text;
    nk_csv_request request; /* without its columns */
    int64_t stop;           /* it covers the lines that start before this offset */
    int column_count;
    nk_csv_surveyed *columns;
    bool is_kept;
    int64_t piece_bytes;
    int threads;

    int64_t rows;
    nk_csv_place end;
    int64_t piece_count;
    nk_csv_piece *pieces;
    nk_csv_piece_stats *stats; /* by piece, then by column */
    bool has_short_records;
    int64_t long_count;
    nk_csv_long_record *long_records; /* lines count from the text's first */
    int64_t piece_capacity;
    int64_t stats_capacity;
    int64_t long_capacity;
} nk_csv_survey;

/* With NK_CSV_REFUSE, a record with too many fields is NK_VALUE. */
NK_CHECKED nk_status nk_csv_survey_new(nk_ctx *ctx, nk_csv_text *text, const nk_csv_request *request,
                                       nk_csv_survey **out);
/* The same for the lines that start before `stop`. `premises`, unless it is NULL, has the kind and the unit
 * that each column that is not ignored has reached in the text before them. */
NK_CHECKED nk_status nk_csv_survey_of_range(nk_ctx *ctx, nk_csv_text *text, const nk_csv_request *request,
                                            int64_t stop, const nk_csv_premise *premises,
                                            nk_csv_survey **out);
nk_csv_survey *nk_csv_survey_ref(nk_csv_survey *survey);
void nk_csv_survey_unref(nk_csv_survey *survey);
NK_DEFINE_AUTO(nk_csv_survey, nk_csv_survey_unref)

NK_CHECKED nk_status nk_csv_survey_load(nk_ctx *ctx, const nk_csv_survey *survey, int64_t piece,
                                        nk_csv_grid *grid);

/* One pass, in pass.c, over the columns that are `due`. On return those that need another are. */
NK_CHECKED nk_status nk_csv_survey_pass(nk_ctx *ctx, nk_csv_survey *survey, bool is_first, bool *due);
