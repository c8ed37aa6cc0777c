/* All of it is read from /proc and /sys. */
#include "base/machine.h"

#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char MEMBERSHIP[] = "/proc/self/cgroup";
static const char GROUPS[] = "/sys/fs/cgroup";

/* One of the numbers on a file's first line, or -1. */
static int64_t number_in(const char *path, int index)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return -1;
    char line[256];
    char *next = fgets(line, sizeof line, file);
    (void)fclose(file);
    int64_t number = -1;
    for (int i = 0; next && i <= index; i++) {
        const char *start = next;
        number = strtoll(start, &next, 10);
        if (next == start)
            return -1;
    }
    return number;
}

/* A file in a control group's folder. */
static int64_t number_of(const char *folder, const char *file, int index)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, file) < (int)sizeof path ? number_in(path, index)
                                                                                 : -1;
}

/* The limit that one group sets, or 0 or less. `is_old` for version 1 of control groups. */
typedef int64_t (*limit_reader)(const char *folder, bool is_old);

static int64_t read_memory(const char *folder, bool is_old)
{
    return number_of(folder, is_old ? "memory.limit_in_bytes" : "memory.max", 0);
}

static int64_t read_cores(const char *folder, bool is_old)
{
    const int64_t quota = number_of(folder, is_old ? "cpu.cfs_quota_us" : "cpu.max", 0);
    if (quota <= 0)
        return 0;
    const int64_t period =
        is_old ? number_of(folder, "cpu.cfs_period_us", 0) : number_of(folder, "cpu.max", 1);
    return period > 0 ? (quota - 1) / period + 1 : 0;
}

/* Shortens `group` to each of its ancestors in turn. A container often sees its own group at the mount. */
static int64_t least_along(const char *root, const char *mount, char *group, limit_reader read)
{
    int64_t least = INT64_MAX;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        char folder[PATH_MAX];
        const int length = snprintf(folder, sizeof folder, "%s/%s%s", root, mount, group);
        const int64_t limit = length < (int)sizeof folder ? read(folder, *mount != '\0') : 0;
        least = limit > 0 ? NK_MIN(least, limit) : least;
    }
    return least;
}

static bool is_listed(char *list, const char *name)
{
    for (const char *item; (item = strsep(&list, ","));) {
        if (strcmp(item, name) == 0)
            return true;
    }
    return false;
}

static int64_t least_limit(const char *membership, const char *root, const char *controller,
                           limit_reader read)
{
    FILE *file = fopen(membership, "re");
    if (!file)
        return INT64_MAX;
    int64_t least = INT64_MAX;
    /* A line is "<number>:<controllers>:<group>". Version 2 lists no controllers, and has one mount. */
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        char *group = line;
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (!group)
            continue;
        const char *mount = *controllers ? controller : "";
        if (*controllers && !is_listed(controllers, controller))
            continue;
        const int64_t limit = least_along(root, mount, group, read);
        least = NK_MIN(least, limit);
    }
    (void)fclose(file);
    return least;
}

int64_t nk_container_memory(const char *membership, const char *root)
{
    return least_limit(membership, root, "memory", read_memory);
}

int64_t nk_container_cores(const char *membership, const char *root)
{
    return least_limit(membership, root, "cpu", read_cores);
}

int nk_machine_cores(void)
{
    static atomic_int_fast64_t quota;
    if (!atomic_load(&quota))
        atomic_store(&quota, nk_container_cores(MEMBERSHIP, GROUPS));
    cpu_set_t allowed;
    const int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                              : sysconf(_SC_NPROCESSORS_ONLN);
    return (int)NK_MAX(1, NK_MIN(cores, (int64_t)atomic_load(&quota)));
}

int64_t nk_machine_memory(void)
{
    static atomic_int_fast64_t known;
    if (!atomic_load(&known)) {
        const int64_t physical = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
        const int64_t allowed = nk_container_memory(MEMBERSHIP, GROUPS);
        atomic_store(&known, physical > 0 ? NK_MIN(physical, allowed) : allowed);
    }
    return atomic_load(&known);
}

int64_t nk_default_memory_limit(void)
{
    return NK_MIN(nk_machine_memory(), INT64_MAX / 4) / 5 * 4;
}

int64_t nk_resident_file_bytes(void)
{
    const int64_t pages = number_in("/proc/self/statm", 2);
    return NK_MAX(pages, 0) * sysconf(_SC_PAGESIZE);
}
