/* Rows that an operator holds: a store collects them from a pipeline, and becomes a rowset of flat columns.
 */
#pragma once

#include "exec/pipeline.h"

/* Operators that address their rows do so with 32 bits, and keep the last value for "none". */
#define NK_MAX_HELD_ROWS ((int64_t)UINT32_MAX - 1)
#define NK_NO_ROW UINT32_MAX

typedef struct {
    nk_buffer *values;
    nk_buffer *_Atomic valid; /* NULL if the column has no null */
} nk_rowset_buffers;

typedef struct {
    int64_t rows;
    int column_count;
    nk_vector *columns; /* flat, in the rows' order */
    nk_rowset_buffers *buffers;
    nk_arena strings;
} nk_rowset;

void nk_rowset_free(nk_rowset *rowset);
NK_DEFINE_AUTO(nk_rowset, nk_rowset_free)
/* Moves a column of a fixed width out, as an array. */
NK_CHECKED nk_status nk_rowset_take_array(nk_ctx *ctx, nk_rowset *rowset, int column, nk_array **out);
nk_row_source nk_rowset_source(const nk_rowset *rowset);
/* Fails if there are more than NK_MAX_HELD_ROWS; `use` says what they are. */
NK_CHECKED nk_status nk_rowset_check_size(nk_ctx *ctx, const nk_rowset *rowset, const char *use);

typedef struct nk_store nk_store;

NK_CHECKED nk_status nk_store_new(nk_ctx *ctx, int column_count, const nk_field *fields, nk_store **out);
void nk_store_free(nk_store *store);
NK_DEFINE_AUTO(nk_store, nk_store_free)
/* When told how many rows to expect, it writes each batch straight to its final place. */
nk_consumer *nk_store_consumer(nk_store *store);
/* For columns of one width: they become slices of one buffer, which is put in `*block` when it is made. */
void nk_store_use_one_block(nk_store *store, nk_buffer **block);
/* Instead of a batch, writes one column's values from `row` on, in a store without strings that expects them.
 */
NK_CHECKED nk_status nk_store_place(nk_ctx *ctx, nk_store *store, int column, const nk_vector *vector,
                                    int64_t row);
/* Leaves the store empty. */
NK_CHECKED nk_status nk_store_finish(nk_ctx *ctx, nk_store *store, nk_rowset **out);

typedef nk_status (*nk_stored_visitor)(nk_ctx *ctx, void *state, int worker, const nk_batch *batch,
                                       int64_t morsel);

/* Shows the batches that one worker has stored to `visit`, in order, and frees what it can of them. The store
 * can then no longer be finished. If it was told how many rows to expect, it must have a column of strings.
 */
NK_CHECKED nk_status nk_store_drain(nk_ctx *ctx, nk_store *store, int worker, nk_stored_visitor visit,
                                    void *state);
