#include "client/load/run.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/load/process.h"
#include "client/load/progress.h"
#include "client/load/timing.h"
#include "client/load/worker.h"

/* The parent wakes this often, to show progress and to look for a hang. */
#define TICK (200 * NS_PER_MS)
/* A stage begins this long for each client after it is announced, so that all begin together. */
#define LEAD_TIME_PER_CLIENT (100 * NS_PER_US)
/* The daemon gets this long to notice that earlier clients have gone. Any that stay are taken for
 * other users. */
#define QUIET_SECONDS 0.5

struct worker {
    pid_t pid; /* 0 when the worker is not running */
    uint64_t heartbeats;
    int64_t last_heartbeat;
};

/* A run's child processes. In both arrays the clients come first, and then their neighbours. */
struct workers {
    const struct config *config;
    unsigned count;
    struct worker *children;
    struct counters *counters;
    enum stage stage; /* the latest stage that the clients were told to begin */
    int64_t start, end;
    uint64_t started, killed;
};

static bool is_victim(const struct workers *workers, unsigned index) {
    return index >= workers->config->clients && workers->config->scenario == SCENARIO_KILL;
}

static bool start_worker(struct workers *workers, unsigned index, struct error *error) {
    const struct config *config = workers->config;
    struct counters *counters = &workers->counters[index];
    uint64_t stream = ++workers->started;
    pid_t pid = process_fork(error);
    if (pid == 0)
        _exit(!(index < config->clients ? worker_client : worker_neighbour)(config, stream,
                                                                            counters));
    workers->children[index] =
        (struct worker){.pid = pid > 0 ? pid : 0, .last_heartbeat = now_ns()};
    return pid > 0;
}

/* Starts the clients and any noisy neighbour. The caller frees the arrays, even on failure. */
static bool start_workers(struct workers *workers, const struct config *config,
                          struct error *error) {
    unsigned count = config->clients + config_neighbours(config);
    *workers =
        (struct workers){.config = config, .children = calloc(count, sizeof *workers->children)};
    if (!workers->children)
        return FAIL(error, VKM_NO_MEMORY, "no memory for %u clients", count);
    workers->counters = process_share(count * sizeof *workers->counters, error);
    if (!workers->counters)
        return false;
    workers->count = count;
    for (unsigned i = 0; i < count; i++) {
        sem_init(&workers->counters[i].go, true, 0);
        if (!is_victim(workers, i) && !start_worker(workers, i, error))
            return false;
    }
    return true;
}

static void kill_from(struct workers *workers, unsigned first) {
    for (unsigned i = first; i < workers->count; i++) {
        workers->killed += workers->children[i].pid && is_victim(workers, i);
        process_kill(workers->children[i].pid);
        workers->children[i].pid = 0;
    }
}

/* Tells the clients to begin their next stage together. Victims start with the timed stage. */
static bool begin_stage(struct workers *workers, double seconds, struct error *error) {
    workers->stage++;
    for (unsigned i = 0; workers->stage == STAGE_MEASURING && i < workers->count; i++) {
        if (is_victim(workers, i) && !start_worker(workers, i, error))
            return false;
    }
    workers->start = now_ns() + LEAD_TIME_PER_CLIENT * (workers->count + 1);
    workers->end = workers->start + time_of_seconds(seconds);
    for (unsigned i = 0; i < workers->config->clients; i++) {
        struct counters *counters = &workers->counters[i];
        counters->start = workers->children[i].last_heartbeat = workers->start;
        counters->end = workers->end;
        sem_post(&counters->go);
    }
    return true;
}

static bool worker_ended(struct workers *workers, unsigned index, int status, struct error *error) {
    workers->children[index].pid = 0;
    if (is_victim(workers, index) && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
        workers->killed++;
        return start_worker(workers, index, error);
    }
    if (process_succeeded(status, &workers->counters[index].fatal, error))
        return true;
    if (index < workers->config->clients)
        error_prefix(error, "client %u", index + 1);
    else if (is_victim(workers, index))
        error_prefix(error, "a victim");
    else
        error_prefix(error, "the noisy neighbour, with --noise-size %" PRIu64,
                     workers->config->noise.size);
    return false;
}

