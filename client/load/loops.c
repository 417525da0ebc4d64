#include "loops.h"

#include <math.h>
#include <sched.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "check.h"
#include "job.h"
#include "timing.h"

/* A sleep ends this long before an arrival, which is about how late a wake-up can be, and the
 * client spins for the rest. */
#define WAKE_EARLY (60 * MICROSECOND)
/* vkm_wait() counts in milliseconds. When the next arrival is nearer than one, the client spins for
 * a job of up to this age. For an older one it naps, each time for a small part of that age. */
#define SPIN_AGE (200 * MICROSECOND)
#define NAPS_PER_AGE 32
/* The longest sleep with nothing in flight, after which the client shows that it lives. */
#define LONGEST_SLEEP (50 * MILLISECOND)
/* A client that is behind at the end may catch up for this long. What is left counts as unsent. */
#define GRACE (100 * MILLISECOND)
/* Unsent jobs can be billions, so their latencies are recorded in this many groups. */
#define UNSENT_GROUPS UINT64_C(4096)

/* On a GPU, the daemon specialises a kernel that has run this often. */
#define RUNS_TO_RECUR 2

static bool drain(struct session *session) {
    while (session->in_flight > 0) {
        if (!job_collect(session, -1))
            return false;
    }
    return true;
}

static bool prime_size(struct session *session, uint64_t size) {
    const struct mix *mix = &session->plan->mix;
    struct tally *tally = session->tally;
    for (size_t i = 0; i < RUNS_TO_RECUR * mix->op_count; i++) {
        struct work work = workload_make(session->workload, mix->ops[i / RUNS_TO_RECUR], size);
        if (!job_submit(session, work, time_now()) || !drain(session) || !check_remainders(session))
            return false;
        /* A job that the daemon refuses when it is alone is not worth timing. */
        if (tally->errors > 0) {
            tally->fatal = tally->first_fault;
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
        for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
            if (sizes[i] > range.low && sizes[i] < range.high && !prime_size(session, sizes[i]))
                return false;
        }
    }
    return prime_size(session, range.low) &&
           (range.high == range.low || prime_size(session, range.high));
}

bool loop_prime(struct session *session) {
    const struct mix *mix = &session->plan->mix;
    for (size_t i = 0; i < mix->size_count; i++) {
        if (!prime_range(session, mix->sizes[i]))
            return false;
    }
    return true;
}

bool loop_closed(struct session *session, int64_t end) {
    int64_t now = time_now();
    do {
        if (!job_submit(session, workload_draw(session->workload), now) ||
            (session->in_flight == session->plan->depth && !job_collect(session, -1)))
            return false;
        now = time_now();
    } while (now < end);
    return drain(session);
}

/* Poisson arrivals. They are made one at a time, so a backlog takes no memory. */
struct schedule {
    int64_t start, end;
    double mean_gap, elapsed; /* in nanoseconds, with their fractions */
    int64_t due;              /* of the next job; at most `end`, which means that there is none */
};

static void advance(struct schedule *schedule, struct random *random) {
    double uniform = (double)((random_bits(random) >> 11) + 1) * 0x1p-53;
    schedule->elapsed -= log(uniform) * schedule->mean_gap;
    schedule->due = schedule->start +
                    (int64_t)fmin(schedule->elapsed, (double)(schedule->end - schedule->start));
}

/* Lets some time pass, but none after `until` or after the oldest job's end. */
static bool pass_time(struct session *session, int64_t now, int64_t until, bool crowded) {
    int64_t spare = until - WAKE_EARLY - now, nap = MIN(spare, LONGEST_SLEEP);
    if (session->in_flight == 0) {
        count_one(&session->tally->beats);
    } else if (spare >= MILLISECOND) {
        return job_collect(session, (int)(nap / MILLISECOND));
    } else {
        int64_t age = now - session->slots[session->oldest].since;
        nap = age < SPIN_AGE ? 0 : MIN(spare, age / NAPS_PER_AGE);
    }
    if (nap > 0)
        sleep_until(now + nap);
    else if (crowded)
        sched_yield();
    return true;
}

/* Each has waited until now, which is less than its latency would have been. */
static void count_unsent(struct tally *tally, const struct schedule *schedule) {
    double span = (double)(schedule->end - schedule->due);
    uint64_t unsent = 1 + (uint64_t)(span / schedule->mean_gap);
    uint64_t groups = MIN(unsent, UNSENT_GROUPS);
    int64_t longest = time_now() - schedule->due;
    for (uint64_t i = 0; i < groups; i++) {
        histogram_add(&tally->latencies, longest - (int64_t)(span * (double)i / (double)groups),
                      unsent / groups + (i < unsent % groups));
    }
    tally->unsent = unsent;
}

bool loop_open(struct session *session, int64_t start, int64_t end) {
    const struct plan *plan = session->plan;
    /* A spinning client must not keep the daemon, or nng's threads, from a core. */
    const bool crowded = plan->door == DOOR_NNG || plan->clients + 2 > usable_cores();
    prctl(PR_SET_TIMERSLACK, 1UL);
    struct schedule schedule = {start, end,
                                .mean_gap = (double)SECOND * plan->clients / plan->rate};
    advance(&schedule, &session->workload->random);

    for (int64_t now; schedule.due < end && (now = time_now()) < end + GRACE;) {
        unsigned in_flight = session->in_flight;
        if (in_flight > 0 && !job_collect(session, in_flight == plan->depth ? -1 : 0))
            return false;
        /* Answers come first: the time that one lies unseen would count against the daemon. */
        if (session->in_flight < in_flight)
            continue;
        if (schedule.due <= now) {
            if (!job_submit(session, workload_draw(session->workload), schedule.due))
                return false;
            advance(&schedule, &session->workload->random);
        } else if (!pass_time(session, now, schedule.due, crowded)) {
            return false;
        }
    }
    if (!drain(session))
        return false;
    if (schedule.due < end)
        count_unsent(session->tally, &schedule);
    return true;
}
