/* A job among others, in one submission or fused in one dispatch, gives the bits that it gives
 * alone. */
#include <stdlib.h>

#include "tests/conformance/cases/cases.h"
#include "tests/conformance/cases/factors.h"
#include "tests/conformance/fixtures/clients.h"
#include "tests/conformance/fixtures/sequence.h"

enum {
    BATCH_JOBS = 4 * CLIENT_COUNT, /* more than the daemon has submissions in flight */
    SMALL_JOBS = 16 * CLIENT_COUNT,
    RANGE_ELEMENTS = 64,
    ARENA_ELEMENTS = 16 * RANGE_ELEMENTS, /* so few that most ranges meet an earlier one */
};
_Static_assert(CLIENT_COUNT *MAX_SEQUENCE_STEPS <= MAX_ROUND_JOBS,
               "a round holds every chain's steps");

/* The same jobs twice: as each ran alone, and as they run together. */
struct job_set {
    struct fixture alone[SMALL_JOBS], together[SMALL_JOBS];
    size_t count;
};

static bool run_together(struct clients *clients, void *context) {
    struct job_set *jobs = context;
    struct fixture *together = jobs->together;
    size_t created = 0;
    bool passed = true;
    for (; passed && created < jobs->count; created++)
        passed = fixture_create(clients_select(clients, created), &together[created],
                                &jobs->alone[created].spec);
    for (size_t i = 0; passed && i < created; i++)
        passed =
            clients_submit(clients, i, &together[i].step.step, spec_is_refused(&together[i].spec));
    passed = clients_wait(clients) && passed;
    for (size_t i = 0; i < created; i++) {
        passed = passed && fixture_collect(clients->run, &together[i]) &&
                 fixture_agrees(clients->run, &together[i], &jobs->alone[i],
                                "other bits among other jobs");
        fixture_free(&together[i]);
    }
    return passed;
}

/* Runs `count` variations of the spec alone, and then from several clients at once. */
static bool check_concurrent(struct run *run, const struct spec *spec, size_t count,
                             void (*vary)(struct spec *job, struct random *random)) {
    struct job_set *jobs = allocate(1, sizeof *jobs);
    struct random random = {spec->seed};
    struct clients clients = {.must_fuse = spec->op.kind == SORT && !spec->op.segments.dtype};
    bool passed = clients_connect(&clients, run);
    for (; passed && jobs->count < count; jobs->count++) {
        struct fixture *alone = &jobs->alone[jobs->count];
        struct spec job = *spec;
        job.seed = random_bits(&random);
        job.x.memory = random_below(&random, MEMORIES);
        job.out.memory = one_in(&random, 2) ? job.x.memory : random_below(&random, MEMORIES);
        vary(&job, &random);
        passed = fixture_create(clients_select(&clients, jobs->count), alone, &job) &&
                 fixture_run(run, alone);
    }
    passed = passed && clients_repeat_until_batched(&clients, run_together, jobs);
    for (size_t i = 0; i < jobs->count; i++)
        fixture_free(&jobs->alone[i]);
    clients_close(&clients);
    free(jobs);
    return passed;
}

static void vary_rows(struct spec *job, struct random *random) {
    uint64_t more = random_below(random, 3);
    if (job->op.second.shape.dims[0] == job->op.shape.dims[0])
        job->op.second.shape.dims[0] += more;
    job->op.shape.dims[0] += more;
    if (job->flaw && !one_in(random, 4))
        job->flaw = NO_FLAW;
}

bool check_batch(struct run *run, const struct spec *spec) {
    return check_concurrent(run, spec, BATCH_JOBS, vary_rows);
}

/* Lengths in the eighth below a power of two take one pipeline, which is what lets jobs fuse. */
static uint64_t near_length(struct random *random, uint64_t most) {
    return most - random_below(random, most / 8);
}

