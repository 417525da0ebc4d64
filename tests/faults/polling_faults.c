/* This part of the fault injector stands between the daemon and its mailboxes' memory. The real
 * kernel runs, and each side sees only a part of what the other wrote, as Vulkan allows. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/device/polling/launch.h"
#include "tests/faults/injector.h"

#define JOB_FAULTS (2 * LOST_RECEIPT - 1)
/* What is slow arrives after the host has looked for the result this often. */
#define SLOW_LOOKS 200
/* Among faults a workgroup has this short a life, so that most jobs come back before they are late.
 */
#define SHORT_LIFETIME 700

/* The fault that has struck a mailbox's job, and the bytes that it withholds. */
struct strike {
    const struct mailbox *mailbox;
    uint32_t fault, looks;
    size_t torn;
    alignas(VECTOR_BYTES) char posted[MAILBOX_OUTPUT];
    char old_result[MAX_RESULT_BYTES];
};

/* NOLINTBEGIN(bugprone-reserved-identifier): names of the linker's */
DECLARE(mailbox_post);
DECLARE(mailbox_collect);
DECLARE(mailbox_update_presence);
DECLARE(launch_start);
DECLARE(gpu_side_queue_submit);
DECLARE(gpu_side_queue_wait);

/* A new device may have new mailboxes, so there is space for those of a few. */
static struct strike *strike_of(const struct mailbox *mailbox) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct strike strikes[LAUNCH_WORKGROUPS];
    pthread_mutex_lock(&lock);
    struct strike *strike = strikes;
    while (strike->mailbox && strike->mailbox != mailbox) {
        if (++strike == strikes + LAUNCH_WORKGROUPS)
            abort();
    }
    strike->mailbox = mailbox;
    pthread_mutex_unlock(&lock);
    return strike;
}

static struct mailbox with_memory(const struct mailbox *mailbox, char *bytes, const char *outbox) {
    return (struct mailbox){.keys = mailbox->keys,
                            .bytes = bytes,
                            .address = mailbox->address,
                            .outbox = outbox,
                            .launch_number = mailbox->launch_number,
                            .sequence = mailbox->sequence,
                            .parcel = mailbox->parcel};
}

/* last_change() returns the offset of the last vector that differs, or `size` if none does. */
static size_t last_change(const char *old, const char *new, size_t size) {
    for (size_t end = size; end; end -= VECTOR_BYTES) {
        if (memcmp(old + end - VECTOR_BYTES, new + end - VECTOR_BYTES, VECTOR_BYTES) != 0)
            return end - VECTOR_BYTES;
    }
    return size;
}

static uint32_t next_fault(void) {
    static atomic_uint jobs;
    uint32_t faults = polling_faults()->faults & JOB_FAULTS, job = jobs++;
    if (!faults || job % 2)
        return 0;
    for (uint32_t skipped = job / 2 % __builtin_popcount(faults); skipped; skipped--)
        faults &= faults - 1;
    polling_faults()->injected++;
    return faults & -faults;
}

void __wrap_mailbox_post(const struct mailbox *mailbox) {
    struct strike *strike = strike_of(mailbox);
    strike->fault = next_fault();
    strike->looks = 0;
    polling_faults()->injected += (polling_faults()->faults & SILENT) != 0;
    memcpy(strike->old_result, mailbox->outbox + OUTBOX_RESULT, MAX_RESULT_BYTES);
    memcpy(strike->posted, mailbox->bytes, MAILBOX_OUTPUT);
    const struct mailbox shadow = with_memory(mailbox, strike->posted, mailbox->outbox);
    __real_mailbox_post(&shadow);

    char *job = mailbox->bytes + MAILBOX_JOB;
    const char *posted = strike->posted + MAILBOX_JOB;
    strike->torn = strike->fault & (TORN_JOB | SLOW_JOB) ? last_change(job, posted, MAX_JOB_BYTES)
                   : strike->fault == STALE_JOB          ? 0
                                                         : MAX_JOB_BYTES;
    memcpy(job, posted, strike->torn);
    atomic_thread_fence(memory_order_seq_cst);
    if (strike->fault != LOST_DOORBELL)
        memcpy(mailbox->bytes + MAILBOX_DOORBELL, strike->posted + MAILBOX_DOORBELL, VECTOR_BYTES);
}

bool __wrap_mailbox_collect(const struct mailbox *mailbox) {
    struct strike *strike = strike_of(mailbox);
    if (strike->fault & (SLOW_JOB | SLOW_RESULT) && ++strike->looks == SLOW_LOOKS) {
        memcpy(mailbox->bytes + MAILBOX_JOB + strike->torn,
               strike->posted + MAILBOX_JOB + strike->torn, MAX_JOB_BYTES - strike->torn);
        strike->fault = 0;
    }
    if (strike->fault == LOST_RECEIPT || polling_faults()->faults & SILENT)
        return false;
    alignas(VECTOR_BYTES) char seen[OUTBOX_BYTES];
    char *result = seen + OUTBOX_RESULT;
    size_t size = mailbox->parcel.output_size / VECTOR_BYTES * VECTOR_BYTES;
    memcpy(seen, mailbox->outbox, OUTBOX_RESULT + roundup(mailbox->parcel.output_size, CACHE_LINE));
    size_t torn = last_change(strike->old_result, result, size);
    if (strike->fault & (TORN_RESULT | SLOW_RESULT) && torn < size)
        memcpy(result + torn, strike->old_result + torn, VECTOR_BYTES);
    const struct mailbox shadow = with_memory(mailbox, NULL, seen);
    if (!__real_mailbox_collect(&shadow))
        return false;
    if (polling_faults()->faults & WRONG_RESULT && mailbox->parcel.output)
        mailbox->parcel.output[0] ^= 1;
    return true;
}

void __wrap_mailbox_update_presence(struct mailbox *mailbox) {
    if (!(polling_faults()->faults & SILENT))
        __real_mailbox_update_presence(mailbox);
}

bool __wrap_launch_start(struct launch *launch, struct demand *demand, const uint32_t *workgroups,
                         const struct launch_args *args, uint64_t now, struct error *error) {
    struct launch_args changed = *args;
    if (polling_faults()->faults & JOB_FAULTS)
        changed.lifetime = SHORT_LIFETIME;
    return __real_launch_start(launch, demand, workgroups, &changed, now, error);
}

bool __wrap_gpu_side_queue_submit(struct gpu_side_queue *queue,
                                  const struct gpu_side_dispatch *dispatches, uint32_t count,
                                  struct error *error) {
    uint32_t faults = polling_faults()->faults;
    polling_faults()->injected += (faults & (NEVER_STARTS | NEVER_ENDS)) != 0;
    return faults & NEVER_STARTS || __real_gpu_side_queue_submit(queue, dispatches, count, error);
}

bool __wrap_gpu_side_queue_wait(struct gpu_side_queue *queue, uint64_t timeout_ns, bool *ended,
                                struct error *error) {
    *ended = false;
    return polling_faults()->faults & (NEVER_STARTS | NEVER_ENDS | SILENT) ||
           __real_gpu_side_queue_wait(queue, timeout_ns, ended, error);
}
/* NOLINTEND(bugprone-reserved-identifier) */
