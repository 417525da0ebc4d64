/* Among other jobs, in one submission or fused in one dispatch, each has the bits that it has
 * alone.
 */
#include <stdlib.h>

#include "chain.h"
#include "crowd.h"
#include "factors.h"
#include "suite.h"

enum {
    BATCH_JOBS = 4 * CROWD_CLIENTS, /* more than the daemon has submissions in flight */
    SMALL_JOBS = 16 * CROWD_CLIENTS,
    RANGE_ELEMENTS = 64,
    ARENA_ELEMENTS = 16 * RANGE_ELEMENTS, /* so few that most ranges meet an earlier one */
};
_Static_assert(CROWD_CLIENTS *MAX_LINKS <= CROWD_JOBS, "a round holds every chain's steps");

struct company {
    struct trial alone[SMALL_JOBS], together[SMALL_JOBS];
    size_t count;
};

static bool run_together(struct crowd *crowd, void *context) {
    struct company *company = context;
    struct trial *together = company->together;
    size_t created = 0;
    bool passed = true;
    for (; passed && created < company->count; created++)
        passed = trial_create(crowd_member(crowd, created), &together[created],
                              &company->alone[created].spec);
    for (size_t i = 0; passed && i < created; i++)
        passed = crowd_submit(crowd, i, &together[i].call.step, spec_is_refused(&together[i].spec));
    passed = crowd_wait(crowd) && passed;
    for (size_t i = 0; i < created; i++) {
        passed = passed && trial_collect(crowd->run, &together[i]) &&
                 trial_agrees(crowd->run, &together[i], &company->alone[i],
                              "other bits among other jobs");
        trial_free(&together[i]);
    }
    return passed;
}

static bool check_company(struct run *run, const struct spec *spec, size_t count,
                          void (*vary)(struct spec *job, struct random *random)) {
    struct company *company = allocate(1, sizeof *company);
    struct random random = {spec->seed};
    struct crowd crowd = {.must_fuse = spec->operation == SORT && !spec->segments.dtype};
    bool passed = crowd_connect(&crowd, run);
    for (; passed && company->count < count; company->count++) {
        struct trial *alone = &company->alone[company->count];
        struct spec job = *spec;
        job.seed = random_bits(&random);
        job.x.memory = random_below(&random, MEMORIES);
        job.out.memory = one_in(&random, 2) ? job.x.memory : random_below(&random, MEMORIES);
        vary(&job, &random);
        passed = trial_create(crowd_member(&crowd, company->count), alone, &job) &&
                 trial_run(run, alone);
    }
    passed = passed && crowd_mingle(&crowd, run_together, company);
    for (size_t i = 0; i < company->count; i++)
        trial_free(&company->alone[i]);
    crowd_close(&crowd);
    free(company);
    return passed;
}

static void vary_rows(struct spec *job, struct random *random) {
    uint64_t more = random_below(random, 3);
    if (job->second.shape.dims[0] == job->shape.dims[0])
        job->second.shape.dims[0] += more;
    job->shape.dims[0] += more;
    if (job->flaw && !one_in(random, 4))
        job->flaw = SOUND;
}

bool check_batch(struct run *run, const struct spec *spec) {
    return check_company(run, spec, BATCH_JOBS, vary_rows);
}

/* Lengths in the eighth below a power of two take one pipeline, which is what lets jobs fuse. */
static uint64_t near_length(struct random *random, uint64_t most) {
    return most - random_below(random, most / 8);
}

/* Varies what a kernel reads from its job's record. */
static void vary_small(struct spec *job, struct random *random) {
    static const double temperatures[] = {0, 0.7, 3};
    uint64_t *dims = job->shape.dims;
    dims[0] = near_length(random, dims[0]);
    dims[1] = near_length(random, dims[1]);
    if (job->operation != SORT_OFFSET && dims[0] < 8)
        dims[0] = random_between(random, 1, dims[0]);
    job->x.skew = (unsigned)random_below(random, 4);
    job->out.skew = (unsigned)random_below(random, 4);
    job->in_place = job->operation != REDUCE && one_in(random, 4);
    job->keepdims = job->operation == REDUCE && one_in(random, 2);
    job->exclusive = job->operation == SCAN && one_in(random, 2);
    job->has_initial = job->operation == SCAN && one_in(random, 2);
    job->initial = (real)random_between(random, 1, 100);
    job->temperature = job->operation == SOFTMAX ? PICK(random, temperatures) : 0;
}

