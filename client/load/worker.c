#include "client/load/worker.h"

#include <math.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/load/process.h"
#include "client/load/session.h"
#include "client/load/timing.h"
#include "proto/containers.h"

/* A sleep ends this long before an arrival, which is about how late a wake-up can be, and the
 * client spins for the rest. */
#define WAKE_EARLY (60 * NS_PER_US)
/* vkm_wait() counts in milliseconds. When the next arrival is nearer than one, the client spins for
 * a job of up to this age. For an older one it sleeps, each time for a small part of that age. */
#define SPIN_AGE (200 * NS_PER_US)
#define SLEEPS_PER_AGE 32
/* With nothing in flight, a client sleeps for at most this long between heartbeats. */
#define LONGEST_SLEEP (50 * NS_PER_MS)
/* A client that is behind at the end may catch up for this long. What is left counts as unsent. */
#define GRACE (100 * NS_PER_MS)
/* Unsent jobs can be billions, so their latencies are recorded in this many groups. */
#define UNSENT_GROUPS UINT64_C(4096)

/* On a GPU, the daemon specialises a kernel that has run this often. */
#define RUNS_TO_RECUR 2

static bool drain(struct session *session) {
    while (session->in_flight > 0) {
        if (!session_collect(session, -1))
            return false;
    }
    return true;
}

static bool prime_size(struct session *session, uint64_t size) {
    const struct mix *mix = &session->config->mix;
    struct counters *counters = session->counters;
    for (size_t i = 0; i < RUNS_TO_RECUR * mix->op_count; i++) {
        struct job_spec spec = workload_make(session->workload, mix->ops[i / RUNS_TO_RECUR], size);
        if (!session_submit(session, spec, now_ns()) || !drain(session) ||
            !session_check_fully(session))
            return false;
        /* A job that the daemon refuses when it is alone is not worth timing. */
        if (counters->errors > 0) {
            counters->fatal = counters->first_fault;
            return false;
        }
    }
    return true;
}

/* Kernels are chosen by a size's three leading bits, and by whether it is odd. */
static bool prime_range(struct session *session, struct size_range range) {
    for (uint64_t power = 1; power <= range.high; power *= 2) {
        const uint64_t sizes[] = {power - 1,     power,         power + 1,
                                  power * 5 / 4, power * 6 / 4, power * 7 / 4};
        for (size_t i = 0; i < COUNT(sizes); i++) {
            if (sizes[i] > range.low && sizes[i] < range.high && !prime_size(session, sizes[i]))
                return false;
        }
    }
    return prime_size(session, range.low) &&
           (range.high == range.low || prime_size(session, range.high));
}

/* Runs each operation at each size, and at every class of size within a range, and checks each
 * result in full. The daemon then has the pipelines that the mix needs. */
static bool loop_prime(struct session *session) {
    const struct mix *mix = &session->config->mix;
    for (size_t i = 0; i < mix->size_count; i++) {
        if (!prime_range(session, mix->sizes[i]))
            return false;
    }
    return true;
}

/* A closed loop keeps every slot busy until `end`. It sends at least one job. */
static bool loop_closed(struct session *session, int64_t end) {
    int64_t now = now_ns();
    do {
        if (!session_submit(session, workload_draw(session->workload), now) ||
            (session->in_flight == session->config->depth && !session_collect(session, -1)))
            return false;
        now = now_ns();
    } while (now < end);
    return drain(session);
}

/* A schedule of Poisson arrivals. It draws them one at a time, so a backlog takes no memory. */
struct schedule {
    int64_t start, end;
    double mean_gap, elapsed; /* in nanoseconds, with their fractions */
    int64_t due;              /* when the next job is due, or `end` if there is none */
};

static void advance(struct schedule *schedule, struct random *random) {
    double uniform = (double)((random_bits(random) >> 11) + 1) * 0x1p-53;
    schedule->elapsed -= log(uniform) * schedule->mean_gap;
    schedule->due = schedule->start +
                    (int64_t)fmin(schedule->elapsed, (double)(schedule->end - schedule->start));
}

