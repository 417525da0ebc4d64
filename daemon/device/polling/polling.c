#include "daemon/device/polling/polling.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/base/log.h"
#include "daemon/device/polling/couriers.h"
#include "daemon/device/polling/launch.h"
#include "daemon/device/polling/probe.h"
#include "proto/clock.h"
#include "proto/lane.h"

/* Small jobs come often once this many have each come within the lingering time of the last. */
#define OFTEN 8
/* These are multiples of the lingering time. Lateness allows for a few other programs' turns on the
 * device. A launch is replaced at the age of TERM, so that none runs for long. */
#define LATE 10
#define PAUSE 100
#define TERM 100
/* Launches are looked after this many times within the lingering time. */
#define TICKS 16
#define PROBE_ATTEMPTS 4
/* Some kernels need a whole multiprocessor, so two launches together leave half of them free. */
#define MULTIPROCESSORS_PER_WORKGROUP 4
#define LEAST_WORKGROUPS 2
/* A launch has stalled if it has not ended this long after it was dismissed. */
#define STALL_NS NS_PER_SECOND
/* There is a courier for each this many cores, but for the loop's own. */
#define CORES_PER_THREAD 4
/* A job counts for about as many turns as it takes. On lavapipe, those are its loops' iterations.
 */
#define JOB_TURNS 8
#define CPU_JOB_TURNS 256

#define MOST_JOBS (GPU_SIDE_QUEUES * LAUNCH_WORKGROUPS)
_Static_assert(MOST_JOBS <= COURIER_JOBS, "one courier can have every job");

enum state { PROBING, SERVING, FAILED };

struct polling {
    struct launch launches[GPU_SIDE_QUEUES];
    struct checksum_keys keys;
    const struct tuning *tuning;
    struct polling_listener listener;
    struct polling_counts *counts;
    uint64_t linger_ns;
    bool shares_queue; /* A submitted job would wait for the launches too. */
    bool must_yield;   /* A submitted job is waiting for them. */
    bool is_running;   /* At the last tick, a launch took jobs or a job was out. */

    uint32_t streak;     /* how many small jobs have come in quick succession */
    uint64_t asked_at;   /* when the last of those came */
    uint64_t crowded_at; /* when a job was last sent while another was out */
    uint64_t next_tick, next_share, paused_until;
    uint32_t busy_count;
    struct mailbox *busy[MOST_JOBS];
    struct launch *newest;
    struct couriers *couriers;

    struct demand demand;
    struct probe probe;
    struct kernel_entry *probe_entry;
    uint32_t probe_attempts;
    enum state state;
};

#define EACH_LAUNCH(launch, polling)                                                               \
    for (__typeof__ (&(polling)->launches[0])(launch) = (polling)->launches;                       \
         (launch) < (polling)->launches + GPU_SIDE_QUEUES; (launch)++)

/* ---- Giving up ---- */

static void dismiss_all(struct polling *polling) {
    EACH_LAUNCH(launch, polling)
        launch_dismiss(launch);
}

static void fail(struct polling *polling, const char *cause) {
    log_warning("small jobs will be submitted, since the polling kernel %s", cause);
    polling->state = FAILED;
    dismiss_all(polling);
}

/* pause_polling() sends all jobs the ordinary way for a while, after something was late. */
static void pause_polling(struct polling *polling, uint64_t now) {
    dismiss_all(polling);
    if (now < polling->paused_until)
        return;
    polling->paused_until = now + PAUSE * polling->linger_ns;
    if (polling->state == PROBING && ++polling->probe_attempts == PROBE_ATTEMPTS)
        fail(polling, "did not answer its probe");
}

/* ---- Sending jobs ---- */

static struct mailbox *free_mailbox(const struct polling *polling, struct launch *launch,
                                    const struct polled_kernel *kernel) {
    if (launch->state != LAUNCH_OPEN)
        return NULL;
    const uint8_t *first = &launch->first[kernel - polling->demand.kernels];
    for (uint32_t i = first[0]; i < first[1]; i++) {
        struct mailbox *mailbox = &launch->mailboxes[i];
        if (!mailbox->owner && (mailbox->presence == WORKGROUP_ARRIVED ||
                                (mailbox->presence == WORKGROUP_AWAITED && polling->shares_queue)))
            return mailbox;
    }
    return NULL;
}

static struct mailbox *mailbox_for(struct polling *polling, const struct polled_kernel *kernel) {
    struct mailbox *mailbox = NULL;
    EACH_LAUNCH(launch, polling)
        mailbox = mailbox ? mailbox : free_mailbox(polling, launch, kernel);
    return mailbox;
}

