/* An MPI library, loaded at run time, behind one interface for both families. */
#pragma once

#include <limits.h>

#include "base/context.h"
#include "mpi/abi.h"
#include "mpi/launcher.h"

/* A pointer for Open MPI and an int for MPICH. On a 64-bit little-endian machine one is passed as the other
 * is, and a handle that starts as 0 can receive either. */
typedef intptr_t nk_mpi_handle;

typedef struct {
    _Alignas(8) int fields[NK_MPI_STATUS_INTS];
} nk_mpi_status;

typedef int (*nk_mpi_attribute_deleter)(nk_mpi_handle group, int key, void *value, void *extra);

/* Each function is MPI's of the same name, and gives 0 for success. */
typedef struct {
    char path[PATH_MAX];
    nk_mpi_handle world, self, byte, errors_return;
    int any_source;
    int source_in_status;

    int (*Initialized)(int *flag);
    int (*Finalized)(int *flag);
    int (*Init_thread)(int *count, char ***words, int wanted, int *given);
    int (*Query_thread)(int *given);
    int (*Finalize)(void);
    int (*Abort)(nk_mpi_handle group, int status);
    int (*Error_string)(int code, char *text, int *length);
    int (*Comm_dup)(nk_mpi_handle group, nk_mpi_handle *out);
    int (*Comm_rank)(nk_mpi_handle group, int *out);
    int (*Comm_size)(nk_mpi_handle group, int *out);
    int (*Comm_set_errhandler)(nk_mpi_handle group, nk_mpi_handle handler);
    int (*Comm_create_keyval)(void *copier, nk_mpi_attribute_deleter deleter, int *key, void *extra);
    int (*Comm_set_attr)(nk_mpi_handle group, int key, void *value);
    int (*Type_contiguous)(int count, nk_mpi_handle type, nk_mpi_handle *out);
    int (*Type_commit)(nk_mpi_handle *type);
    int (*Type_free)(nk_mpi_handle *type);
    int (*Isend)(const void *bytes, int count, nk_mpi_handle type, int to, int tag, nk_mpi_handle group,
                 void *request);
    int (*Irecv)(void *bytes, int count, nk_mpi_handle type, int from, int tag, nk_mpi_handle group,
                 void *request);
    int (*Iprobe)(int from, int tag, nk_mpi_handle group, int *flag, nk_mpi_status *status);
    int (*Get_count)(const nk_mpi_status *status, nk_mpi_handle type, int *out);
    int (*Test)(void *request, int *flag, nk_mpi_status *status);
    int (*Allgather)(const void *own, int count, nk_mpi_handle type, void *all, int each_count,
                     nk_mpi_handle each_type, nk_mpi_handle group);
} nk_mpi_library;

/* Loads, for good, the library that NOCK_MPI_LIBRARY names. Otherwise it is the first of the launcher's
 * family that is loaded already, installed with the launcher, in one of `folders` (which ends with NULL), or
 * known to the system. */
NK_CHECKED nk_status nk_mpi_load(nk_ctx *ctx, const nk_launcher *launcher, const char *const *folders,
                                 nk_mpi_library *out);
