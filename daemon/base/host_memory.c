#include "daemon/base/host_memory.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "proto/containers.h"
#include "proto/text.h"

/* This part of each limit is left for other programs, and for what the kernel cannot reclaim. */
#define MARGIN_DIVISOR 16

/* The two versions of cgroups differ in their names. */
static const struct hierarchy {
    const char *mark; /* what comes before the path in the line of /proc/self/cgroup */
    const char *mount, *limit, *usage, *active_files, *inactive_files;
} hierarchies[] = {
    {"::", "", "memory.max", "memory.current", "active_file ", "inactive_file "},
    {":memory:", "/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_active_file ",
     "total_inactive_file "},
};

static FILE *open_in(const char *directory, const char *name) {
    char path[PATH_MAX];
    bool fits = snprintf(path, sizeof path, "%s/%s", directory, name) < (int)sizeof path;
    return fits ? fopen(path, "re") : NULL;
}

/* read_number() returns the number that follows `key` at the start of a line, or else `absent`. */
static uint64_t read_number(const char *directory, const char *name, const char *key,
                            uint64_t absent) {
    FILE *file = open_in(directory, name);
    if (!file)
        return absent;
    char line[256];
    bool found = false;
    while (!found && fgets(line, sizeof line, file))
        found = strncmp(line, key, strlen(key)) == 0;
    fclose(file);
    uint64_t number = 0;
    const char *value = found ? line + strlen(key) : "";
    return text_read_digits(value + strspn(value, " "), &number) ? number : absent;
}

static uint64_t less(uint64_t from, uint64_t amount) {
    return from - MIN(from, amount);
}

static uint64_t available_in_machine(const char *root) {
    uint64_t total_kib = read_number(root, "proc/meminfo", "MemTotal:", 0);
    uint64_t free_kib = read_number(root, "proc/meminfo", "MemAvailable:", UINT64_MAX >> 10);
    return less(free_kib, total_kib / MARGIN_DIVISOR) << 10;
}

static uint64_t available_in_cgroup(const struct hierarchy *names, const char *directory) {
    uint64_t limit = read_number(directory, names->limit, "", UINT64_MAX);
    uint64_t cached = read_number(directory, "memory.stat", names->active_files, 0) +
                      read_number(directory, "memory.stat", names->inactive_files, 0);
    uint64_t used = less(read_number(directory, names->usage, "", 0), cached);
    return less(limit - limit / MARGIN_DIVISOR, used);
}

/* The limit of every ancestor applies too. A container may see only its own cgroup, at the top. */
static uint64_t available_in_hierarchy(const char *root, const struct hierarchy *names,
                                       const char *cgroup) {
    char directory[PATH_MAX] = "";
    text_append(directory, sizeof directory, "%s/sys/fs/cgroup%s", root, names->mount);
    char *below = directory + strlen(directory);
    text_append(directory, sizeof directory, "%s", cgroup);
    uint64_t least = UINT64_MAX;
    for (char *end = below + strcspn(below, "\n"); end; end = strrchr(below, '/')) {
        *end = '\0';
        uint64_t available = available_in_cgroup(names, directory);
        least = MIN(least, available);
    }
    return least;
}

uint64_t host_memory_available(const char *root) {
    uint64_t least = available_in_machine(root);
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file)
        return least;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        const char *rest = line + strspn(line, "0123456789");
        for (const struct hierarchy *names = hierarchies; names < hierarchies + COUNT(hierarchies);
             names++) {
            if (strncmp(rest, names->mark, strlen(names->mark)) != 0)
                continue;
            uint64_t available = available_in_hierarchy(root, names, rest + strlen(names->mark));
            least = MIN(least, available);
        }
    }
    fclose(file);
    return least;
}
