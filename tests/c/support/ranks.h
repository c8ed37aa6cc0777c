/* A cluster whose ranks are threads. Its link is as unhelpful as MPI may be: a send is not done until its
 * message has been received, and transfers complete late and out of order. */
#pragma once

#include "cluster/cluster.h"
#include "support/harness.h"

enum {
    TEST_MOST_RANKS = 8
};

/* Runs `work` on each rank, with a copy of ctx->settings and under a pool of its own, and writes each one's
 * error. `work` must not use cmocka's assertions, which belong to the first thread. */
void test_run_ranks(nk_ctx *ctx, int ranks, nk_joint_work work, void *state, nk_error *errors);
/* The same, where every rank must succeed. */
void test_all_ranks(nk_ctx *ctx, int ranks, nk_joint_work work, void *state);