static bool reap(struct workers *workers, struct error *error) {
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        for (unsigned i = 0; i < workers->count; i++) {
            if (workers->children[i].pid == pid && !worker_ended(workers, i, status, error))
                return false;
        }
    }
    return true;
}

static bool is_awaited(const struct workers *workers, unsigned index) {
    return workers->children[index].pid && !is_victim(workers, index) &&
           workers->counters[index].stage <= (int)workers->stage;
}

static bool check_heartbeat(struct workers *workers, unsigned index, int64_t now,
                            struct error *error) {
    struct worker *worker = &workers->children[index];
    uint64_t heartbeats = workers->counters[index].heartbeats;
    if (heartbeats != worker->heartbeats) {
        worker->heartbeats = heartbeats;
        worker->last_heartbeat = now;
    }
    return now - worker->last_heartbeat < time_of_seconds(workers->config->timeout) ||
           FAIL(error, VKM_NO_DAEMON, "a client has had no answer for %g s (see --timeout)",
                workers->config->timeout);
}

static void show_progress(const struct workers *workers, int64_t now) {
    uint64_t jobs = 0, faults = 0;
    for (unsigned i = 0; i < workers->config->clients; i++) {
        jobs += workers->counters[i].jobs;
        faults += workers->counters[i].errors + workers->counters[i].wrong;
    }
    double elapsed = time_in_seconds(now - workers->start);
    if (workers->stage != STAGE_MEASURING) {
        progress_show(workers->stage == STAGE_PREPARING ? "preparing the clients"
                      : workers->stage == STAGE_WARMING ? "warming up"
                                                        : "checking the last results");
    } else if (elapsed > 0) {
        char line[128];
        snprintf(line, sizeof line, "%.1f of %g s: %.0f jobs/s, %ju failed or wrong", elapsed,
                 workers->config->seconds, (double)jobs / elapsed, (uintmax_t)faults);
        progress_show(line);
    }
}

/* Waits until the clients have ended the stage. It fails if a worker fails, crashes or hangs. */
static bool await_stage(struct workers *workers, struct error *error) {
    for (int64_t tick = 0; reap(workers, error);) {
        int64_t now = now_ns();
        bool ticks = now >= tick, busy = false;
        for (unsigned i = 0; i < workers->count && (ticks || !busy); i++) {
            if (!is_awaited(workers, i))
                continue;
            busy = true;
            if (ticks && !check_heartbeat(workers, i, now, error))
                return false;
        }
        /* An open loop's clients finish at their last arrival, before the stage's end. */
        if (!busy && now >= workers->end)
            return true;
        if (ticks) {
            show_progress(workers, now);
            tick = now + TICK;
        }
        if (!process_pause(busy || tick < workers->end ? tick : workers->end, error))
            break;
    }
    return false;
}

static bool run_stage(struct workers *workers, double seconds, struct error *error) {
    return begin_stage(workers, seconds, error) && await_stage(workers, error);
}

/* The daemon builds specialised kernels in the background for jobs that recur. After the timeout,
 * the run goes on without them. */
static bool await_pipelines(const struct config *config, struct error *error) {
    int64_t deadline = now_ns() + time_of_seconds(config->timeout);
    for (struct status status; status_fetch(config, &status, error);) {
        if (!status.pending_pipelines || now_ns() >= deadline)
            return true;
        sleep_until(now_ns() + STATUS_INTERVAL);
    }
    return false;
}

static uint64_t neighbours_jobs(const struct workers *workers) {
    uint64_t jobs = 0;
    for (unsigned i = workers->config->clients; i < workers->count; i++)
        jobs += workers->counters[i].jobs;
    return jobs;
}