struct mailbox *polling_find_mailbox(struct polling *polling, const struct kernel *kernel,
                                     const struct kernel_entry *entry, uint64_t now) {
    if (polling->state != SERVING)
        return NULL;
    bool follows = now - polling->asked_at < polling->linger_ns;
    polling->streak = follows ? MIN(polling->streak + 1, OFTEN) : 1;
    polling->asked_at = now;
    const struct polled_kernel *asked = demand_ask(&polling->demand, kernel, entry, now);
    return asked ? mailbox_for(polling, asked) : NULL;
}

/* A lone job is quickest if the loop copies it itself. */
void polling_send(struct polling *polling, struct mailbox *mailbox, void *owner, uint64_t now) {
    mailbox->sequence++;
    if (polling->busy_count)
        polling->crowded_at = now;
    if (now - polling->crowded_at >= polling->linger_ns / TICKS ||
        !couriers_take(polling->couriers, mailbox, now))
        mailbox_post(mailbox);
    mailbox->owner = owner;
    mailbox->sent_at = now;
    mailbox->is_doubtful = false;
    mailbox->kernel->busy++;
    mailbox->launch->busy++;
    polling->busy[polling->busy_count++] = mailbox;
}

/* ---- The probe ---- */

static void send_probe(struct polling *polling, uint64_t now) {
    const struct kernel *kernel = &polling->probe.dispatch.kernel;
    if (!polling->probe_entry &&
        !(polling->probe_entry = pipelines_acquire(polling->demand.pipelines, kernel)))
        return;
    struct polled_kernel *asked = demand_ask(&polling->demand, kernel, polling->probe_entry, now);
    if (!asked || !demand_insist(asked))
        return;
    polling->streak = OFTEN;
    polling->asked_at = now;
    if (!polling->is_running) /* The loop might sleep before the next tick. */
        polling->next_tick = now;
    struct mailbox *mailbox = mailbox_for(polling, asked);
    if (mailbox) {
        probe_pack(&polling->probe, mailbox);
        polling_send(polling, mailbox, &polling->probe, now);
    }
}

static void end_probe(struct polling *polling, bool is_served, uint64_t now) {
    if (polling->state != PROBING)
        return;
    if (!is_served)
        pause_polling(polling, now);
    else if (!probe_check(&polling->probe))
        fail(polling, "gave its probe a wrong answer");
    else if (++polling->probe.passed == PROBE_JOBS)
        polling->state = SERVING;
}

/* ---- Taking jobs back ---- */

enum outcome { OUT, SERVED, UNSERVED, UNKNOWN };

/* A job with no resident operand touches only its mailbox, and so can go the ordinary way at once.
 * Any other must wait until its workgroup has left, and has said whether it ran the job. */
static enum outcome outcome_of_doubtful(const struct mailbox *mailbox) {
    if (!mailbox->parcel.is_resident)
        return UNSERVED;
    if (mailbox->presence != WORKGROUP_LEFT)
        return mailbox->launch->state == LAUNCH_ENDED ? UNKNOWN : OUT;
    return !mailbox->parcel.output && mailbox->served == mailbox->sequence ? SERVED : UNSERVED;
}

static enum outcome outcome_of(struct polling *polling, struct mailbox *mailbox, uint64_t now) {
    if (mailbox->courier)
        return courier_report(mailbox) == DELIVERY_DONE ? SERVED : OUT;
    if (mailbox_collect(mailbox))
        return SERVED;
    if (!mailbox->is_doubtful)
        return OUT;
    if (now - mailbox->sent_at > LATE * polling->linger_ns)
        pause_polling(polling, now);
    /* No later job may use the mailbox, whose workgroup may still be at this one. */
    launch_dismiss(mailbox->launch);
    return outcome_of_doubtful(mailbox);
}

static void hand_back(struct polling *polling, uint32_t index, bool is_served, uint64_t now) {
    struct mailbox *mailbox = polling->busy[index];
    void *owner = mailbox->owner;
    polling->busy[index] = polling->busy[--polling->busy_count];
    /* A courier may have read the parcel, and the next job will soon write it. */
    lines_claim((const char *)&mailbox->sequence, sizeof mailbox->parcel);
    mailbox->owner = NULL;
    mailbox->kernel->busy--;
    mailbox->launch->busy--;
    if (owner == &polling->probe) {
        end_probe(polling, is_served, now);
        return;
    }
    *(is_served ? &polling->counts->jobs : &polling->counts->fallbacks) += 1;
    polling->listener.on_return(polling->listener.context, owner, is_served, now);
}

