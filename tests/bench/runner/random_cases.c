#include "tests/bench/runner/random_cases.h"

#include <math.h>

#include "client/load/random.h"

#define LEAST_BYTES (UINT64_C(64) << 20)
#define MOST_BYTES (UINT64_C(256) << 20)
#define MOST_AXES 4
#define OFFSET_BYTES 256

/* Scan, reduce and softmax each get a third of the cases. */
static const enum workload workloads[] = {WORK_SCAN,    WORK_SCAN,    WORK_SCAN,    WORK_SCAN,
                                          WORK_SUM,     WORK_SUM,     WORK_MAX,     WORK_ARGMAX,
                                          WORK_SOFTMAX, WORK_SOFTMAX, WORK_SOFTMAX, WORK_SOFTMAX};

/* Three lengths in four are made odd, and half of the rest happen to be. */
static uint64_t mostly_odd(struct random *random, double length) {
    return (uint64_t)length | !one_in(random, 4);
}

/* The axes share the logarithm of the size as pieces of a stick that is cut at random places. The
 * longest makes up for the others' rounding. */
static void draw_shape(struct random *random, struct bench_case *c) {
    double count =
        (double)random_between(random, LEAST_BYTES, MOST_BYTES) / (double)type_size(c->dtype);
    double shares[MOST_AXES] = {0}, total = 0, rest = count;
    uint32_t longest = 0;
    for (uint32_t i = 0; i < c->shape.ndim; i++) {
        shares[i] = -log((double)random_between(random, 1, UINT32_MAX) * 0x1p-32);
        total += shares[i];
        longest = shares[i] > shares[longest] ? i : longest;
    }
    for (uint32_t i = 0; i < c->shape.ndim; i++) {
        if (i != longest) {
            c->shape.dims[i] = mostly_odd(random, round(pow(count, shares[i] / total)));
            rest /= (double)c->shape.dims[i];
        }
    }
    c->shape.dims[longest] = mostly_odd(random, rest);
}

struct bench_case random_case(uint64_t seed, uint64_t number) {
    struct random random = {scramble(seed << 32 | number)};
    struct bench_case c = {.work = PICK(&random, workloads), .random = true};
    do
        c.dtype = (vkm_dtype)random_between(&random, VKM_U32, VKM_BF16);
    while (c.work == WORK_SOFTMAX && !is_float(c.dtype));
    uint64_t size = type_size(c.dtype);

    c.shape.ndim = (uint32_t)random_between(&random, 1, MOST_AXES);
    do
        draw_shape(&random, &c);
    while (case_count(&c) * size < LEAST_BYTES || case_count(&c) * size > MOST_BYTES);
    c.all_traffic = case_reduces(&c);
    c.axis =
        c.shape.ndim == 1 && case_reduces(&c) ? ALL_AXES : (int)random_below(&random, c.shape.ndim);
    c.offset = one_in(&random, 8) ? 0 : size * random_below(&random, OFFSET_BYTES / size);
    return c;
}
