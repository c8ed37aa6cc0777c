/* The limits of a container, read from a made-up tree of control groups. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/machine.h"
#include "support/harness.h"

static const char *const FOLDERS[] = {"jobs", "jobs/one", "jobs/small",  "memory",
                                      "cpu",  "cpu/jobs", "cpu/jobs/one"};
static const char *const FILES[][2] = {
    {"jobs/memory.max", "5000\n"},
    {"jobs/cpu.max", "250000 100000\n"},
    {"jobs/one/memory.max", "max\n"},
    {"jobs/one/cpu.max", "max 100000\n"},
    {"jobs/small/cpu.max", "1000 100000\n"},
    {"memory/memory.limit_in_bytes", "7000\n"},
    {"cpu/cpu.cfs_quota_us", "800000\n"},
    {"cpu/cpu.cfs_period_us", "100000\n"},
    {"cpu/jobs/cpu.cfs_quota_us", "200000\n"},
    {"cpu/jobs/cpu.cfs_period_us", "50000\n"},
    {"cpu/jobs/one/cpu.cfs_quota_us", "-1\n"},
    {"cpu/jobs/one/cpu.cfs_period_us", "100000\n"},
    {"new", "0::/jobs/one\n"},
    {"small", "0::/jobs/small\n"},
    {"old", "5:cpuacct,cpu:/jobs/one\n4:memory:/not/mounted\n0::/\n"},
    {"own mount", "5:cpu,cpuacct:/docker/a:b\n4:blkio,memory:/docker/a:b\n"},
    {"free", "3:cpuset:/jobs\n2:cpuacct:/jobs\n1:name=systemd:/jobs\n\nnonsense\n0::/\n"},
};
static char root[] = "/tmp/nock-test-XXXXXX";

static int make_groups(void **state)
{
    assert_true(mkdtemp(root) && chdir(root) == 0);
    for (int i = 0; i < NK_COUNT(FOLDERS); i++)
        assert_int_equal(mkdir(FOLDERS[i], 0700), 0);
    for (int i = 0; i < NK_COUNT(FILES); i++) {
        FILE *file = fopen(FILES[i][0], "we");
        assert_true(file && fputs(FILES[i][1], file) >= 0 && fclose(file) == 0);
    }
    return 0;
}

static int remove_groups(void **state)
{
    for (int i = 0; i < NK_COUNT(FILES); i++)
        assert_int_equal(unlink(FILES[i][0]), 0);
    for (int i = NK_COUNT(FOLDERS) - 1; i >= 0; i--)
        assert_int_equal(rmdir(FOLDERS[i]), 0);
    return chdir("/") == 0 ? rmdir(root) : -1;
}

static void a_container_has_the_least_memory_of_its_groups(void **state)
{
    assert_int_equal(nk_container_memory("new", root), 5000);
    assert_int_equal(nk_container_memory("old", root), 7000);
    assert_int_equal(nk_container_memory("own mount", root), 7000);
    assert_int_equal(nk_container_memory("free", root), INT64_MAX);
    assert_int_equal(nk_container_memory("missing", root), INT64_MAX);
}

static void a_container_has_the_least_quota_of_its_groups_in_whole_cores(void **state)
{
    assert_int_equal(nk_container_cores("new", root), 3);
    assert_int_equal(nk_container_cores("small", root), 1);
    assert_int_equal(nk_container_cores("old", root), 4);
    assert_int_equal(nk_container_cores("own mount", root), 8);
    assert_int_equal(nk_container_cores("free", root), INT64_MAX);
    assert_int_equal(nk_container_cores("missing", root), INT64_MAX);
}

static void a_process_that_is_bound_to_one_core_has_one_thread(void **state)
{
    cpu_set_t all;
    cpu_set_t one;
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(nk_settings_default().threads, 1);
    assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);
    const int64_t quota = nk_container_cores("/proc/self/cgroup", "/sys/fs/cgroup");
    assert_int_equal(nk_machine_cores(), NK_MIN(quota, CPU_COUNT(&all)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_container_has_the_least_memory_of_its_groups),
        TEST(a_container_has_the_least_quota_of_its_groups_in_whole_cores),
        TEST(a_process_that_is_bound_to_one_core_has_one_thread),
    };
    return cmocka_run_group_tests(tests, make_groups, remove_groups);
}
