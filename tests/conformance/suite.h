/* The list of cases, which the files of cases/ fill one named group at a time.
 *
 * Building a pipeline takes far longer than running a case. So the cases that share pipelines form
 * a family, and are called siblings. A shard or a sample takes a family or leaves it as a whole. */
#pragma once

#include "client/load/random.h"
#include "tests/conformance/run.h"
#include "tests/conformance/spec.h"

/* Runs one case. On failure it has called fail(), and returns false. */
typedef bool check_function(struct run *run, const struct spec *spec);

struct test_case {
    char *name; /* "GROUP/NUMBER: what it runs" */
    check_function *check;
    struct spec spec;
    uint64_t family;
    bool optional; /* a sample has it only if its family is drawn */
    bool alone;    /* it runs while no other case does */
};

/* The suite owns its cases. It is filled on one thread, before any case runs. */
struct suite {
    uint64_t seed;
    bool full;
    struct test_case *cases;
    size_t count, capacity;
    const char *group;    /* the group that is being filled */
    size_t group_start;   /* the index of that group's first case */
    struct random random; /* is seeded for each group, so that none depends on another */
    uint64_t families;    /* the number of the latest family */
    bool optional;        /* makes the cases that are added optional; each group starts false */
};

/* Starts a group. */
void suite_begin(struct suite *suite, const char *group);
/* suite_add() starts a family, and suite_add_sibling() joins the latest. Each case gets a seed. */
void suite_add(struct suite *suite, check_function *check, struct spec spec);
void suite_add_sibling(struct suite *suite, check_function *check, struct spec spec);

/* Adds a sibling, which is optional if `optional` is true, even where its family is not. */
void suite_add_optional(struct suite *suite, check_function *check, struct spec spec,
                        bool optional);

/* A group that adds its cases once for each entry of a table of kernels. */
struct kernel_group {
    const char *name;
    void (*add_siblings)(struct suite *suite, size_t kernel);
};

/* Fills each group, up to one with no name, for each of `count` kernels. A kernel's cases are one
 * family across the groups, and those after the first `usual` are optional. */
void suite_add_kernels(struct suite *suite, const struct kernel_group *groups, size_t usual,
                       size_t count);
void suite_free(struct suite *suite);