static bool check_small(struct run *run, const struct spec *spec) {
    return check_company(run, spec, SMALL_JOBS, vary_small);
}

/* Many pipelines, so that a batch has several dispatches to sort its jobs into. */
static void vary_widely(struct spec *job, struct random *random) {
    job->shape.dims[1] >>= random_below(random, 10);
    job->reverse = job->operation == SCAN && one_in(random, 2);
    vary_small(job, random);
}

static bool check_assorted(struct run *run, const struct spec *spec) {
    return check_company(run, spec, SMALL_JOBS, vary_widely);
}

/* Varies all that is no part of a pipeline, and gives some histograms a value outside the bins. */
static void vary_keys(struct spec *job, struct random *random) {
    uint64_t length = near_length(random, job->shape.dims[1]);
    job->shape = SHAPE(random_between(random, 1, job->shape.dims[0]), length);
    job->pattern = random_below(random, PATTERNS);
    job->x.skew = (unsigned)random_below(random, 4);
    job->out.skew = (unsigned)random_below(random, 4);
    job->values = job->x;
    job->values_out = job->indices_out = job->out;
    job->descending = spec_sorts(job) && one_in(random, 2);
    job->k = job->k ? random_between(random, 1, job->k) : 0;
    if (job->operation == SORT && !is_signed(job->dtype) && one_in(random, 2))
        job->bits = choose_bits(random, job->dtype, type_bits(job->dtype));
    if (job->operation == HISTOGRAM) {
        job->bins = near_length(random, job->bins);
        job->stray = one_in(random, 4) ? job->bins : 0;
    }
}

static bool check_keys(struct run *run, const struct spec *spec) {
    return check_company(run, spec, SMALL_JOBS, vary_keys);
}

static void add_key_cases(struct suite *suite) {
    const struct spec sorts[] = {
        {.dtype = VKM_U32, .shape = SHAPE(2, 256)},
        {.dtype = VKM_F32, .shape = SHAPE(3, 64), .indices = true, .without_keys = true},
        {.dtype = VKM_U32, .shape = SHAPE(1, 512), .values_dtype = VKM_U32},
    };
    suite_begin(suite, "sort/fusing");
    for (size_t i = 0; i < COUNT(sorts); i++) {
        struct spec spec = sorts[i];
        spec.operation = SORT;
        suite_add(suite, check_keys, spec);
        suite->cases[suite->count - 1].alone = true;
    }
    struct spec topk = {.operation = TOPK, .dtype = VKM_F32, .indices = true, .k = 40};
    topk.shape = SHAPE(2, 1024);
    suite_begin(suite, "topk/together");
    suite_add(suite, check_keys, topk);

    struct spec histogram = {.operation = HISTOGRAM, .dtype = VKM_U32, .bins = 256};
    histogram.shape = SHAPE(2, 1024);
    suite_begin(suite, "histogram/together");
    suite_add(suite, check_keys, histogram);
}

/* Where a range starts: anywhere, or on, just beside or one element into one of the last step's. */
static uint64_t choose_start(struct random *random, uint64_t length, const uint64_t last[2],
                             uint64_t last_length) {
    uint64_t other = last[one_in(random, 2)];
    const uint64_t starts[] = {other,          other + last_length, other + last_length - 1,
                               other - length, other - length + 1,  UINT64_MAX};
    uint64_t start = PICK(random, starts), most = ARENA_ELEMENTS - length;
    return start <= most ? start : random_between(random, 0, most);
}

