/* It runs after Python has ended too, so it uses nothing of Python's. */
#include "job.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "mpi/world.h"

static const int64_t SECOND = 1000L * 1000 * 1000;
/* For the others to hear of a failure, and then for this process to clean up. */
static const int64_t PATIENCE = 4 * SECOND;

typedef enum {
    WORKING,
    ALL_HAVE_LEFT,
    LEFT_ALONE, /* the others must be stopped */
} stage;

static struct {
    nk_world *world;
    nk_cluster *cluster;
    stage stage;
    int status; /* for the launcher, if the job has to be stopped */
} job = {.status = EXIT_FAILURE};

const nk_link *nk_job_link(void)
{
    return job.world ? nk_world_link(job.world) : NULL;
}

nk_cluster *nk_job_cluster(void)
{
    return job.stage == WORKING ? job.cluster : NULL;
}

nk_cluster_totals nk_job_totals(void)
{
    return job.cluster ? nk_cluster_totals_of(job.cluster) : (nk_cluster_totals){0};
}

static void forget_job(void)
{
    job.world = NULL;
    job.cluster = NULL;
}

static void pause_for(int64_t nanoseconds)
{
    struct timespec left = {nanoseconds / SECOND, nanoseconds % SECOND};
    while (nanosleep(&left, &left) != 0) {
    }
}

static void *exit_after_patience(void *unused)
{
    pause_for(PATIENCE);
    _exit(job.status);
}

/* The program's other threads, or its exit handlers, could keep a rank that has failed alive for ever. */
static void limit_remaining_life(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, exit_after_patience, NULL) == 0)
        pthread_detach(thread);
}

/* Should time run out, the first to speak and stop the job is the lowest rank with an error of its own. */
static int64_t patience_for(uint64_t kind)
{
    const nk_link *link = nk_job_link();
    return PATIENCE + SECOND * link->rank / link->ranks + (kind == NK_JOB_CONSEQUENCE ? 2 * SECOND : 0);
}

static bool is_first_to_show(const uint64_t *kinds)
{
    const nk_link *link = nk_job_link();
    const uint64_t own = kinds[link->rank];
    for (int rank = 0; rank < link->ranks; rank++) {
        if ((rank < link->rank && kinds[rank] == own) ||
            (own == NK_JOB_CONSEQUENCE && kinds[rank] > NK_JOB_CONSEQUENCE))
            return false;
    }
    return true;
}

/* `cause` is NULL for a normal end, which waits for as long as the others work. */
static bool leave(const char *cause, uint64_t kind)
{
    static uint64_t kinds[NK_MAX_RANKS];
    if (!nk_job_cluster())
        return true;
    __attribute__((cleanup(nk_ctx_destroy))) nk_ctx ctx;
    nk_ctx_init(&ctx, nk_pool_process(), (nk_settings){1, 1, 1, .cluster = job.cluster}, NULL);
    job.stage = LEFT_ALONE;
    bool all_have_left = false;
    /* If `exit` is called in the middle of a step, other threads may still be at work on it. */
    if (!nk_cluster_is_busy(job.cluster) &&
        nk_cluster_leave(&ctx, cause, cause ? patience_for(kind) : -1, &all_have_left) != NK_OK)
        all_have_left = false;
    if (cause)
        limit_remaining_life();
    if (!all_have_left || nk_world_gather(&ctx, job.world, kind, kinds) != NK_OK)
        return true;
    job.stage = ALL_HAVE_LEFT;
    return is_first_to_show(kinds);
}

bool nk_job_fail(const char *cause, uint64_t kind)
{
    return leave(cause, kind);
}

static void leave_or_stop_all(void)
{
    (void)leave(NULL, NK_JOB_SILENT);
    if (!job.world || job.stage != LEFT_ALONE)
        return;
    pause_for(SECOND / 10); /* for the launcher to pass on what was written */
    nk_world_abort(job.world, job.status);
}

static void hear_of_exit(int status, void *unused)
{
    if (!job.world)
        return;
    (void)fflush(NULL);
    if (status & 0xff) {
        char cause[64];
        job.status = status & 0xff;
        (void)snprintf(cause, sizeof cause, "it exited with status %d", job.status);
        (void)leave(cause, NK_JOB_SILENT);
    }
    leave_or_stop_all();
    nk_world_close(job.world);
}

nk_status nk_job_join(nk_ctx *ctx, const char *const *folders)
{
    nk_launcher launcher;
    nk_world *world;
    if (job.world || !nk_launcher_find(&launcher))
        return NK_OK;
    NK_TRY(nk_world_open(ctx, &launcher, folders, leave_or_stop_all, &world));
    if (nk_world_link(world)->ranks > 1)
        NK_TRY(nk_cluster_new(ctx, nk_world_link(world), &job.cluster));
    job.world = world;
    if (pthread_atfork(NULL, NULL, forget_job) != 0 || on_exit(hear_of_exit, NULL) != 0)
        return NK_FAIL(ctx, NK_NO_MEMORY, "there is no memory for an exit handler");
    return NK_OK;
}
