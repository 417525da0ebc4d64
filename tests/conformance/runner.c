#include "tests/conformance/runner.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tests/conformance/transcript.h"

/* More failures than this say nothing new, and bury the first. */
enum { FAILURES_SHOWN = 60 };

/* What the threads share. */
struct progress {
    const struct runner *runner;
    bool alone; /* the cases that must run alone are running, and not the others */
    atomic_size_t next, passed, failed, skipped, given_up;
};

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Runs a case through each transport in turn. `run` is left as that of the last one that
 * it took. */
static bool run_transports(const struct runner *runner, vkm_client *const *clients,
                           const struct test_case *test, struct run *run) {
    struct transcript transcript = {0};
    bool passed = true;
    for (size_t i = 0; passed && i < runner->transport_count; i++) {
        *run = (struct run){.transport = &runner->transports[i],
                            .client = clients[i],
                            .transcript = &transcript,
                            .has_f64 = vkm_arg_find(runner->hello, "device.has_f64")->value.u};
        passed = test->check(run, &test->spec) &&
                 (!transcript.due || fail(run, "fewer results than through the first transport"));
        transcript_replay(&transcript);
    }
    transcript_free(&transcript);
    run->transcript = NULL;
    return passed;
}

/* Runs a case and counts its result. Returns false once the daemon has gone, which no later case
 * would survive. */
static bool run_case(struct progress *progress, vkm_client *const *clients,
                     const struct test_case *test) {
    const struct runner *runner = progress->runner;
    struct run run = {.transport = runner->transports};
    double start = seconds();
    bool passed = run_transports(runner, clients, test, &run);
    if (!passed && !run.has_f64 && strstr(run.failure, "needs f64 arithmetic")) {
        progress->skipped++;
        if (runner->verbose)
            printf("SKIP %s\n     %s\n", test->name, run.failure);
        return true;
    }
    if (!passed && run.status == VKM_DEVICE_ERROR && runner->allow_device_error) {
        progress->given_up++;
        passed = true;
    }
    if (passed) {
        progress->passed++;
        if (runner->verbose)
            printf("ok   %s (%.2f s)\n", test->name, seconds() - start);
    } else if (progress->failed++ < FAILURES_SHOWN || runner->verbose) {
        printf("FAIL %s\n     %s: %s\n", test->name, run.transport->name, run.failure);
    }
    return run.status != VKM_NO_DAEMON;
}

static void *work(void *argument) {
    struct progress *progress = argument;
    const struct runner *runner = progress->runner;
    vkm_client *clients[MAX_TRANSPORTS] = {0};
    bool alive = true;
    for (size_t i = 0; alive && i < runner->transport_count; i++)
        alive = vkm_connect(runner->transports[i].address, &clients[i]) == VKM_OK;
    if (!alive) {
        progress->failed++;
        printf("FAIL %s\n", vkm_last_error());
    }
    for (size_t i; alive && (i = progress->next++) < runner->count;)
        alive = runner->cases[i]->alone != progress->alone ||
                run_case(progress, clients, runner->cases[i]);
    for (size_t i = 0; i < MAX_TRANSPORTS; i++)
        vkm_close(clients[i]);
    return NULL;
}

bool runner_run(const struct runner *runner) {
    struct progress progress = {.runner = runner};
    pthread_t *threads = allocate(runner->threads, sizeof *threads);
    unsigned started = 0;
    while (started + 1 < runner->threads &&
           pthread_create(&threads[started], NULL, work, &progress) == 0)
        started++;
    work(&progress);
    for (unsigned i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    progress.alone = true;
    progress.next = 0;
    work(&progress);

    size_t passed = progress.passed, failed = progress.failed, skipped = progress.skipped;
    if (runner->allow_device_error)
        printf("%zu ended in device_error, which is allowed\n", (size_t)progress.given_up);
    if (skipped)
        printf("%zu skipped\n", skipped);
    if (passed + failed + skipped < runner->count)
        printf("%zu not run: the daemon has gone\n", runner->count - passed - failed - skipped);
    if (failed)
        puts("To repeat a case, add --filter GROUP/NUMBER: to the same --seed and --full.");
    printf("%zu passed, %zu failed\n", passed, failed);
    return passed > 0 && failed == 0;
}