static void add_ranges(struct chain *chain, struct spec spec) {
    struct random random = {spec.seed};
    uint64_t last[2] = {0}, last_length = 0;
    while (chain->count < MAX_LINKS) {
        uint64_t length = near_length(&random, RANGE_ELEMENTS);
        uint64_t from = choose_start(&random, length, last, last_length);
        uint64_t to = one_in(&random, 4) ? from : choose_start(&random, length, last, last_length);
        if (from != to && from < to + length && to < from + length)
            continue;
        spec.shape = SHAPE(length);
        spec.exclusive = spec.operation == SCAN && one_in(&random, 2);
        chain_add(chain, &spec, from, to);
        last[0] = from;
        last[1] = to;
        last_length = length;
    }
}

static bool run_chains(struct crowd *crowd, void *context) {
    struct chain *chains = context;
    bool passed = true;
    for (size_t c = 0; passed && c < CROWD_CLIENTS; c++)
        passed = chain_rewind(crowd->run, &chains[c]);
    for (size_t i = 0; passed && i < CROWD_CLIENTS * MAX_LINKS; i++)
        passed = crowd_submit(crowd, i, &chains[i % CROWD_CLIENTS].steps[i / CROWD_CLIENTS], false);
    passed = crowd_wait(crowd) && passed;
    for (size_t c = 0; passed && c < CROWD_CLIENTS; c++)
        passed = chain_check_end(crowd->run, &chains[c], "jobs on one buffer lost their order");
    return passed;
}

/* Every job takes the same pipeline, so only their ranges keep them out of one dispatch. */
static bool check_ranges(struct run *run, const struct spec *spec) {
    struct chain *chains = allocate(CROWD_CLIENTS, sizeof *chains);
    struct crowd crowd = {0};
    bool passed = crowd_connect(&crowd, run);
    for (size_t c = 0; passed && c < CROWD_CLIENTS; c++) {
        struct spec own = *spec;
        own.seed += c;
        own.x.memory = c % 2 ? RESIDENT : SHARED;
        passed = chain_create(crowd_member(&crowd, c), &chains[c], &own, ARENA_ELEMENTS);
        add_ranges(&chains[c], own);
        passed = passed && chain_run_one_by_one(run, &chains[c]);
    }
    passed = passed && crowd_mingle(&crowd, run_chains, chains);
    for (size_t c = 0; c < CROWD_CLIENTS; c++)
        chain_free(&chains[c]);
    crowd_close(&crowd);
    free(chains);
    return passed;
}

void add_fusing_cases(struct suite *suite) {
    const struct spec small[] = {
        {.operation = SCAN, .dtype = VKM_F32, .shape = SHAPE(5, 1024)},
        {.operation = REDUCE, .dtype = VKM_F32, .shape = SHAPE(5, 1024)},
        {.operation = SOFTMAX, .dtype = VKM_F32, .shape = SHAPE(5, 1024)},
        {.operation = SORT_OFFSET, .dtype = VKM_U32, .shape = SHAPE(64, 16)},
    };
    for (int assorted = 0; assorted <= suite->full; assorted++) {
        suite_begin(suite, assorted ? "fusing/assorted" : "fusing/small");
        for (size_t i = 0; i < COUNT(small); i++) {
            struct spec spec = small[i];
            spec.has_axis = spec.operation != SORT_OFFSET;
            spec.axis = 1;
            suite_add(suite, assorted ? check_assorted : check_small, spec);
        }
    }

    /* Neighbours of a narrow type can share a word. */
    const struct spec ordered[] = {
        {.operation = SCAN, .dtype = VKM_U32},
        {.operation = COPY, .dtype = VKM_F16},
        {.operation = SORT, .dtype = VKM_U8},
    };
    suite_begin(suite, "fusing/ranges");
    for (size_t i = 0; i < COUNT(ordered) * (suite->full ? 16 : 1); i++) {
        struct spec spec = ordered[i % COUNT(ordered)];
        spec.shape = SHAPE(RANGE_ELEMENTS);
        suite_add(suite, check_ranges, spec);
    }
    add_key_cases(suite);
}
