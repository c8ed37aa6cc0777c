/* What nock needs of the two binary interfaces that MPI's implementations have. tests/ranks compares these
 * with their own headers. Open MPI's handles are the addresses of symbols, so they are not here. */
#pragma once

enum {
    NK_MPI_THREAD_SERIALIZED = 2,
    /* Room enough under either. */
    NK_MPI_STATUS_INTS = 8,
    NK_MPI_ERROR_BYTES = 1024,
    NK_MPI_VERSION_BYTES = 8192,

    NK_MPICH_COMM_WORLD = 0x44000000,
    NK_MPICH_COMM_SELF = 0x44000001,
    NK_MPICH_BYTE = 0x4c00010d,
    NK_MPICH_ERRORS_RETURN = 0x54000001,
    NK_MPICH_ANY_SOURCE = -2,
    NK_MPICH_SOURCE_IN_STATUS = 2, /* counted in ints */

    NK_OPEN_MPI_ANY_SOURCE = -1,
    NK_OPEN_MPI_SOURCE_IN_STATUS = 0,
};