static void doubt_overdue_jobs(struct polling *polling, uint64_t now) {
    for (uint32_t i = 0; i < polling->busy_count; i++) {
        struct mailbox *mailbox = polling->busy[i];
        mailbox->is_doubtful = mailbox->presence == WORKGROUP_LEFT ||
                               mailbox->launch->state == LAUNCH_ENDED ||
                               now - mailbox->sent_at > LATE * polling->linger_ns;
        if (mailbox->is_doubtful && mailbox->courier)
            courier_recall(mailbox);
    }
}

/* ---- Starting and ending launches ---- */

static bool is_wanted(const struct polling *polling, uint64_t now) {
    return polling->state != FAILED && polling->streak == OFTEN && !polling->must_yield &&
           now - polling->asked_at < polling->linger_ns && now >= polling->paused_until;
}

/* A launch takes jobs until the next one can, so that a change of launches delays no job. */
static bool is_replaced(const struct polling *polling, const struct launch *launch) {
    const struct launch *newest = polling->newest;
    return launch != newest && newest->state == LAUNCH_OPEN &&
           (!newest->awaited || polling->shares_queue);
}

static void close_if_done(struct polling *polling, struct launch *launch, uint64_t now) {
    uint64_t age = now - launch->started_at;
    if (launch->state == LAUNCH_OPEN && launch->awaited && !polling->shares_queue &&
        age > LATE * polling->linger_ns)
        pause_polling(polling, now);
    if (launch->state == LAUNCH_OPEN &&
        (launch->left || !is_wanted(polling, now) || is_replaced(polling, launch) ||
         age > (TERM + LATE) * polling->linger_ns))
        launch->state = LAUNCH_CLOSING;
    if (launch->state == LAUNCH_CLOSING && !launch->busy)
        launch_dismiss(launch);
}

static void watch_for_stall(struct launch *launch, uint64_t now) {
    bool is_stalled = launch->state == LAUNCH_LEAVING && now > launch->dismissed_at + STALL_NS;
    if (is_stalled && !launch->is_stalled)
        log_warning("a polling kernel has not ended; its queue is out of use until it does");
    launch->is_stalled = is_stalled;
}

static struct launch *spare_launch(struct polling *polling) {
    EACH_LAUNCH(launch, polling) {
        if (launch->state == LAUNCH_ENDED && !launch->busy)
            return launch;
    }
    return NULL;
}

static bool launch_if_needed(struct polling *polling, uint64_t now, struct error *error) {
    struct launch *launch = spare_launch(polling);
    bool is_current = polling->newest->state == LAUNCH_OPEN &&
                      now - polling->newest->started_at < TERM * polling->linger_ns;
    if (!launch || !is_wanted(polling, now) || (is_current && now < polling->next_share))
        return true;
    polling->next_share = now + polling->linger_ns;
    uint32_t workgroups[DEMAND_KERNELS], total = 0;
    bool grows = demand_share(&polling->demand, now, workgroups);
    for (uint32_t i = 0; i < DEMAND_KERNELS; i++)
        total += workgroups[i];
    if (!total || (is_current && !grows))
        return true;
    const struct launch_args args = {.heartbeat = 1,
                                     .patience = polling->tuning->patience,
                                     .lifetime = polling->tuning->lifetime,
                                     .job_turns =
                                         polling->tuning->lockstep ? CPU_JOB_TURNS : JOB_TURNS,
                                     .number = (uint32_t)++polling->counts->launches};
    polling->newest = launch;
    demand_grant(&polling->demand, workgroups);
    if (launch_start(launch, &polling->demand, workgroups, &args, now, error))
        return true;
    pause_polling(polling, now);
    return error->status != VKM_DEVICE_LOST;
}

static bool tick(struct polling *polling, uint64_t now, struct error *error) {
    polling->next_tick = now + polling->linger_ns / TICKS;
    EACH_LAUNCH(launch, polling) {
        if (launch->state != LAUNCH_ENDED && !launch_update(launch, error))
            return false;
        close_if_done(polling, launch, now);
        watch_for_stall(launch, now);
    }
    doubt_overdue_jobs(polling, now);
    bool goes_on = launch_if_needed(polling, now, error);
    polling->is_running = polling->busy_count != 0;
    EACH_LAUNCH(launch, polling)
        polling->is_running |= launch->state == LAUNCH_OPEN || launch->state == LAUNCH_CLOSING;
    couriers_rest(polling->couriers, polling->is_running ? now - polling->linger_ns : UINT64_MAX);
    return goes_on;
}

