/* Reading the available memory from files like those in /proc and /sys. */
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

#include "daemon/base/host_memory.h"
#include "tests/support/unit.h"

static char root[32];

static void put(const char *name, const char *text) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

/* The machine has 16 GiB, of which 9 are available. */
static int make_machine(void **state) {
    (void)state;
    snprintf(root, sizeof root, "/tmp/vkmill-XXXXXX");
    assert_non_null(mkdtemp(root));
    put("proc/meminfo", "MemTotal:       16777216 kB\nMemFree:  4 kB\nMemAvailable:  9437184 kB\n");
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int remove_machine(void **state) {
    (void)state;
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

TEST(a_sixteenth_of_the_machine_is_left_alone) {
    assert_int_equal(host_memory_available(root), 8192 * MIB);
    put("proc/meminfo", "MemTotal: 16777216 kB\nMemAvailable: 1000 kB\n");
    assert_int_equal(host_memory_available(root), 0);
}

TEST(the_tightest_ancestor_counts_and_its_cached_files_are_free) {
    put("proc/self/cgroup", "0::/a/b\n");
    put("sys/fs/cgroup/a/b/memory.max", "max\n");
    put("sys/fs/cgroup/a/b/memory.current", "1048576\n");
    assert_int_equal(host_memory_available(root), 8192 * MIB);
    put("sys/fs/cgroup/a/memory.max", "16777216\n");
    put("sys/fs/cgroup/a/memory.current", "8388608\n");
    put("sys/fs/cgroup/a/memory.stat", "anon 5\ninactive_file 2097152\nactive_file 1048576\n");
    assert_int_equal(host_memory_available(root), 10 * MIB);
}

TEST(a_container_has_its_first_version_cgroup_at_the_top) {
    put("proc/self/cgroup", "11:cpu,cpuacct:/x\n10:memory:/docker/x\n0::/\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "16777216\n");
    put("sys/fs/cgroup/memory/memory.usage_in_bytes", "8388608\n");
    put("sys/fs/cgroup/memory/memory.stat", "active_file 7\ntotal_active_file 1048576\n");
    assert_int_equal(host_memory_available(root), 8 * MIB);
}

TEST(this_machine_has_less_than_all_its_memory_available) {
    struct sysinfo machine;
    assert_int_equal(sysinfo(&machine), 0);
    assert_in_range(host_memory_available(""), 1, machine.totalram * machine.mem_unit);
}

#define MACHINE_TEST(name) cmocka_unit_test_setup_teardown(name, make_machine, remove_machine)

int main(void) {
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(a_sixteenth_of_the_machine_is_left_alone),
        MACHINE_TEST(the_tightest_ancestor_counts_and_its_cached_files_are_free),
        MACHINE_TEST(a_container_has_its_first_version_cgroup_at_the_top),
        cmocka_unit_test(this_machine_has_less_than_all_its_memory_available),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