/* Varies what a kernel reads from its job's record. */
static void vary_small(struct spec *job, struct random *random) {
    static const double temperatures[] = {0, 0.7, 3};
    uint64_t *dims = job->op.shape.dims;
    dims[0] = near_length(random, dims[0]);
    dims[1] = near_length(random, dims[1]);
    if (job->op.kind != SORT_OFFSET && dims[0] < 8)
        dims[0] = random_between(random, 1, dims[0]);
    job->x.skew = (unsigned)random_below(random, 4);
    job->out.skew = (unsigned)random_below(random, 4);
    job->in_place = job->op.kind != REDUCE && one_in(random, 4);
    job->op.keepdims = job->op.kind == REDUCE && one_in(random, 2);
    job->op.exclusive = job->op.kind == SCAN && one_in(random, 2);
    job->op.has_initial = job->op.kind == SCAN && one_in(random, 2);
    job->op.initial = (real)random_between(random, 1, 100);
    job->op.temperature = job->op.kind == SOFTMAX ? PICK(random, temperatures) : 0;
}

static bool check_small(struct run *run, const struct spec *spec) {
    return check_concurrent(run, spec, SMALL_JOBS, vary_small);
}

/* Varies the pipeline too, so that a batch has several dispatches to sort its jobs into. */
static void vary_widely(struct spec *job, struct random *random) {
    job->op.shape.dims[1] >>= random_below(random, 10);
    job->op.reverse = job->op.kind == SCAN && one_in(random, 2);
    vary_small(job, random);
}

static bool check_assorted(struct run *run, const struct spec *spec) {
    return check_concurrent(run, spec, SMALL_JOBS, vary_widely);
}

/* Varies all that is no part of a pipeline, and gives some histograms a value outside the bins. */
static void vary_keys(struct spec *job, struct random *random) {
    uint64_t length = near_length(random, job->op.shape.dims[1]);
    job->op.shape = SHAPE(random_between(random, 1, job->op.shape.dims[0]), length);
    job->pattern = random_below(random, PATTERNS);
    job->x.skew = (unsigned)random_below(random, 4);
    job->out.skew = (unsigned)random_below(random, 4);
    job->second = job->x;
    job->values_out = job->indices_out = job->out;
    job->op.descending = op_sorts(&job->op) && one_in(random, 2);
    job->op.k = job->op.k ? random_between(random, 1, job->op.k) : 0;
    if (job->op.kind == SORT && !is_signed(job->op.dtype) && one_in(random, 2))
        job->op.bits = choose_bits(random, job->op.dtype, type_bits(job->op.dtype));
    if (job->op.kind == HISTOGRAM) {
        job->op.bins = near_length(random, job->op.bins);
        job->outlier = one_in(random, 4) ? job->op.bins : 0;
    }
}

static bool check_keys(struct run *run, const struct spec *spec) {
    return check_concurrent(run, spec, SMALL_JOBS, vary_keys);
}

static void add_key_cases(struct suite *suite) {
    const struct op sorts[] = {
        {.dtype = VKM_U32, .shape = SHAPE(2, 256)},
        {.dtype = VKM_F32, .shape = SHAPE(3, 64), .indices = true, .without_keys = true},
        {.dtype = VKM_U32, .shape = SHAPE(1, 512), .second.dtype = VKM_U32},
    };
    suite_begin(suite, "sort/fusing");
    for (size_t i = 0; i < COUNT(sorts); i++) {
        struct spec spec = {.op = sorts[i]};
        spec.op.kind = SORT;
        suite_add(suite, check_keys, spec);
        suite->cases[suite->count - 1].alone = true;
    }
    struct spec topk = {.op = {.kind = TOPK, .dtype = VKM_F32, .indices = true, .k = 40}};
    topk.op.shape = SHAPE(2, 1024);
    suite_begin(suite, "topk/together");
    suite_add(suite, check_keys, topk);

    struct spec histogram = {.op = {.kind = HISTOGRAM, .dtype = VKM_U32, .bins = 256}};
    histogram.op.shape = SHAPE(2, 1024);
    suite_begin(suite, "histogram/together");
    suite_add(suite, check_keys, histogram);
}

/* Chooses where a range starts: anywhere, or else on, just beside or one element into one of the
 * last step's ranges. */
static uint64_t choose_start(struct random *random, uint64_t length, const uint64_t last[2],
                             uint64_t last_length) {
    uint64_t other = last[one_in(random, 2)];
    const uint64_t starts[] = {other,          other + last_length, other + last_length - 1,
                               other - length, other - length + 1,  UINT64_MAX};
    uint64_t start = PICK(random, starts), most = ARENA_ELEMENTS - length;
    return start <= most ? start : random_between(random, 0, most);
}

