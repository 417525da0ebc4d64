#include "tests/conformance/suite.h"

#include <stdlib.h>
#include <string.h>

void suite_begin(struct suite *suite, const char *group) {
    suite->group = group;
    suite->group_start = suite->count;
    suite->optional = false;
    suite->random.state = suite->seed;
    for (const char *c = group; *c; c++)
        suite->random.state = random_bits(&suite->random) + (uint8_t)*c;
}

void suite_add_sibling(struct suite *suite, check_function *check, struct spec spec) {
    if (suite->count == suite->capacity) {
        suite->capacity = 2 * suite->capacity + 1;
        struct test_case *cases = allocate(suite->capacity, sizeof *cases);
        if (suite->cases)
            memcpy(cases, suite->cases, suite->count * sizeof *cases);
        free(suite->cases);
        suite->cases = cases;
    }
    spec.seed = random_bits(&suite->random);
    struct test_case *added = &suite->cases[suite->count];
    *added = (struct test_case){
        .check = check, .spec = spec, .family = suite->families, .optional = suite->optional};

    size_t length;
    FILE *name = open_memstream(&added->name, &length);
    if (!name)
        abort();
    fprintf(name, "%s/%zu: ", suite->group, suite->count++ - suite->group_start);
    spec_print(&spec, name);
    fclose(name);
}

void suite_add(struct suite *suite, check_function *check, struct spec spec) {
    suite->families++;
    suite_add_sibling(suite, check, spec);
}

void suite_add_optional(struct suite *suite, check_function *check, struct spec spec,
                        bool optional) {
    suite_add_sibling(suite, check, spec);
    suite->cases[suite->count - 1].optional = suite->optional || optional;
}

void suite_add_kernels(struct suite *suite, const struct kernel_group *groups, size_t usual,
                       size_t count) {
    uint64_t first = suite->families + 1;
    for (; groups->name; groups++) {
        suite_begin(suite, groups->name);
        for (size_t kernel = 0; kernel < count; kernel++) {
            suite->families = first + kernel;
            suite->optional = kernel >= usual;
            groups->add_siblings(suite, kernel);
        }
    }
}

void suite_free(struct suite *suite) {
    for (size_t i = 0; i < suite->count; i++)
        free(suite->cases[i].name);
    free(suite->cases);
}
