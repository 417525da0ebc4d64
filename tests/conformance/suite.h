/* The list of cases, and the groups that fill it. */
#ifndef CONFORMANCE_SUITE_H
#define CONFORMANCE_SUITE_H

#include "client/load/random.h"
#include "tests/conformance/run.h"
#include "tests/conformance/spec.h"

typedef bool check_function(struct run *run, const struct spec *spec);

struct test_case {
    char *name; /* "GROUP/NUMBER: what it runs" */
    check_function *check;
    struct spec spec;
    uint64_t family; /* cases of one family share pipelines, so they go in one shard */
    bool optional;   /* a sample has it only if its family is drawn */
    bool alone;      /* it runs while no other case does */
};

struct suite {
    uint64_t seed;
    bool full;
    struct test_case *cases;
    size_t count, capacity;
    const char *group;    /* the one being filled */
    size_t group_start;   /* its first case */
    struct random random; /* its own, so that no group's cases depend on another's */
    uint64_t families;
    bool optional; /* of the cases being added; a group starts without it */
};

void suite_begin(struct suite *suite, const char *group);
/* Adds a case that starts a family, or one that joins the last. Each gets its own seed. */
void suite_add(struct suite *suite, check_function *check, struct spec spec);
void suite_add_sibling(struct suite *suite, check_function *check, struct spec spec);

/* Adds a sibling that a sample may leave out if it is `optional`, whatever the rest of its family.
 */
void suite_add_optional(struct suite *suite, check_function *check, struct spec spec,
                        bool optional);

struct kernel_group {
    const char *name;
    void (*add_siblings)(struct suite *suite, size_t kernel);
};

/* Fills each group, up to one with no name, for each of `count` kernels. A kernel's cases are one
 * family across the groups, and those after the first `usual` are optional. */
void suite_add_kernels(struct suite *suite, const struct kernel_group *groups, size_t usual,
                       size_t count);
void suite_free(struct suite *suite);

#endif