static void add_ranges(struct sequence *sequence, struct spec spec) {
    struct random random = {spec.seed};
    uint64_t last[2] = {0}, last_length = 0;
    while (sequence->count < MAX_SEQUENCE_STEPS) {
        uint64_t length = near_length(&random, RANGE_ELEMENTS);
        uint64_t from = choose_start(&random, length, last, last_length);
        uint64_t to = one_in(&random, 4) ? from : choose_start(&random, length, last, last_length);
        if (from != to && from < to + length && to < from + length)
            continue;
        spec.op.shape = SHAPE(length);
        spec.op.exclusive = spec.op.kind == SCAN && one_in(&random, 2);
        sequence_add(sequence, &spec.op, from, to);
        last[0] = from;
        last[1] = to;
        last_length = length;
    }
}

static bool run_sequences(struct clients *clients, void *context) {
    struct sequence *sequences = context;
    bool passed = true;
    for (size_t c = 0; passed && c < CLIENT_COUNT; c++)
        passed = sequence_rewind(clients->run, &sequences[c]);
    for (size_t i = 0; passed && i < CLIENT_COUNT * MAX_SEQUENCE_STEPS; i++)
        passed =
            clients_submit(clients, i, &sequences[i % CLIENT_COUNT].steps[i / CLIENT_COUNT], false);
    passed = clients_wait(clients) && passed;
    for (size_t c = 0; passed && c < CLIENT_COUNT; c++)
        passed =
            sequence_check_end(clients->run, &sequences[c], "jobs on one buffer lost their order");
    return passed;
}

/* Every job takes the same pipeline, so only their ranges keep them out of one dispatch. */
static bool check_ranges(struct run *run, const struct spec *spec) {
    struct sequence *sequences = allocate(CLIENT_COUNT, sizeof *sequences);
    struct clients clients = {0};
    bool passed = clients_connect(&clients, run);
    for (size_t c = 0; passed && c < CLIENT_COUNT; c++) {
        struct spec own = *spec;
        own.seed += c;
        own.x.memory = c % 2 ? RESIDENT : SHARED;
        passed = sequence_create(clients_select(&clients, c), &sequences[c], &own, ARENA_ELEMENTS);
        add_ranges(&sequences[c], own);
        passed = passed && sequence_run_one_by_one(run, &sequences[c]);
    }
    passed = passed && clients_repeat_until_batched(&clients, run_sequences, sequences);
    for (size_t c = 0; c < CLIENT_COUNT; c++)
        sequence_free(&sequences[c]);
    clients_close(&clients);
    free(sequences);
    return passed;
}

void add_concurrent_cases(struct suite *suite) {
    const struct op small[] = {
        {.kind = SCAN, .dtype = VKM_F32, .shape = SHAPE(5, 1024)},
        {.kind = REDUCE, .dtype = VKM_F32, .shape = SHAPE(5, 1024)},
        {.kind = SOFTMAX, .dtype = VKM_F32, .shape = SHAPE(5, 1024)},
        {.kind = SORT_OFFSET, .dtype = VKM_U32, .shape = SHAPE(64, 16)},
    };
    for (int assorted = 0; assorted <= suite->full; assorted++) {
        suite_begin(suite, assorted ? "fusing/assorted" : "fusing/small");
        for (size_t i = 0; i < COUNT(small); i++) {
            struct spec spec = {.op = small[i]};
            spec.op.has_axis = spec.op.kind != SORT_OFFSET;
            spec.op.axis = 1;
            suite_add(suite, assorted ? check_assorted : check_small, spec);
        }
    }

    /* Neighbours of a narrow type can share a word. */
    const struct op ordered[] = {
        {.kind = SCAN, .dtype = VKM_U32},
        {.kind = COPY, .dtype = VKM_F16},
        {.kind = SORT, .dtype = VKM_U8},
    };
    suite_begin(suite, "fusing/ranges");
    for (size_t i = 0; i < COUNT(ordered) * (suite->full ? 16 : 1); i++) {
        struct spec spec = {.op = ordered[i % COUNT(ordered)]};
        spec.op.shape = SHAPE(RANGE_ELEMENTS);
        suite_add(suite, check_ranges, spec);
    }
    add_key_cases(suite);
}
