/* SQL's frames over the rows of all ranks. */
#pragma once

#include "exec/pipeline.h"

/* The window has one call, and its input is in order across the ranks. If it has an order, that is by one
 * int64 column, which numbers the groups of rows that tie. */
NK_CHECKED nk_status nk_produce_frames_across(nk_ctx *ctx, const nk_step *step);
