/* Tables that a host serves: a database's, say. The engine asks for what one scan needs, and gets the answer
 * in pieces, each of which it scans as a dataset in memory. How many rows there are shows only then. */
#pragma once

#include <nock.h> /* for the Arrow structs */

#include "base/bytes.h"
#include "scan/scanner.h"

typedef struct {
    /* The host may leave out any rows that fail the predicate; the engine tests those that come. */
    const nk_scan *scan;
    /* Of the rows that pass, none from `end_row` on are wanted. Without a predicate the answer must be
     * exactly the rows [first_row, end_row); with one, first_row is 0. */
    int64_t first_row;
    int64_t end_row;
    bool any_order; /* otherwise the order must be the same in every answer */
    bool is_split;  /* every rank asks, and their answers follow each other */
} nk_request;

/* Called on the query's own thread. */
typedef struct {
    void *data; /* borrowed */
    nk_status (*ask)(nk_ctx *ctx, void *data, const nk_request *request, void **answer);
    /* A stream of structs, or `out` as it was at the end. The fields are the scan's columns without
     * NK_ROW_POSITION. If the scan has that and rows were left out, one more field holds the positions. */
    nk_status (*next)(nk_ctx *ctx, void *answer, struct ArrowArrayStream *out);
    void (*finish)(void *answer); /* perhaps before the end */
    /* For a split request, before `next`: the ranks' hosts settle who gives which rows. `heard` has what each
     * said last, and is NULL at first. `said` is this one's next message, in ctx->scratch. Leaving it empty
     * ends the talk, as all must at once, and `position` is then that of this rank's first row. If this is
     * NULL, the first rank alone is asked. */
    nk_status (*confer)(nk_ctx *ctx, void *answer, const nk_bytes *heard, nk_bytes *said, int64_t *position);
} nk_server;

/* Copies its arguments. nk_dataset_rows gives `estimated_rows`, which only guides the optimiser. */
NK_CHECKED nk_status nk_dataset_of_server(nk_ctx *ctx, const nk_server *server, const char *name,
                                          const struct ArrowSchema *schema, int64_t estimated_rows,
                                          nk_dataset **out);
bool nk_dataset_is_served(const nk_dataset *dataset);

typedef struct {
    const nk_server *server;
    void *state;
    bool is_asked;
    const nk_scan *request;
    int64_t position; /* of the next row, if none were left out */
    nk_scan piece;    /* the request's scan, over the latest piece; no dataset after the last */
} nk_answer;

/* `answer` starts zeroed, and needs destroying even if this fails. It borrows the request's scan. */
NK_CHECKED nk_status nk_answer_start(nk_ctx *ctx, const nk_request *request, nk_answer *answer);
NK_CHECKED nk_status nk_answer_next(nk_ctx *ctx, nk_answer *answer);
void nk_answer_destroy(nk_answer *answer);
