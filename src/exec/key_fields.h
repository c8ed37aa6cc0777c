/* Keys as a series of unsigned fields that compare as the keys do, each only as wide as the rows need.
 *
 * A key reads as 64-bit words: a null flag if it has nulls, then one word for a number, two for a decimal, or
 * one for each seven bytes of a string. A survey of some rows turns a word into a field. A number loses its
 * least value, a string the prefix that all share, and both the bits in which no two rows differ. */
#pragma once

#include "exec/rowset.h"

enum {
    NK_KEY_TILE = 256 /* rows that are read at once */
};

typedef struct {
    const nk_vector *column; /* flat */
    bool descending;
    bool nulls_first;
    uint32_t stand_in; /* a row with a value, which the nulls read as once their flag has set them apart */
} nk_key;

typedef struct {
    int count;
    nk_key *items;
} nk_key_list;

/* One word of the keys. */
typedef struct {
    int key;
    bool has_nulls; /* among the rows at hand, after the flag */
    uint32_t part;  /* 0 is the null flag; for a string, one more than the offset */
} nk_key_place;

/* The rows that a survey covers: the low bits of `entries`, or without those the first `count`. */
typedef struct {
    int64_t count;
    int64_t blocks; /* that threads share out */
    const uint64_t *entries;
    uint64_t row_mask;
} nk_key_rows;

typedef struct {
    nk_key_place place;
    nk_key_place next;
    int bits;
    uint64_t base;
    uint64_t mask;
} nk_key_field;

/* In ctx->scratch. */
NK_CHECKED nk_status nk_key_list_of(nk_ctx *ctx, const nk_vector *columns, int count, const nk_sort_key *keys,
                                    nk_key_list *out);
/* The first word of a key, which may be the one past the last. */
nk_key_place nk_key_start(const nk_key_list *keys, int key);
/* The word after `place`, for rows that tie on it and of which nothing more is known. */
nk_key_place nk_key_after(const nk_key_list *keys, nk_key_place place);
/* For rows that tie with `row` up to `place`: that place, or the next key if theirs has ended or is null. */
nk_key_place nk_key_resume(const nk_key_list *keys, nk_key_place place, uint32_t row);
/* Moves a place in a string past the bytes that all the rows share. */
NK_CHECKED nk_status nk_key_skip_prefix(nk_ctx *ctx, const nk_key_list *keys, const nk_key_rows *rows,
                                        nk_key_place *place);

/* The words of at most NK_KEY_TILE of the rows. */
void nk_key_words(const nk_key_list *keys, nk_key_place place, const nk_key_rows *rows, int64_t first,
                  int64_t count, uint64_t *out);
/* Finds the field at `place`, or at a later one if the rows agree until there. Unless it has no bits, the
 * rows' words are left in `words`, which may be NULL. */
NK_CHECKED nk_status nk_key_survey(nk_ctx *ctx, const nk_key_list *keys, nk_key_place place,
                                   const nk_key_rows *rows, uint64_t *words, nk_key_field *out);
/* Turns words into the field's values. */
void nk_key_squeeze(const nk_key_field *field, uint64_t *words, int64_t count);

/* The words of a flat column at `part`, whatever its nulls. */
void nk_key_column_words(const nk_vector *column, uint32_t part, bool descending, uint64_t *out);
