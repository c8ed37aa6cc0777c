/* Cutting a sample of text into cells on trial, and what cells look like. Unlike the CSV reader, this takes
 * any text: a sample may end anywhere, and the separator may be the wrong one. */
#pragma once

#include "open/text/findings.h"

typedef struct {
    int count;  /* 0 for a blank line */
    int filled; /* the cells that hold more than white space */
    const nk_csv_word *cells;
    int64_t end; /* in the text, past its line break */
} nk_record;

typedef struct {
    int64_t count;
    const nk_record *items;
} nk_records;

enum {
    NK_LONGEST_SAMPLED_FIELD = 128 << 10 /* the records end before one with a longer field */
};

/* The first `most` records, in ctx->scratch. The separator may be NK_WHITESPACE. */
NK_CHECKED nk_status nk_records_cut(nk_ctx *ctx, nk_csv_word text, char separator, bool skips_spaces,
                                    int64_t most, nk_records *out);

NK_INLINE nk_records nk_records_from(nk_records records, int64_t first)
{
    first = NK_MIN(first, records.count);
    return (nk_records){records.count - first, records.items + first};
}

/* Empty if the record has no such cell. */
NK_INLINE nk_csv_word nk_record_cell(const nk_record *record, int column)
{
    return column < record->count ? record->cells[column] : (nk_csv_word){"", 0};
}

/* The commonest number of cells above 1, or else 1. The later wins a tie, since titles come first. */
int nk_records_usual_width(nk_records records);

/* Without white space at its ends. */
nk_csv_word nk_word_trimmed(nk_csv_word word);
/* At most so many first characters. */
nk_csv_word nk_word_start(nk_csv_word word, int64_t characters);
int64_t nk_word_count(nk_csv_word word, char byte);
/* Takes the first line off `*text`, and gives it without its line break. */
nk_csv_word nk_word_next_line(nk_csv_word *text);

NK_INLINE bool nk_word_is_blank(nk_csv_word word)
{
    return nk_word_trimmed(word).length == 0;
}

NK_INLINE bool nk_word_starts_with(nk_csv_word word, char byte)
{
    return word.length > 0 && word.data[0] == byte;
}

NK_INLINE bool nk_word_ends_with(nk_csv_word word, char byte)
{
    return word.length > 0 && word.data[word.length - 1] == byte;
}
