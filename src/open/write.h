/* Running a plan into a format's writer: in this process, or with each rank writing its share of the rows. */
#pragma once

#include "exec/stream.h"
#include "fs/output.h"

typedef struct {
    nk_writer *writer;
    nk_output *compressor; /* what the writer appends to, if that is to be committed at the end; or NULL */
    nk_share *share;       /* of the file, if the ranks write one together, which implies `query.in_shares` */
    nk_query_options query;
} nk_writing;

NK_CHECKED nk_status nk_write_plan(nk_ctx *ctx, nk_plan *plan, nk_writing writing);
