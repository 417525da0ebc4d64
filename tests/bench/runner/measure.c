#include "tests/bench/runner/measure.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tests/bench/cases/check.h"
#include "tests/bench/cases/periodic.h"
#include "tests/model/large/chunks.h"
#include "tests/model/step.h"

/* NVIDIA's driver lowers a Vulkan device's clocks unless it is kept busy, which single jobs with a
 * round trip between them do not do. So the untimed runs go in several requests of many steps. */
#define WARM_STEPS 64
#define WARM_JOBS 8
/* The random cases are many, so they warm up for this many times less. */
#define RANDOM_WARM_DIVISOR 5
/* The clock may fall while the host fills or checks. Warming goes on until the probe is within an
 * eighth of its best, but ends after this long, or that many times as long as was asked. */
#define MOST_WARM_NS 1000000000
#define MOST_WARM_FACTOR 25
#define PROBE_LENGTH 4096
#define PROBE_RUNS 5
#define BUILDS_AT_ONCE 32
/* On a GPU, the daemon specialises a kernel that has run this often. */
#define RUNS_TO_SPECIALISE 2
#define POLL_INTERVAL_NS 2000000
/* A slow case stops repeating after this much device time, once it has a median of three. */
#define MOST_TIMED_NS 500000000

vkm_status bench_open(struct bench *bench, const char *address, const struct suite *suite,
                      uint64_t warm_ns) {
    *bench = (struct bench){.warm_ns = warm_ns};
    uint64_t in = 0, out = 0, offsets = 0;
    for (size_t i = 0; i < suite->count; i++) {
        struct extents extents = case_extents(&suite->cases[i]);
        in = larger(in, extents.input);
        out = larger(out, extents.output);
        offsets = larger(offsets, extents.offsets);
    }
    vkm_status status = vkm_connect(address, &bench->client);
    if (status == VKM_OK)
        status = vkm_buffer_alloc(bench->client, in, &bench->buffers.input);
    if (status == VKM_OK)
        status = vkm_buffer_alloc(bench->client, PROBE_LENGTH * sizeof(uint32_t), &bench->probe);
    if (status == VKM_OK && offsets)
        status = vkm_buffer_alloc(bench->client, offsets, &bench->buffers.offsets);
    if (status == VKM_OK) /* poison is written in whole words */
        status = vkm_buffer_alloc(bench->client, (out + 3) / 4 * 4, &bench->buffers.output);
    return status;
}

void bench_close(struct bench *bench) {
    vkm_close(bench->client);
}

/* Submits one job that runs the case `count` times. */
static vkm_status submit(struct bench *bench, const struct bench_case *c, size_t count,
                         vkm_job **job) {
    struct op op = case_op(c);
    struct case_tensors tensors = case_tensors(c, bench->buffers);
    struct op_step step;
    op_step_init(&step, &op, tensors.inputs, tensors.outputs);
    vkm_step steps[WARM_STEPS];
    for (size_t i = 0; i < count; i++)
        steps[i] = step.step;
    return vkm_submit(bench->client, steps, count, VKM_ARGS(vkm_bool("stats", 1)), job);
}

/* Waits until the daemon is building no pipeline, or does not answer. */
static void await_pipelines(const struct bench *bench) {
    for (bool pending = true; pending;) {
        vkm_arg *facts = NULL;
        vkm_query(bench->client, "status", &facts);
        const vkm_arg *count = vkm_arg_find(facts, "pending_pipelines");
        pending = count && count->value.u;
        vkm_facts_free(facts);
        if (pending)
            nanosleep(&(struct timespec){.tv_nsec = POLL_INTERVAL_NS}, NULL);
    }
}

void bench_build_pipelines(struct bench *bench, const struct suite *suite) {
    for (size_t first = 0; first < suite->count; first += BUILDS_AT_ONCE) {
        vkm_job *jobs[BUILDS_AT_ONCE] = {0};
        for (size_t i = 0; i < BUILDS_AT_ONCE && first + i < suite->count; i++)
            submit(bench, &suite->cases[first + i], RUNS_TO_SPECIALISE, &jobs[i]);
        for (size_t i = 0; i < BUILDS_AT_ONCE; i++) {
            vkm_wait(jobs[i], -1);
            vkm_job_free(jobs[i]);
        }
        await_pipelines(bench);
    }
}

/* Waits for a job, takes its time on the device, and frees it. */
static bool take_time(vkm_job *job, uint64_t *ns, struct error *error) {
    bool ok = succeeded(vkm_wait(job, -1), error);
    if (ok) {
        const vkm_arg *time = vkm_arg_find(vkm_job_stats(job), "gpu_ns");
        const vkm_arg *jobs = vkm_arg_find(vkm_job_stats(job), "batch_jobs");
        if (!time || time->value.u == 0)
            ok = FAIL(error, VKM_UNSUPPORTED, "the daemon gave no time for the job");
        else if (jobs && jobs->value.u > 1)
            ok = FAIL(error, VKM_BUSY, "another client's job shared the timed submission");
        else
            *ns = time->value.u;
    }
    vkm_job_free(job);
    return ok;
}

static bool run_once(struct bench *bench, const struct bench_case *c, uint64_t *ns,
                     struct error *error) {
    vkm_job *job;
    return succeeded(submit(bench, c, 1, &job), error) && take_time(job, ns, error);
}

