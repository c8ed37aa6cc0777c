/* Only a launcher that MPI can talk to counts. Slurm's own variables do not suffice: a batch script has them
 * too, and so do tasks that are meant to be independent. */
#include "mpi/launcher.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

/* 0 if it holds none. */
static int number_in(const char *variable)
{
    const char *text = getenv(variable);
    const long number = text ? strtol(text, NULL, 10) : 0;
    return number > 0 && number <= INT_MAX ? (int)number : 0;
}

/* A rank's child inherits its variables, but seldom its line to the launcher. */
static bool has_lost_its_line(void)
{
    struct stat status;
    return getenv("PMI_FD") && (fstat(number_in("PMI_FD"), &status) != 0 || !S_ISSOCK(status.st_mode));
}

bool nk_launcher_find(nk_launcher *out)
{
    if (getenv("OMPI_COMM_WORLD_SIZE"))
        *out = (nk_launcher){"Open MPI's mpiexec", NK_OPEN_MPI, number_in("OMPI_COMM_WORLD_SIZE")};
    else if ((getenv("PMI_SIZE") || getenv("PMI_PORT")) && !has_lost_its_line())
        *out = (nk_launcher){"MPICH's mpiexec or another PMI launcher", NK_MPICH, number_in("PMI_SIZE")};
    else if (getenv("PMIX_RANK"))
        *out = (nk_launcher){"a PMIx launcher", NK_EITHER_MPI, number_in("SLURM_STEP_NUM_TASKS")};
    else
        return false;
    return out->ranks != 1;
}