static void add_figures(const struct workers *workers, struct outcome *outcome) {
    int64_t end = workers->end;
    for (unsigned i = 0; i < workers->config->clients; i++) {
        const struct counters *counters = &workers->counters[i];
        outcome->jobs += counters->jobs;
        outcome->bytes += counters->bytes;
        outcome->unsent += counters->unsent;
        histogram_merge(&outcome->latencies, &counters->latencies);
        end = MAX(end, counters->last_finish);
    }
    outcome->seconds = time_in_seconds(end - workers->start);
}

static void add_faults(const struct workers *workers, struct outcome *outcome) {
    for (unsigned i = 0; i < workers->count; i++) {
        const struct counters *counters = &workers->counters[i];
        if (outcome->errors + outcome->wrong == 0)
            outcome->first_fault = counters->first_fault;
        outcome->errors += counters->errors;
        outcome->wrong += counters->wrong;
    }
}

static void add_daemon_figures(const struct status *before, const struct status *after,
                               uint64_t own_jobs, struct outcome *outcome) {
    double jobs = (double)(after->jobs - before->jobs);
    double polled = (double)(after->polled_jobs - before->polled_jobs);
    uint64_t submissions = after->submissions - before->submissions;
    outcome->mean_batch = submissions ? (jobs - polled) / (double)submissions : NAN;
    outcome->polled_share =
        after->has_polling && own_jobs ? fmin(polled / (double)own_jobs, 1) : NAN;
    outcome->fallbacks = after->has_polling ? (double)(after->fallbacks - before->fallbacks) : NAN;
    outcome->pipelines_built = after->pipelines - before->pipelines;
}

/* No client has a job in flight at either end of this stage, so every counted job is timed too. */
static bool measure(struct workers *workers, struct outcome *outcome, struct error *error) {
    const struct config *config = workers->config;
    struct status before, after;
    if (!status_fetch(config, &before, error))
        return false;
    uint64_t neighbours_before = neighbours_jobs(workers);
    int64_t start = now_ns();
    if (!run_stage(workers, config->seconds, error))
        return false;
    uint64_t neighbours = neighbours_jobs(workers) - neighbours_before;
    outcome->noise_jobs_per_second = (double)neighbours / time_in_seconds(now_ns() - start);
    kill_from(workers, config->clients);
    if (!status_fetch(config, &after, error))
        return false;
    add_figures(workers, outcome);
    add_daemon_figures(&before, &after, outcome->jobs + neighbours, outcome);
    outcome->killed = workers->killed;
    return true;
}

static bool run_workers(const struct config *config, struct outcome *outcome, struct error *error) {
    struct workers workers;
    bool done = start_workers(&workers, config, error) && await_stage(&workers, error) &&
                await_pipelines(config, error) && run_stage(&workers, config->warm_up, error) &&
                measure(&workers, outcome, error) && run_stage(&workers, 0, error);
    kill_from(&workers, 0);
    add_faults(&workers, outcome);
    if (workers.counters)
        munmap(workers.counters, workers.count * sizeof *workers.counters);
    free(workers.children);
    return done;
}

bool run_load(const struct config *config, struct outcome *outcome, struct error *error) {
    *outcome = (struct outcome){0};
    if (config->scenario != SCENARIO_KILL)
        return run_workers(config, outcome, error);

    const struct usage unused = {.clients = 1, .device_bytes = UINT64_MAX};
    struct status status;
    bool alone, returned;
    if (!status_wait_for_usage(config, unused, QUIET_SECONDS, &status, &alone, error) ||
        !run_workers(config, outcome, error))
        return false;
    if (!alone)
        return true;
    outcome->held_before = status.held;
    if (!status_wait_for_usage(config, outcome->held_before, config->timeout, &status, &returned,
                               error))
        return false;
    outcome->held_after = status.held;
    outcome->cleanup = returned ? CLEANUP_COMPLETE : CLEANUP_LEAKED;
    return true;
}
