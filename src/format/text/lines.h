/* What the writers of CSV and JSON share: rows become lines on all threads, and reach the output in order. */
#pragma once

#include "format/text/cells.h"
#include "format/text/shares.h"
#include "format/writer.h"
#include "fs/output.h"

/* A writer copies the array of columns, and borrows everything else. */
typedef struct {
    int column_count;              /* at least 1 */
    const nk_text_column *columns; /* the writer loads their zones itself */
    nk_snippet opening;
    nk_snippet ending;    /* of each line */
    int dropped_at_start; /* bytes that the first line goes without: the separator in its first lead */
    nk_snippet closing;
    nk_snippet closing_if_empty;
    int64_t group_rows; /* the rows whose times are aligned with each other */
    int32_t unspelled_tag;
    nk_output *output; /* a share is refused if there is a closing, an encoding or anything to drop */
    /* If not NULL, takes each run of whole lines to the output in another encoding, on the query's thread. */
    nk_status (*encode)(nk_ctx *ctx, void *host, const char *text, int64_t length, nk_output *output);
    void *host;
} nk_text_options;

typedef struct nk_line_writer nk_line_writer;

/* A format puts this first in a struct of its own, from nk_alloc_zeroed, and sets the two functions. */
struct nk_line_writer {
    nk_writer base;
    /* Adds to `room` what each of the cells may take, beyond their column's fixed room. It may replace their
     * vector with one in scratch memory. Called for strings and carried types. */
    nk_status (*measure)(nk_ctx *ctx, const nk_line_writer *writer, nk_cells *cells, int64_t *room);
    nk_status (*print)(nk_ctx *ctx, const nk_line_writer *writer, const nk_cells *cells, char **at);
    int growth; /* the factor by which the format may lengthen a cell of fixed room */

    nk_text_options options;
    nk_text_column *columns;
    int64_t fixed_room;
    int64_t piece_rows;
    int64_t rows_written;
    bool has_aligned;
    /* For a share: */
    nk_places_seen *places_seen; /* by column */
    int64_t true_group_rows;
};

/* Fills in the rest. The writer can be freed even if this fails. */
NK_CHECKED nk_status nk_line_writer_init(nk_ctx *ctx, nk_line_writer *writer, const nk_text_options *options);

NK_INLINE bool nk_text_column_varies(const nk_text_column *column)
{
    return nk_type_storage(column->type) == NK_STRING;
}
