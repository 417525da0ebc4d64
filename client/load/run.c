#include "run.h"

#include <math.h>
#include <sys/param.h>

#include "crew.h"
#include "timing.h"

/* For the daemon to notice that earlier clients have gone. Any that stay are other users. */
#define QUIET_SECONDS 0.5

static bool run_stage(struct crew *crew, double seconds, struct error *error) {
    return crew_begin(crew, seconds, error) && crew_await(crew, error);
}

/* The daemon builds specialised kernels behind the jobs that recur. Past the timeout, the run goes
 * on without them. */
static bool await_pipelines(const struct plan *plan, struct error *error) {
    int64_t deadline = time_now() + time_of_seconds(plan->timeout);
    for (struct status status; status_fetch(plan, &status, error);) {
        if (!status.pending_pipelines || time_now() >= deadline)
            return true;
        sleep_until(time_now() + ASK_EVERY);
    }
    return false;
}

static uint64_t noise_jobs(const struct crew *crew) {
    const struct plan *plan = crew->plan;
    return plan->scenario == SCENARIO_NOISY ? crew->tallies[plan->clients].jobs : 0;
}

static void add_figures(const struct crew *crew, struct outcome *outcome) {
    int64_t end = crew->end;
    for (unsigned i = 0; i < crew->plan->clients; i++) {
        const struct tally *tally = &crew->tallies[i];
        outcome->jobs += tally->jobs;
        outcome->bytes += tally->bytes;
        outcome->unsent += tally->unsent;
        histogram_merge(&outcome->latencies, &tally->latencies);
        end = MAX(end, tally->last_finish);
    }
    outcome->seconds = time_in_seconds(end - crew->start);
}

static void add_faults(const struct crew *crew, struct outcome *outcome) {
    for (unsigned i = 0; i < crew->count; i++) {
        const struct tally *tally = &crew->tallies[i];
        if (outcome->errors + outcome->wrong == 0)
            outcome->first_fault = tally->first_fault;
        outcome->errors += tally->errors;
        outcome->wrong += tally->wrong;
    }
}

/* Nothing of the clients' is in flight at either end, so all that is counted is timed too. */
static bool measure(struct crew *crew, struct outcome *outcome, struct error *error) {
    const struct plan *plan = crew->plan;
    struct status before, after;
    if (!status_fetch(plan, &before, error))
        return false;
    uint64_t noise_before = noise_jobs(crew);
    int64_t start = time_now();
    if (!run_stage(crew, plan->seconds, error))
        return false;
    outcome->noise_jobs_per_second =
        (double)(noise_jobs(crew) - noise_before) / time_in_seconds(time_now() - start);
    crew_kill_neighbours(crew);
    if (!status_fetch(plan, &after, error))
        return false;
    add_figures(crew, outcome);
    uint64_t submissions = after.submissions - before.submissions;
    outcome->mean_batch =
        submissions ? (double)(after.jobs - before.jobs) / (double)submissions : NAN;
    outcome->pipelines_built = after.pipelines - before.pipelines;
    outcome->killed = crew->killed;
    return true;
}

static bool run_crew(const struct plan *plan, struct outcome *outcome, struct error *error) {
    struct crew crew;
    bool done = crew_open(&crew, plan, error) && crew_await(&crew, error) &&
                await_pipelines(plan, error) && run_stage(&crew, plan->warm_up, error) &&
                measure(&crew, outcome, error) && run_stage(&crew, 0, error);
    crew_kill_all(&crew);
    add_faults(&crew, outcome);
    crew_close(&crew);
    return done;
}

bool run_plan(const struct plan *plan, struct outcome *outcome, struct error *error) {
    *outcome = (struct outcome){0};
    if (plan->scenario != SCENARIO_KILL)
        return run_crew(plan, outcome, error);

    const struct holdings unused = {.clients = 1, .device_bytes = UINT64_MAX};
    struct status status;
    bool alone, returned;
    if (!status_settle(plan, unused, QUIET_SECONDS, &status, &alone, error) ||
        !run_crew(plan, outcome, error))
        return false;
    if (!alone)
        return true;
    outcome->held_before = status.held;
    if (!status_settle(plan, outcome->held_before, plan->timeout, &status, &returned, error))
        return false;
    outcome->held_after = status.held;
    outcome->cleanup = returned ? CLEANUP_COMPLETE : CLEANUP_LEAKED;
    return true;
}
