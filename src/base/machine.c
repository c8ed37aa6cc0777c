/* All of it is read from /proc and /sys. */
#include "base/machine.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

/* Shortens `group` to each of its ancestors in turn. */
static int64_t least_along(const char *root, const char *controller, char *group, const char *file)
{
    int64_t least = INT64_MAX;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        char path[PATH_MAX];
        const int length = snprintf(path, sizeof path, "%s%s%s/%s", root, controller, group, file);
        const int64_t limit = length < (int)sizeof path ? number_in(path, 0) : -1;
        least = limit > 0 ? NK_MIN(least, limit) : least;
    }
    return least;
}

int64_t nk_container_memory(const char *membership, const char *root)
{
    FILE *file = fopen(membership, "re");
    if (!file)
        return INT64_MAX;
    int64_t least = INT64_MAX;
    /* A line is "0::<group>" in version 2, and "<number>:memory:<group>" in version 1. */
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        char *old = strstr(line, ":memory:");
        int64_t limit = INT64_MAX;
        if (strncmp(line, "0::", 3) == 0)
            limit = least_along(root, "", line + 3, "memory.max");
        else if (old)
            limit = least_along(root, "/memory", old + strlen(":memory:"), "memory.limit_in_bytes");
        least = NK_MIN(least, limit);
    }
    (void)fclose(file);
    return least;
}

int64_t nk_machine_memory(void)
{
    static atomic_int_fast64_t known;
    if (!atomic_load(&known)) {
        const int64_t physical = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
        const int64_t allowed = nk_container_memory("/proc/self/cgroup", "/sys/fs/cgroup");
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
