/* Finding an MPI library, and telling which family it is of. */
#include "mpi/library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A library's own plug-ins may expect its symbols to be global. */
static const int LOADING = RTLD_LAZY | RTLD_GLOBAL;

static const struct {
    const char *name;
    nk_mpi_family family;
} FILES[] = {{"libmpi.so.40", NK_OPEN_MPI}, {"libmpi.so.12", NK_MPICH}, {"libmpich.so.12", NK_MPICH}};

#define FUNCTION(name)                               \
    {                                                \
        "MPI_" #name, offsetof(nk_mpi_library, name) \
    }

static const struct {
    const char *name;
    size_t offset;
} FUNCTIONS[] = {
    FUNCTION(Initialized),
    FUNCTION(Finalized),
    FUNCTION(Init_thread),
    FUNCTION(Query_thread),
    FUNCTION(Finalize),
    FUNCTION(Abort),
    FUNCTION(Error_string),
    FUNCTION(Comm_dup),
    FUNCTION(Comm_rank),
    FUNCTION(Comm_size),
    FUNCTION(Comm_set_errhandler),
    FUNCTION(Comm_create_keyval),
    FUNCTION(Comm_set_attr),
    FUNCTION(Type_contiguous),
    FUNCTION(Type_commit),
    FUNCTION(Type_free),
    FUNCTION(Isend),
    FUNCTION(Irecv),
    FUNCTION(Iprobe),
    FUNCTION(Get_count),
    FUNCTION(Test),
    FUNCTION(Allgather),
};

typedef struct {
    nk_mpi_family family;
    char *path;        /* of the last that was tried */
    char trouble[256]; /* with the first that is there but cannot be loaded */
} search;

/* An empty `folder` leaves the search to the system. */
static void *look_in(search *self, const char *folder, int flags)
{
    for (int i = 0; i < NK_COUNT(FILES); i++) {
        if ((self->family != NK_EITHER_MPI && self->family != FILES[i].family) ||
            snprintf(self->path, PATH_MAX, "%s%s%s", folder, *folder ? "/" : "", FILES[i].name) >= PATH_MAX)
            continue;
        void *library = dlopen(self->path, flags);
        if (library)
            return library;
        if (*folder && !*self->trouble && access(self->path, F_OK) == 0)
            (void)snprintf(self->trouble, sizeof self->trouble, " (%s)", dlerror());
    }
    return NULL;
}

/* A rank's parent is the launcher or its daemon, unless a script stands between them. */
static void *look_beside_parent(search *self)
{
    char link[64];
    char folder[PATH_MAX + sizeof "/../lib"] = "";
    (void)snprintf(link, sizeof link, "/proc/%d/exe", (int)getppid());
    char *slash = readlink(link, folder, PATH_MAX) > 0 ? strrchr(folder, '/') : NULL;
    if (!slash)
        return NULL;
    (void)stpcpy(slash, "/../lib");
    return look_in(self, folder, LOADING);
}

static nk_status find(nk_ctx *ctx, const nk_launcher *launcher, const char *const *folders, char *path,
                      void **out)
{
    search self = {launcher->family};
    self.path = path;
    *out = look_in(&self, "", LOADING | RTLD_NOLOAD);
    *out = *out ? *out : look_beside_parent(&self);
    for (; !*out && *folders; folders++)
        *out = look_in(&self, *folders, LOADING);
    *out = *out ? *out : look_in(&self, "", LOADING);
    if (*out)
        return NK_OK;
    return NK_FAIL(
        ctx, NK_INVALID,
        "%s has started this process as a rank, but %s cannot be loaded%s. Install it, or name it in "
        "NOCK_MPI_LIBRARY. With NOCK_MPI=0 each process runs by itself",
        launcher->name,
        launcher->family == NK_MPICH      ? "MPICH's library, libmpi.so.12,"
        : launcher->family == NK_OPEN_MPI ? "Open MPI's library, libmpi.so.40,"
                                          : "an MPI library, libmpi.so.40 or libmpi.so.12,",
        self.trouble);
}

/* Both calls are allowed before MPI is initialised. */
static bool has_interface_of_mpich(void *library)
{
    int (*describe)(char *, int *) = (int (*)(char *, int *))dlsym(library, "MPI_Get_library_version");
    int (*standard_version)(int *, int *) = (int (*)(int *, int *))dlsym(library, "MPI_Abi_get_version");
    char text[NK_MPI_VERSION_BYTES] = "";
    int length, major, minor;
    /* MPICH can also be built with a third interface, that of the standard. */
    if (!describe || describe(text, &length) != 0 ||
        (standard_version && standard_version(&major, &minor) == 0 && major > 0))
        return false;
    return strstr(text, "MPICH") || strstr(text, "MVAPICH") || strstr(text, "Intel(R) MPI");
}

static nk_status read_constants(nk_ctx *ctx, void *library, nk_mpi_library *out)
{
    out->world = (nk_mpi_handle)dlsym(library, "ompi_mpi_comm_world");
    if (out->world) {
        out->self = (nk_mpi_handle)dlsym(library, "ompi_mpi_comm_self");
        out->byte = (nk_mpi_handle)dlsym(library, "ompi_mpi_byte");
        out->errors_return = (nk_mpi_handle)dlsym(library, "ompi_mpi_errors_return");
        out->any_source = NK_OPEN_MPI_ANY_SOURCE;
        out->source_in_status = NK_OPEN_MPI_SOURCE_IN_STATUS;
        return NK_OK;
    }
    if (!has_interface_of_mpich(library))
        return NK_FAIL(ctx, NK_INVALID, "'%s' has the binary interface of neither MPICH nor Open MPI",
                       out->path);
    out->world = NK_MPICH_COMM_WORLD;
    out->self = NK_MPICH_COMM_SELF;
    out->byte = NK_MPICH_BYTE;
    out->errors_return = NK_MPICH_ERRORS_RETURN;
    out->any_source = NK_MPICH_ANY_SOURCE;
    out->source_in_status = NK_MPICH_SOURCE_IN_STATUS;
    return NK_OK;
}

nk_status nk_mpi_load(nk_ctx *ctx, const nk_launcher *launcher, const char *const *folders,
                      nk_mpi_library *out)
{
    const char *chosen = getenv("NOCK_MPI_LIBRARY");
    void *library;
    if (chosen && *chosen) {
        (void)snprintf(out->path, sizeof out->path, "%s", chosen);
        library = dlopen(chosen, LOADING);
        if (!library)
            return NK_FAIL(ctx, NK_INVALID, "NOCK_MPI_LIBRARY cannot be loaded: %s", dlerror());
    } else {
        NK_TRY(find(ctx, launcher, folders, out->path, &library));
    }
    for (int i = 0; i < NK_COUNT(FUNCTIONS); i++) {
        void *function = dlsym(library, FUNCTIONS[i].name);
        if (!function)
            return NK_FAIL(ctx, NK_INVALID, "'%s' is not an MPI library: it has no %s", out->path,
                           FUNCTIONS[i].name);
        memcpy((char *)out + FUNCTIONS[i].offset, &function, sizeof function);
    }
    return read_constants(ctx, library, out);
}
