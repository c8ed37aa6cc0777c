/* What the ranks must settle when each has written its share of the lines. */
#pragma once

#include "format/text/cells.h"
#include "format/writer.h"

/* The times of a group of rows all show the places that any of them needs, but a rank does not know where in
 * a group its share starts. So it makes groups of half the size, of which each true group holds at least one.
 * If all of those on all ranks need the same places, so do the true ones, but perhaps for the last. */
typedef struct {
    int64_t least; /* of the places of a column's groups; above `most` if there is no group */
    int64_t most;
    int64_t tail; /* how many of the last rows need fewer than `most` */
} nk_places_seen;

NK_INLINE int64_t nk_shared_group_rows(int64_t group_rows)
{
    return (group_rows + 1) / 2;
}

NK_INLINE nk_places_seen nk_places_unseen(void)
{
    return (nk_places_seen){INT64_MAX, INT64_MIN};
}

/* `places` are those of the chunk's groups, `stride` apart. */
void nk_places_note(nk_places_seen *seen, const nk_chunk *chunk, int column, int64_t groups,
                    const int8_t *places, int stride);
/* All ranks call this, with an item for each column. It counts their rows, and refuses the shares (see
 * format/share.h) unless they are the text that one process would have written. */
NK_CHECKED nk_status nk_line_shares_check(nk_ctx *ctx, int64_t rows, int64_t group_rows, int column_count,
                                          const nk_places_seen *seen, int64_t *total_rows);
