/* The link over MPI's calls that do not wait. All messages have one tag, which keeps them in order. */
#include "mpi/world.h"

#include "mpi/library.h"

enum {
    TAG = 0
};

struct nk_world {
    nk_link link;
    nk_mpi_library mpi;
    nk_mpi_handle group;
    nk_mpi_handle unit; /* the type of NK_MESSAGE_UNIT bytes */
    void (*last_call)(void);
};

static nk_status check(nk_ctx *ctx, const nk_world *self, const char *function, int code)
{
    if (code == 0)
        return NK_OK;
    char text[NK_MPI_ERROR_BYTES] = "";
    int length;
    (void)self->mpi.Error_string(code, text, &length);
    return NK_FAIL(ctx, NK_IO, "MPI_%s has failed: %s", function, text);
}

#define CALL(function, ...) NK_TRY(check(ctx, self, #function, self->mpi.function(__VA_ARGS__)))

static nk_status start_sending(nk_ctx *ctx, nk_link *link, int to, const void *bytes, int64_t size,
                               nk_transfer *out)
{
    const nk_world *self = (nk_world *)link;
    if (size / NK_MESSAGE_UNIT > INT_MAX)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "a message between ranks has more than 128 GiB");
    *out = (nk_transfer){0};
    CALL(Isend, bytes, (int)(size / NK_MESSAGE_UNIT), self->unit, to, TAG, self->group, out);
    return NK_OK;
}

static nk_status probe(nk_ctx *ctx, nk_link *link, int *from, int64_t *size)
{
    const nk_world *self = (nk_world *)link;
    nk_mpi_status status;
    int is_there, units = 0;
    CALL(Iprobe, self->mpi.any_source, TAG, self->group, &is_there, &status);
    if (is_there)
        CALL(Get_count, &status, self->unit, &units);
    *from = is_there ? status.fields[self->mpi.source_in_status] : -1;
    *size = (int64_t)units * NK_MESSAGE_UNIT;
    return NK_OK;
}

static nk_status start_receiving(nk_ctx *ctx, nk_link *link, int from, void *bytes, int64_t size,
                                 nk_transfer *out)
{
    const nk_world *self = (nk_world *)link;
    *out = (nk_transfer){0};
    CALL(Irecv, bytes, (int)(size / NK_MESSAGE_UNIT), self->unit, from, TAG, self->group, out);
    return NK_OK;
}

static nk_status is_done(nk_ctx *ctx, nk_link *link, nk_transfer *transfer, bool *out)
{
    const nk_world *self = (nk_world *)link;
    nk_mpi_status status;
    int flag;
    CALL(Test, transfer, &flag, &status);
    *out = flag != 0;
    return NK_OK;
}

static nk_status initialize(nk_ctx *ctx, const nk_world *self)
{
    int is_initialized, is_finalized, level;
    CALL(Initialized, &is_initialized);
    CALL(Finalized, &is_finalized);
    if (is_finalized)
        return NK_FAIL(ctx, NK_INVALID, "the program has finalised MPI before importing nock");
    if (is_initialized)
        CALL(Query_thread, &level);
    else
        CALL(Init_thread, NULL, NULL, NK_MPI_THREAD_SERIALIZED, &level);
    if (level < NK_MPI_THREAD_SERIALIZED)
        return NK_FAIL(ctx, NK_INVALID, "nock needs MPI_THREAD_SERIALIZED or more, which %s",
                       is_initialized ? "the program did not ask for" : "this MPI library does not offer");
    return NK_OK;
}

/* A library that cannot talk to the launcher takes each process for a job of its own. */
static nk_status find_place(nk_ctx *ctx, nk_world *self, const nk_launcher *launcher)
{
    CALL(Comm_rank, self->mpi.world, &self->link.rank);
    CALL(Comm_size, self->mpi.world, &self->link.ranks);
    if (launcher->ranks == 0 || launcher->ranks == self->link.ranks)
        return NK_OK;
    return NK_FAIL(
        ctx, NK_INVALID,
        "%s has started %d ranks, but '%s' finds %d, so it does not belong to that launcher; name the "
        "library that does in NOCK_MPI_LIBRARY",
        launcher->name, launcher->ranks, self->mpi.path, self->link.ranks);
}

/* MPI_Finalize starts by deleting the attributes of MPI_COMM_SELF, while all of MPI still works. */
static int hear_of_finalizing(nk_mpi_handle group, int key, void *value, void *extra)
{
    nk_world *self = value;
    self->last_call();
    return self->mpi.Type_free(&self->unit);
}

static int copy_nothing(nk_mpi_handle group, int key, void *extra, void *value, void *copy, int *is_copied)
{
    *is_copied = 0;
    return 0;
}

nk_status nk_world_open(nk_ctx *ctx, const nk_launcher *launcher, const char *const *folders,
                        void (*last_call)(void), nk_world **out)
{
    NK_AUTO_FREE nk_world *self = NULL;
    NK_NEW_ZEROED(ctx, self, 1);
    self->link =
        (nk_link){.send = start_sending, .probe = probe, .receive = start_receiving, .is_done = is_done};
    self->last_call = last_call;
    NK_TRY(nk_mpi_load(ctx, launcher, folders, &self->mpi));
    NK_TRY(initialize(ctx, self));
    NK_TRY(find_place(ctx, self, launcher));
    CALL(Comm_dup, self->mpi.world, &self->group);
    CALL(Comm_set_errhandler, self->group, self->mpi.errors_return);
    CALL(Type_contiguous, NK_MESSAGE_UNIT, self->mpi.byte, &self->unit);
    CALL(Type_commit, &self->unit);
    int key;
    CALL(Comm_create_keyval, copy_nothing, hear_of_finalizing, &key, NULL);
    CALL(Comm_set_attr, self->mpi.self, key, self);
    *out = NK_MOVE(self);
    return NK_OK;
}

nk_link *nk_world_link(nk_world *world)
{
    return &world->link;
}

nk_status nk_world_gather(nk_ctx *ctx, nk_world *world, uint64_t own, uint64_t *out)
{
    const nk_world *self = world;
    CALL(Allgather, &own, sizeof own, self->mpi.byte, out, sizeof own, self->mpi.byte, self->group);
    return NK_OK;
}

void nk_world_close(nk_world *world)
{
    int is_finalized;
    if (world->mpi.Finalized(&is_finalized) == 0 && !is_finalized)
        (void)world->mpi.Finalize();
}

void nk_world_abort(nk_world *world, int status)
{
    (void)world->mpi.Abort(world->mpi.world, status);
}
