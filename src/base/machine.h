/* The cores and the memory that the machine has, and how much memory this process occupies. */
#pragma once

#include "base/status.h"

/* The cores this process may use, within its affinity mask and its container's quota. */
int nk_machine_cores(void);
/* The physical memory, or the limit of the process's container if that is less. */
int64_t nk_machine_memory(void);
/* The limit that a host should give its pool unless it is told another: 80% of that. */
int64_t nk_default_memory_limit(void);
/* The least limit among the control groups that `membership` (as /proc/self/cgroup) names and their
 * ancestors, as mounted at `root`; INT64_MAX if there is none. */
int64_t nk_container_memory(const char *membership, const char *root);
/* Likewise the least quota of CPU time, in cores, rounded up. */
int64_t nk_container_cores(const char *membership, const char *root);
/* How much of the process's resident memory is pages of files; 0 if the system does not say. */
int64_t nk_resident_file_bytes(void);
