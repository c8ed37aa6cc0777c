/* Ranks: processes that run the same program, each on its share of the rows. A context belongs to a cluster
 * through settings.cluster.
 *
 * They only communicate in joint steps, which all enter in the same order. A step succeeds on every rank or
 * fails on every rank, with the same error, and leaves no message behind. */
#pragma once

#include "cluster/link.h"

/* Borrows the link. */
NK_CHECKED nk_status nk_cluster_new(nk_ctx *ctx, nk_link *link, nk_cluster **out);
/* Only once the link moves no more bytes. Accepts NULL. */
void nk_cluster_free(nk_cluster *cluster);
NK_DEFINE_AUTO(nk_cluster, nk_cluster_free)

/* Without a cluster, 0 and 1. */
int nk_rank(const nk_ctx *ctx);
int nk_ranks(const nk_ctx *ctx);

typedef nk_status (*nk_joint_work)(nk_ctx *ctx, void *state);

/* Runs `work` as a joint step, or simply runs it if there is no cluster. It first waits for all ranks, and is
 * NK_INVALID unless all give the same `what`, such as "a query", and `fingerprint`, a hash of what they are
 * about to do. A step within a step is checked likewise, but its failure must be passed up. */
NK_CHECKED nk_status nk_together(nk_ctx *ctx, const char *what, uint64_t fingerprint, nk_joint_work work,
                                 void *state);
/* Whether a step is under way. Work that it causes on only some ranks, as in a callback, must be done in a
 * context without the cluster. */
bool nk_cluster_is_busy(const nk_cluster *cluster);

/* Tells the others that this rank takes no more steps, so theirs fail. `cause` is NULL for a normal end. Then
 * waits until they have all left too, for at most `patience` nanoseconds unless that is negative, and says
 * whether they have. It may be called again, to wait longer. */
NK_CHECKED nk_status nk_cluster_leave(nk_ctx *ctx, const char *cause, int64_t patience, bool *all_have_left);
/* The first cause that another rank gave for leaving, as a whole sentence; NULL if none did. */
const char *nk_cluster_cause(const nk_cluster *cluster);

/* This rank's, since the cluster was made. */
typedef struct {
    int64_t shuffles;   /* exchanges of rows by their keys */
    int64_t bytes_sent; /* to other ranks */
    int64_t gathers;    /* those of the shuffles that bring all rows to one rank */
} nk_cluster_totals;

nk_cluster_totals nk_cluster_totals_of(const nk_cluster *cluster);
void nk_cluster_count_shuffle(nk_cluster *cluster, bool gathers);
