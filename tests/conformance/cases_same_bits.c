/* The same input gives the same bits: again, elsewhere, in pieces, and among other clients' jobs.
 */
#include <stdlib.h>

#include "suite.h"
#include "trial.h"

enum {
    CLIENTS = 4,
    JOBS = 8 * CLIENTS, /* far more than the daemon has submissions in flight */
    /* Each round doubles the work that holds the device while the jobs queue. The last is about
     * 2^29 elements, in which time even a GPU's clients get to send theirs. */
    ROUNDS = 10,
    LOAD_STEPS = 16,
    FIRST_LOAD_ELEMENTS = 1 << 16,
};

static bool agree(struct run *run, const struct trial *got, const struct trial *want,
                  const char *complaint) {
    return same_bytes(run, got->result, want->result, want->result_size, complaint);
}

static bool check_places(struct run *run, const struct spec *spec) {
    static const struct {
        const char *complaint;
        struct place x, out;
        bool in_place;
    } variants[] = {
        {"other bits on a repeat", {DENSE, true, 0}, {DENSE, true, 0}, false},
        {"other bits on a second repeat", {DENSE, true, 0}, {DENSE, true, 0}, false},
        {"other bits from an unaligned input", {DENSE, true, 1}, {DENSE, true, 0}, false},
        {"other bits in an unaligned output", {DENSE, true, 0}, {DENSE, true, 3}, false},
        {"other bits in place", {DENSE, true, 2}, {DENSE, true, 2}, true},
        {"other bits through host memory", {DENSE, false, 0}, {DENSE, false, 0}, false},
        {"other bits with strides", {PERMUTED, true, 0}, {GAPS, true, 0}, false},
        {"other bits with packed lanes", {PACKED4, true, 0}, {IMAGE8, false, 0}, false},
        {"other bits when sent in pieces", {SPREAD, false, 0}, {SPREAD, false, 0}, false},
    };
    struct trial first, other;
    bool passed = trial_create(run, &first, spec) && trial_run(run, &first);
    for (size_t i = 0; passed && i < COUNT(variants); i++) {
        struct spec moved = *spec;
        moved.x = moved.mask = variants[i].x;
        moved.out = variants[i].out;
        moved.in_place = variants[i].in_place && spec->operation != REDUCE;
        passed = trial_create(run, &other, &moved) &&
                 succeeds(run, vkm_run(run->client, &other.call.step, 1, NULL)) &&
                 trial_collect(run, &other) && agree(run, &other, &first, variants[i].complaint);
        trial_free(&other);
    }
    trial_free(&first);
    return passed;
}

struct crowd {
    struct run runs[CLIENTS];
    struct trial alone[JOBS];
    bool shared; /* some job's submission held another client's too */
};

/* Keeps the device busy, so that the jobs which follow have to wait together. */
static bool submit_load(struct run *run, uint64_t elements, vkm_job **job) {
    vkm_tensor x = vkm_vector(VKM_U32, NULL, elements);
    const vkm_arg args[] = {vkm_input("x", &x), vkm_output("out", &x), vkm_end()};
    vkm_step steps[LOAD_STEPS];
    for (int i = 0; i < LOAD_STEPS; i++)
        steps[i] = (vkm_step){"scan", args};
    bool passed = succeeds(run, vkm_buffer_alloc(run->client, elements * 4, &x.buffer)) &&
                  succeeds(run, vkm_submit(run->client, steps, LOAD_STEPS, NULL, job));
    vkm_buffer_free(x.buffer);
    return passed;
}

static uint64_t stat_of(const vkm_job *job, const char *name) {
    const vkm_arg *stat = vkm_arg_find(vkm_job_stats(job), name);
    return stat ? stat->value.u : 0;
}

static bool check_stats(struct run *run, const vkm_job *job, bool *shared) {
    uint64_t clients = stat_of(job, "batch_clients");
    *shared = *shared || clients > 1;
    return (clients > 0 && stat_of(job, "batch_jobs") >= clients) ||
           fail(run, "a job's stats do not count its batch");
}

