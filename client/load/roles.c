#include "roles.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "job.h"
#include "loops.h"
#include "process.h"
#include "timing.h"

/* One victim in four dies about when it connects and makes its arrays, and the others at work. */
#define EARLY_DEATHS 4
#define LONGEST_EARLY_LIFE (3 * MILLISECOND)
#define LONGEST_WORKING_LIFE (40 * MILLISECOND)

static void reach_stage(struct tally *tally, enum stage stage) {
    tally->stage = stage;
    process_notify();
}

static void begin_stage(struct tally *tally, enum stage stage) {
    tally->jobs = tally->bytes = tally->unsent = 0;
    memset(&tally->latencies, 0, sizeof tally->latencies);
    reach_stage(tally, stage);
    while (sem_wait(&tally->go) != 0) {
    }
    sleep_until(tally->start);
}

static bool first_job(const struct plan *plan, struct workload *workload, struct work work,
                      struct tally *tally) {
    struct session session;
    bool done = session_open(&session, plan, workload, tally) &&
                job_submit(&session, work, session.connect_time) &&
                (session.in_flight == 0 || job_collect(&session, -1));
    session_close(&session);
    return done;
}

static bool prime_alone(const struct plan *plan, struct workload *workload, struct tally *tally) {
    struct session session;
    bool done = session_open(&session, plan, workload, tally) && loop_prime(&session);
    session_close(&session);
    return done;
}

/* Runs one job in a new process, which keeps the tally while this one waits. */
static bool connect_once(const struct plan *plan, struct workload *workload, struct tally *tally) {
    struct work work = workload_draw(workload);
    /* A child's draws end with it, so each would otherwise check the same spots. */
    random_bits(&workload->random);
    pid_t pid = process_fork(&tally->fatal);
    if (pid == 0) {
        _exit(!(tally->stage == STAGE_PREPARING ? prime_alone(plan, workload, tally)
                                                : first_job(plan, workload, work, tally)));
    }
    int status;
    return pid > 0 && waitpid(pid, &status, 0) == pid &&
           process_succeeded(status, &tally->fatal, &tally->fatal);
}

static bool keep_connecting(const struct plan *plan, struct workload *workload,
                            struct tally *tally) {
    bool going = connect_once(plan, workload, tally);
    for (enum stage stage = STAGE_WARMING; going && stage < STAGE_DONE; stage++) {
        begin_stage(tally, stage);
        do {
            going = connect_once(plan, workload, tally);
        } while (going && time_now() < tally->end);
    }
    return going;
}

static bool keep_sending(const struct plan *plan, struct workload *workload, struct tally *tally) {
    struct session session;
    bool going = session_open(&session, plan, workload, tally) && loop_prime(&session);
    for (enum stage stage = STAGE_WARMING; going && stage < STAGE_DONE; stage++) {
        begin_stage(tally, stage);
        going = plan->rate > 0 ? loop_open(&session, tally->start, tally->end)
                               : loop_closed(&session, tally->end);
    }
    /* Reading outputs back and leaving would disturb the clients that are still being timed. */
    if (going) {
        reach_stage(tally, STAGE_DONE);
        while (sem_wait(&tally->go) != 0) {
        }
        going = check_remainders(&session);
    }
    session_close(&session);
    return going;
}

bool role_client(const struct plan *plan, uint64_t stream, struct tally *tally) {
    struct workload workload;
    bool done = workload_init(&workload, &plan->mix, plan->seed, stream, &tally->fatal) &&
                (plan->scenario == SCENARIO_CONNECT ? keep_connecting(plan, &workload, tally)
                                                    : keep_sending(plan, &workload, tally));
    workload_free(&workload);
    return done;
}

static bool schedule_death(struct workload *workload, int64_t longest_life, struct error *error) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    int64_t life = (int64_t)random_between(&workload->random, 1, (uint64_t)longest_life);
    const struct itimerspec when = {.it_value = time_spec(life)};
    timer_t timer;
    return (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 &&
            timer_settime(timer, 0, &when, NULL) == 0) ||
           FAIL(error, VKM_FAILED, "cannot set a timer: %s", strerror(errno));
}

bool role_neighbour(const struct plan *plan, uint64_t stream, struct tally *tally) {
    const struct plan own = plan_for_neighbour(plan);
    const bool victim = plan->scenario == SCENARIO_KILL;
    struct workload workload;
    struct session session = {0};
    bool going = workload_init(&workload, &own.mix, own.seed, stream, &tally->fatal);
    if (going && victim && one_in(&workload.random, EARLY_DEATHS))
        going = schedule_death(&workload, LONGEST_EARLY_LIFE, &tally->fatal);
    going = going && session_open(&session, &own, &workload, tally);
    if (going && victim)
        going = schedule_death(&workload, LONGEST_WORKING_LIFE, &tally->fatal);
    /* The noise has its pipelines, and is under way, before the clients warm up. */
    if (going && !victim)
        going = loop_closed(&session, 0);
    if (going) {
        reach_stage(tally, STAGE_DONE);
        loop_closed(&session, NEVER);
    }
    session_close(&session);
    workload_free(&workload);
    return false;
}