/* Waits a little, but not past `until` or past the end of the oldest job. */
static bool wait_briefly(struct session *session, int64_t now, int64_t until, bool short_of_cores) {
    int64_t spare = until - WAKE_EARLY - now, pause = MIN(spare, LONGEST_SLEEP);
    if (session->in_flight == 0) {
        count_one(&session->counters->heartbeats);
    } else if (spare >= NS_PER_MS) {
        return session_collect(session, (int)(pause / NS_PER_MS));
    } else {
        int64_t age = now - session->slots[session->oldest].since;
        pause = age < SPIN_AGE ? 0 : MIN(spare, age / SLEEPS_PER_AGE);
    }
    if (pause > 0)
        sleep_until(now + pause);
    else if (short_of_cores)
        sched_yield();
    return true;
}

/* Counts the jobs that fell due and were never sent. Each is recorded as having waited until now,
 * which is less than its latency would have been. */
static void count_unsent(struct counters *counters, const struct schedule *schedule) {
    double span = (double)(schedule->end - schedule->due);
    uint64_t unsent = 1 + (uint64_t)(span / schedule->mean_gap);
    uint64_t groups = MIN(unsent, UNSENT_GROUPS);
    int64_t longest = now_ns() - schedule->due;
    for (uint64_t i = 0; i < groups; i++) {
        histogram_add(&counters->latencies, longest - (int64_t)(span * (double)i / (double)groups),
                      unsent / groups + (i < unsent % groups));
    }
    counters->unsent = unsent;
}

/* An open loop sends the client's share of the rate, at random times from `start` to `end`. */
static bool loop_open(struct session *session, int64_t start, int64_t end) {
    const struct config *config = session->config;
    /* A spinning client must not keep the daemon, or nng's threads, from a core. */
    const bool short_of_cores =
        config->transport == TRANSPORT_NNG || config->clients + 2 > usable_cores();
    prctl(PR_SET_TIMERSLACK, 1UL);
    struct schedule schedule = {start, end,
                                .mean_gap = (double)NS_PER_SECOND * config->clients / config->rate};
    advance(&schedule, &session->workload->random);

    for (int64_t now; schedule.due < end && (now = now_ns()) < end + GRACE;) {
        unsigned in_flight = session->in_flight;
        if (in_flight > 0 && !session_collect(session, in_flight == config->depth ? -1 : 0))
            return false;
        /* Answers come first: the time that one lies unseen would count against the daemon. */
        if (session->in_flight < in_flight)
            continue;
        if (schedule.due <= now) {
            if (!session_submit(session, workload_draw(session->workload), schedule.due))
                return false;
            advance(&schedule, &session->workload->random);
        } else if (!wait_briefly(session, now, schedule.due, short_of_cores)) {
            return false;
        }
    }
    if (!drain(session))
        return false;
    if (schedule.due < end)
        count_unsent(session->counters, &schedule);
    return true;
}

/* ---- Clients and neighbours ---- */

/* One victim in four dies while it connects and makes its arrays, and the others at work. */
#define EARLY_DEATHS 4
#define LONGEST_EARLY_LIFE (3 * NS_PER_MS)
#define LONGEST_WORKING_LIFE (40 * NS_PER_MS)

static void reach_stage(struct counters *counters, enum stage stage) {
    counters->stage = stage;
    process_notify();
}

static void begin_stage(struct counters *counters, enum stage stage) {
    counters->jobs = counters->bytes = counters->unsent = 0;
    memset(&counters->latencies, 0, sizeof counters->latencies);
    reach_stage(counters, stage);
    TEMP_FAILURE_RETRY(sem_wait(&counters->go));
    sleep_until(counters->start);
}

