/* This process as a rank of an MPI job: how it joins, and how it ends without leaving the others to wait. */
#pragma once

#include "cluster/cluster.h"

/* Joins the job that the process was started in, if there is one and it has other ranks. From then on `exit`
 * tells them its status, and waits for them. `folders` are as for nk_mpi_load. */
NK_CHECKED nk_status nk_job_join(nk_ctx *ctx, const char *const *folders);
/* NULL without a job, and in a forked child. The cluster also once this rank has left. */
const nk_link *nk_job_link(void);
nk_cluster *nk_job_cluster(void);
nk_cluster_totals nk_job_totals(void);

enum {
    /* Kinds of failure; any other number stands for one error of the program's own. */
    NK_JOB_SILENT,
    NK_JOB_CONSEQUENCE, /* of another rank's leaving */
};

/* Leaves because of an error, and gives the others a few seconds to do likewise. The process must then exit
 * within a few more. Returns whether it is for this rank to show the error: once for each kind, and a
 * consequence only if there is nothing else to show. */
bool nk_job_fail(const char *cause, uint64_t kind);