static bool run_round(struct run *run, struct crowd *crowd, uint64_t load_elements) {
    struct trial *together = allocate(JOBS, sizeof *together);
    vkm_job *load = NULL, *jobs[JOBS] = {0};
    bool passed = true;
    for (int i = 0; passed && i < JOBS; i++)
        passed = trial_create(&crowd->runs[i % CLIENTS], &together[i], &crowd->alone[i].spec);
    passed = passed && submit_load(run, load_elements, &load);
    for (int i = 0; passed && i < JOBS; i++)
        passed = succeeds(run, vkm_submit(crowd->runs[i % CLIENTS].client, &together[i].call.step,
                                          1, VKM_ARGS(vkm_bool("stats", 1)), &jobs[i]));
    for (int i = 0; i < JOBS; i++) {
        passed = passed && succeeds(run, vkm_wait(jobs[i], -1)) &&
                 check_stats(run, jobs[i], &crowd->shared) && trial_collect(run, &together[i]) &&
                 agree(run, &together[i], &crowd->alone[i], "other bits in a batch");
        vkm_job_free(jobs[i]);
        trial_free(&together[i]);
    }
    passed = passed && succeeds(run, vkm_wait(load, -1));
    vkm_job_free(load);
    free(together);
    return passed;
}

static bool check_batches(struct run *run, const struct spec *spec) {
    struct crowd *crowd = allocate(1, sizeof *crowd);
    bool passed = true;
    for (int i = 0; passed && i < CLIENTS; i++) {
        crowd->runs[i].has_f64 = run->has_f64;
        passed = succeeds(run, vkm_connect(NULL, &crowd->runs[i].client));
    }
    for (int i = 0; passed && i < JOBS; i++) {
        struct spec job = *spec;
        job.seed += (uint64_t)i;
        job.shape.dims[0] += (uint64_t)i % 3;
        job.x.resident = job.out.resident = i % 5 < 2;
        passed = trial_create(&crowd->runs[i % CLIENTS], &crowd->alone[i], &job) &&
                 trial_run(&crowd->runs[i % CLIENTS], &crowd->alone[i]);
    }
    for (int round = 0; passed && !crowd->shared && round < ROUNDS; round++)
        passed = run_round(run, crowd, (uint64_t)FIRST_LOAD_ELEMENTS << round);

    for (int i = 0; i < JOBS; i++)
        trial_free(&crowd->alone[i]);
    for (int i = 0; i < CLIENTS; i++) {
        if (crowd->runs[i].failure[0])
            passed = fail(run, "client %d: %s", i, crowd->runs[i].failure);
        vkm_close(crowd->runs[i].client);
    }
    passed = passed && (crowd->shared || fail(run, "no two clients ever shared a submission"));
    free(crowd);
    return passed;
}

void add_same_bits_cases(struct suite *suite) {
    /* Floats, and only the folds whose order shows in their last bits. */
    static const struct spec kernels[] = {
        {.operation = SCAN},
        {.operation = REDUCE},
        {.operation = SOFTMAX},
        {.operation = SCAN, .fold = PROD, .reverse = true, .exclusive = true},
        {.operation = REDUCE, .fold = LOGSUMEXP},
        {.operation = SOFTMAX, .log = true, .mask_dtype = VKM_F32, .temperature = 0.7},
    };
    static const vkm_dtype types[] = {VKM_F32, VKM_F16, VKM_F64};
    const struct shape shapes[] = {SHAPE(5, 1000, 1), SHAPE(2, 40000, 1), SHAPE(2, 1100, 12)};
    for (int batched = 0; batched < 2; batched++) {
        suite_begin(suite, batched ? "same-bits/batch" : "same-bits/place");
        for (size_t k = 0; k < COUNT(kernels); k++) {
            for (size_t i = 0; i < COUNT(shapes) * COUNT(types); i++) {
                size_t s = i % COUNT(shapes), t = i / COUNT(shapes);
                bool usual = k < 3 ? t == 0 && (!batched || s == (k + 1) % 3) : i == 2 * k - 2;
                if (!usual && !(suite->full && (!batched || t == 0)))
                    continue;
                struct spec spec = kernels[k];
                spec.dtype = types[t];
                spec.shape = shapes[s];
                spec.mask_shape = SHAPE(shapes[s].dims[1], 1);
                spec.has_axis = spec.x.resident = spec.out.resident = true;
                spec.axis = 1;
                suite_add(suite, batched ? check_batches : check_places, spec);
            }
        }
    }
}