/* Connects and runs the job, or in the first stage has the daemon build the mix's pipelines. */
static bool run_alone(const struct config *config, struct workload *workload, struct job_spec spec,
                      struct counters *counters) {
    struct session session;
    bool done = session_open(&session, config, workload, counters);
    if (counters->stage == STAGE_PREPARING)
        done = done && loop_prime(&session);
    else
        done = done && session_submit(&session, spec, session.connect_time) && drain(&session);
    session_close(&session);
    return done;
}

/* Runs one job in a new process, which updates the counters while this one waits. */
static bool connect_once(const struct config *config, struct workload *workload,
                         struct counters *counters) {
    struct job_spec spec = workload_draw(workload);
    /* A child's draws end with it, so without this all children would check the same spots. */
    random_bits(&workload->random);
    pid_t pid = process_fork(&counters->fatal);
    if (pid == 0)
        _exit(!run_alone(config, workload, spec, counters));
    int status;
    return pid > 0 && waitpid(pid, &status, 0) == pid &&
           process_succeeded(status, &counters->fatal, &counters->fatal);
}

static bool keep_connecting(const struct config *config, struct workload *workload,
                            struct counters *counters) {
    bool ok = connect_once(config, workload, counters);
    for (enum stage stage = STAGE_WARMING; ok && stage < STAGE_DONE; stage++) {
        begin_stage(counters, stage);
        do {
            ok = connect_once(config, workload, counters);
        } while (ok && now_ns() < counters->end);
    }
    return ok;
}

static bool keep_sending(const struct config *config, struct workload *workload,
                         struct counters *counters) {
    struct session session;
    bool ok = session_open(&session, config, workload, counters) && loop_prime(&session);
    for (enum stage stage = STAGE_WARMING; ok && stage < STAGE_DONE; stage++) {
        begin_stage(counters, stage);
        ok = config->rate > 0 ? loop_open(&session, counters->start, counters->end)
                              : loop_closed(&session, counters->end);
    }
    /* Reading outputs back and leaving would disturb the clients that are still being timed. */
    if (ok) {
        reach_stage(counters, STAGE_DONE);
        TEMP_FAILURE_RETRY(sem_wait(&counters->go));
        ok = session_check_fully(&session);
    }
    session_close(&session);
    return ok;
}

bool worker_client(const struct config *config, uint64_t stream, struct counters *counters) {
    struct workload workload;
    bool done = workload_init(&workload, &config->mix, config->seed, stream, &counters->fatal) &&
                (config->scenario == SCENARIO_CONNECT ? keep_connecting(config, &workload, counters)
                                                      : keep_sending(config, &workload, counters));
    workload_free(&workload);
    return done;
}

static bool schedule_death(struct workload *workload, int64_t longest_life, struct error *error) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    int64_t life = (int64_t)random_between(&workload->random, 1, (uint64_t)longest_life);
    const struct itimerspec when = {.it_value = timespec_of(life)};
    timer_t timer;
    return (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 &&
            timer_settime(timer, 0, &when, NULL) == 0) ||
           FAIL(error, VKM_FAILED, "cannot set a timer: %m");
}

bool worker_neighbour(const struct config *config, uint64_t stream, struct counters *counters) {
    const struct config own = config_for_neighbour(config);
    const bool victim = config->scenario == SCENARIO_KILL;
    struct workload workload;
    struct session session = {0};
    bool ok = workload_init(&workload, &own.mix, own.seed, stream, &counters->fatal);
    if (ok && victim && one_in(&workload.random, EARLY_DEATHS))
        ok = schedule_death(&workload, LONGEST_EARLY_LIFE, &counters->fatal);
    ok = ok && session_open(&session, &own, &workload, counters);
    if (ok && victim)
        ok = schedule_death(&workload, LONGEST_WORKING_LIFE, &counters->fatal);
    /* The noisy neighbour has its pipelines, and is under way, before the clients warm up. */
    for (int i = 0; ok && !victim && i < RUNS_TO_RECUR; i++)
        ok = loop_closed(&session, 0);
    if (ok) {
        reach_stage(counters, STAGE_DONE);
        loop_closed(&session, NEVER);
    }
    session_close(&session);
    workload_free(&workload);
    return false;
}
