/* What started this process, as far as its environment tells. */
#pragma once

#include <stdbool.h>

typedef enum {
    NK_EITHER_MPI,
    NK_MPICH, /* or one that shares its interface: Intel's, Cray's, MVAPICH */
    NK_OPEN_MPI,
} nk_mpi_family;

typedef struct {
    const char *name; /* for messages */
    nk_mpi_family family;
    int ranks; /* 0 if it does not say */
} nk_launcher;

/* Whether this process is one of several ranks that a launcher has started. */
bool nk_launcher_find(nk_launcher *out);
