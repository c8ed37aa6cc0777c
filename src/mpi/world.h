/* All the ranks of an MPI job, as a link. It has a communicator of its own, so the program may use MPI too.
 */
#pragma once

#include "cluster/link.h"
#include "mpi/launcher.h"

typedef struct nk_world nk_world;

/* Initialises MPI unless the program has, and waits for all ranks. A world lasts as long as the process.
 * `folders` are as for nk_mpi_load. `last_call` runs when MPI is about to be finalised, by whomever. */
NK_CHECKED nk_status nk_world_open(nk_ctx *ctx, const nk_launcher *launcher, const char *const *folders,
                                   void (*last_call)(void), nk_world **out);
nk_link *nk_world_link(nk_world *world);
/* Every rank's number, by rank. It waits for them all, and cannot be interrupted. */
NK_CHECKED nk_status nk_world_gather(nk_ctx *ctx, nk_world *world, uint64_t own, uint64_t *out);
/* Finalises MPI, unless that is done. It may wait for all ranks. */
void nk_world_close(nk_world *world);
/* Has the launcher end every rank. */
void nk_world_abort(nk_world *world, int status);