bool polling_advance(struct polling *polling, bool has_submissions, uint64_t now, bool *moved,
                     struct error *error) {
    if (polling->shares_queue && polling->must_yield != has_submissions) {
        polling->must_yield = has_submissions;
        polling->next_tick = 0;
    }
    for (uint32_t i = 0; i < polling->busy_count; i++)
        __builtin_prefetch(&polling->busy[i]->delivery);
    for (uint32_t i = polling->busy_count; i-- > 0;) {
        enum outcome outcome = outcome_of(polling, polling->busy[i], now);
        if (outcome == UNKNOWN)
            return FAIL(error, VKM_DEVICE_LOST, "a polling kernel ended without a report");
        if (outcome != OUT) {
            hand_back(polling, i, outcome == SERVED, now);
            *moved = true;
        }
    }
    if (polling->state == PROBING && !polling->busy_count && now >= polling->paused_until)
        send_probe(polling, now);
    /* A reply that is about to go comes before the tick, unless there always is one. */
    return now < polling->next_tick + (*moved ? polling->linger_ns / TICKS : 0) ||
           tick(polling, now, error);
}

bool polling_is_running(const struct polling *polling) {
    return polling->is_running;
}

bool polling_is_stuck(const struct polling *polling) {
    bool is_stuck = false;
    for (uint32_t i = 0; i < polling->busy_count; i++)
        is_stuck |= polling->busy[i]->is_doubtful;
    return is_stuck;
}

const char *polling_state(const struct polling *polling) {
    bool is_stalled = true;
    EACH_LAUNCH(launch, polling)
        is_stalled &= launch->is_stalled;
    if (is_stalled)
        return "stalled";
    if (polling->state == SERVING)
        return polling_is_running(polling) ? "running" : "idle";
    return polling->state == FAILED ? "failed" : "probing";
}

/* ---- Creating and destroying ---- */

struct polling *polling_create(struct gpu *gpu, struct pipelines *pipelines,
                               const struct tuning *tuning, struct polling_listener listener,
                               struct polling_counts *counts, struct error *error) {
    struct polling *polling = aligned_alloc(alignof(struct polling), sizeof *polling);
    if (!polling)
        return FAIL_NULL(error, VKM_NO_MEMORY, "no host memory");
    memset(polling, 0, sizeof *polling);
    polling->tuning = tuning;
    polling->listener = listener;
    polling->counts = counts;
    polling->linger_ns = (uint64_t)tuning->linger_us * NS_PER_US;
    polling->shares_queue = !gpu_info(gpu)->has_side_queues;
    polling->newest = polling->launches;
    polling->demand.pipelines = pipelines;
    polling->demand.memory_ns = TERM * polling->linger_ns;
    polling->demand.capacity =
        MIN(MAX(gpu_info(gpu)->multiprocessors / MULTIPROCESSORS_PER_WORKGROUP, LEAST_WORKGROUPS),
            LAUNCH_WORKGROUPS);
    polling->demand.is_serial = tuning->lockstep;
    uint32_t threads = MAX(uv_available_parallelism() / CORES_PER_THREAD, 1 + tuning->lockstep);
    bool is_ready =
        checksum_draw_keys(&polling->keys, error) && probe_plan(&polling->probe, tuning, error) &&
        (polling->couriers = couriers_create(MIN(threads - 1, tuning->couriers), error));
    for (uint32_t i = 0; is_ready && i < GPU_SIDE_QUEUES; i++)
        is_ready = launch_init(&polling->launches[i], gpu, i, &polling->keys, error);
    if (is_ready)
        return polling;
    polling_destroy(polling);
    return NULL;
}

void polling_stop(struct polling *polling) {
    polling->state = FAILED;
    dismiss_all(polling);
    while (polling->busy_count) {
        struct mailbox *mailbox = polling->busy[0];
        if (mailbox->courier)
            courier_recall(mailbox);
        while (mailbox->courier && courier_report(mailbox) < DELIVERY_RETURNED)
            lane_relax();
        hand_back(polling, 0, false, uv_hrtime());
    }
    couriers_rest(polling->couriers, UINT64_MAX);
    EACH_LAUNCH(launch, polling)
        launch_release(launch);
    demand_clear(&polling->demand);
    if (polling->probe_entry)
        kernel_entry_release(polling->probe_entry);
    polling->probe_entry = NULL;
}

bool polling_settle(struct polling *polling, uint64_t timeout_ns) {
    bool ended = true;
    for (uint32_t i = 0; ended && i < GPU_SIDE_QUEUES; i++)
        gpu_side_queue_wait(polling->launches[i].queue, timeout_ns, &ended, UNREAD_ERROR);
    return ended;
}

void polling_destroy(struct polling *polling) {
    if (!polling)
        return;
    couriers_destroy(polling->couriers);
    EACH_LAUNCH(launch, polling)
        launch_finish(launch);
    free(polling);
}
