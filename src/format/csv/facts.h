/* What is known of a column from its portions so far, which must be added in order. */
#pragma once

#include "format/csv/portion.h"

typedef struct {
    nk_csv_kind kind;
    nk_time_unit unit;
    nk_csv_notes notes;
    int64_t min; /* of integers or times */
    int64_t max;

    /* pandas infers a kind for each block of rows. These count the blocks that, alone, would be of the
     * column's kind; of another; and all null. Only floats and text are told apart in this way. */
    int64_t telling_blocks;
    int64_t other_blocks;
    int64_t null_blocks;
    int64_t full_blocks;  /* without a null; not counted for floats and text */
    bool block_has_nulls; /* the one that is not over yet */
    bool block_tells;
    bool block_has_values;

    int64_t misfit_line; /* from 1, of the first cell that is not what was wanted; or 0 */
    nk_csv_word misfit;
} nk_csv_facts;

nk_csv_facts nk_csv_facts_new(nk_csv_kind kind);
nk_csv_premise nk_csv_facts_premise(const nk_csv_facts *facts);
/* Whether a portion that was read on an earlier premise is what the facts' own would give. */
bool nk_csv_facts_allow(const nk_csv_facts *facts, const nk_csv_portion *portion);
/* False if the earlier portions must be read again, as the column's new kind. */
bool nk_csv_facts_add(nk_csv_facts *facts, const nk_csv_portion *portion);
/* After nk_csv_facts_add. `first_row` is the portion's, in the column. */
NK_CHECKED nk_status nk_csv_facts_count_blocks(nk_ctx *ctx, nk_csv_facts *facts,
                                               const nk_csv_converter *column, const nk_csv_cells *cells,
                                               const nk_csv_portion *portion, int64_t first_row,
                                               int64_t block_rows);
void nk_csv_facts_end_block(nk_csv_facts *facts);
/* Adds those of the rows that follow, which were surveyed from these facts' kind and start a block. */
void nk_csv_facts_append(nk_csv_facts *facts, const nk_csv_facts *next);
/* Forgets the counts and bounds, for another pass. */
void nk_csv_facts_restart(nk_csv_facts *facts);
NK_CHECKED nk_status nk_csv_facts_type(nk_ctx *ctx, const nk_csv_facts *facts, nk_type *out);