static bool time_probe(struct bench *bench, uint64_t *least_ns, struct error *error) {
    vkm_tensor x = vkm_vector(VKM_U32, NULL, PROBE_LENGTH);
    x.buffer = bench->probe;
    const vkm_step step = {"scan", VKM_ARGS(vkm_input("x", &x), vkm_output("out", &x))};
    *least_ns = UINT64_MAX;
    for (int run = 0; run < PROBE_RUNS; run++) {
        vkm_job *job;
        uint64_t ns = 0;
        if (!succeeded(vkm_submit(bench->client, &step, 1, VKM_ARGS(vkm_bool("stats", 1)), &job),
                       error) ||
            !take_time(job, &ns, error))
            return false;
        *least_ns = smaller(*least_ns, ns);
    }
    return true;
}

static uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static bool keep_busy(struct bench *bench, const struct bench_case *c, uint64_t run_ns,
                      uint64_t warm_ns, struct error *error) {
    uint64_t runs = warm_ns / run_ns + 1;
    size_t job_count = (size_t)smaller(runs, WARM_JOBS);
    size_t steps = (size_t)smaller(runs / job_count, WARM_STEPS);
    bool ok = true;
    for (uint64_t end = now_ns() + warm_ns; ok && now_ns() < end;) {
        vkm_job *jobs[WARM_JOBS] = {0};
        for (size_t i = 0; i < job_count; i++)
            ok = ok && succeeded(submit(bench, c, steps, &jobs[i]), error);
        for (size_t i = 0; i < job_count; i++) {
            ok = ok && succeeded(vkm_wait(jobs[i], -1), error);
            vkm_job_free(jobs[i]);
        }
    }
    return ok;
}

/* Keeps the device busy until its clock is up. The first case has no best time of the probe to
 * compare with, and so warms up for the longest. */
static bool warm_up(struct bench *bench, const struct bench_case *c, uint64_t run_ns,
                    struct error *error) {
    uint64_t warm_ns = bench->warm_ns / (c->random ? RANDOM_WARM_DIVISOR : 1), probe_ns = 0;
    uint64_t end = now_ns() + smaller(MOST_WARM_NS, MOST_WARM_FACTOR * bench->warm_ns);
    do {
        if (!keep_busy(bench, c, run_ns, warm_ns, error) || !time_probe(bench, &probe_ns, error))
            return false;
    } while (probe_ns > bench->probe_ns + bench->probe_ns / 8 && now_ns() < end);
    bench->probe_ns = bench->probe_ns ? smaller(bench->probe_ns, probe_ns) : probe_ns;
    return true;
}

static int ascending(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static bool time_runs(struct bench *bench, const struct bench_case *c, unsigned repeats,
                      struct timing *timing, struct error *error) {
    /* The poison follows a first run, so a kernel that works only once is caught too. */
    uint64_t ns = 0, samples[MAX_REPEATS];
    for (int run = 0; run < RUNS_TO_SPECIALISE; run++) {
        if (!run_once(bench, c, &ns, error))
            return false;
    }
    await_pipelines(bench);
    if (!succeeded(poison_output(bench->client, bench->buffers.output, case_extents(c).output),
                   error) ||
        !warm_up(bench, c, ns, error))
        return false;
    unsigned count = 0;
    uint64_t spent = 0;
    do {
        if (!run_once(bench, c, &ns, error))
            return false;
        samples[count++] = ns;
        spent += ns;
    } while (count < repeats && (count < 3 || spent < MOST_TIMED_NS));
    qsort(samples, count, sizeof *samples, ascending);
    *timing = (struct timing){samples[count / 2], samples[0], count};
    return true;
}

/* True if the input that was written for `filled` is also that of `c`. */
static bool can_reuse_input(const struct bench_case *filled, const struct bench_case *c) {
    if (filled->dtype != c->dtype)
        return false;
    if (case_is_periodic(filled) && case_is_periodic(c))
        return true;
    return case_takes_keys(filled) && case_takes_keys(c) && filled->keys == c->keys &&
           filled->offset == c->offset && case_count(filled) == case_count(c) &&
           (filled->work == WORK_PAIRS || c->work != WORK_PAIRS);
}

static bool fill_inputs(struct bench *bench, const struct case_inputs *inputs,
                        struct error *error) {
    const struct bench_case *c = inputs->c;
    struct case_tensors tensors = case_tensors(c, bench->buffers);
    if (!can_reuse_input(&bench->filled, c)) {
        bench->filled.dtype = VKM_NO_DTYPE;
        if (case_is_periodic(c) &&
            !succeeded(periodic_fill(bench->client, bench->buffers.input, c->dtype), error))
            return false;
        for (enum input input = INPUT_X; !case_is_periodic(c) && input < INPUT_SEGMENTS; input++)
            if (!tensor_fill(&tensors.inputs[input], &inputs->sources[input], error))
                return false;
        bench->filled = *c;
    }
    return tensor_fill(&tensors.inputs[INPUT_SEGMENTS], &inputs->sources[INPUT_SEGMENTS], error);
}

bool bench_measure(struct bench *bench, const struct bench_case *c, unsigned repeats,
                   struct timing *timing, struct error *error) {
    bool has_peak = c->work == WORK_MAX || c->work == WORK_ARGMAX;
    struct case_inputs inputs;
    inputs_init(&inputs, c);
    bool ok = fill_inputs(bench, &inputs, error) &&
              (!has_peak || succeeded(periodic_set_peak(bench->buffers.input, c, true), error)) &&
              time_runs(bench, c, repeats, timing, error) &&
              case_check(&inputs, bench->buffers, error);
    if (has_peak && periodic_set_peak(bench->buffers.input, c, false) != VKM_OK)
        bench->filled.dtype = VKM_NO_DTYPE;
    inputs_free(&inputs);
    return ok;
}
