/* The list of cases, and the groups that fill it. */
#ifndef CONFORMANCE_SUITE_H
#define CONFORMANCE_SUITE_H

#include "random.h"
#include "run.h"
#include "spec.h"

typedef bool check_function(struct run *run, const struct spec *spec);

struct test_case {
    char *name; /* "GROUP/NUMBER: what it runs" */
    check_function *check;
    struct spec spec;
    uint64_t family; /* cases of one family share pipelines, so they go in one shard */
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
};

void suite_begin(struct suite *suite, const char *group);
/* Adds a case that starts a family, or one that joins the last. Each gets its own seed. */
void suite_add(struct suite *suite, check_function *check, struct spec spec);
void suite_add_sibling(struct suite *suite, check_function *check, struct spec spec);
void suite_free(struct suite *suite);

/* Runs jobs like the spec alone, and then from several clients at once. */
check_function check_batch;

void add_known_cases(struct suite *suite);
void add_public_shader_cases(struct suite *suite);
void add_option_cases(struct suite *suite);
void add_edge_cases(struct suite *suite);
void add_same_bits_cases(struct suite *suite);
void add_request_cases(struct suite *suite);
void add_fusing_cases(struct suite *suite);
/* Arrays of a little over 2^bits elements. */
void add_huge_cases(struct suite *suite, unsigned bits);

#endif
