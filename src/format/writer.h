/* What a format gives the executor in order to be written, a chunk of rows at a time. */
#pragma once

#include "column/vector.h"

/* Consecutive rows, in batches whose vectors are all flat. */
typedef struct {
    int64_t rows;
    int64_t batch_count;
    const nk_batch *batches;
} nk_chunk;

typedef struct nk_writer nk_writer;

/* A format puts this first in a struct of its own, made from the fields, its options and an nk_output that it
 * borrows. The functions are called in order, on the query's own thread while the pool is idle, so they can
 * spread their work with nk_parallel_for. */
struct nk_writer {
    int64_t chunk_rows; /* of the next chunk, unless it is the last; none is empty. `write` may change it. */
    nk_status (*write)(nk_ctx *ctx, nk_writer *writer, const nk_chunk *chunk);
    nk_status (*finish)(nk_ctx *ctx, nk_writer *writer);
    void (*free)(nk_writer *writer);
    int64_t chunk_bytes; /* if not 0, a chunk ends early once it takes this much, or its share of the limit */
};

NK_INLINE void nk_writer_free(nk_writer *writer)
{
    if (writer)
        writer->free(writer);
}
NK_DEFINE_AUTO(nk_writer, nk_writer_free)
