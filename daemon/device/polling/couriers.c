#include "daemon/device/polling/couriers.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "proto/lane.h"

/* Another courier is woken when each has this many jobs. */
#define BUSY_JOBS 2

/* The loop makes every change but that from WAKING to AWAKE. */
enum state { ASLEEP, WAKING, AWAKE, QUITTING };

struct courier {
    /* The loop fills the slots in turn, and the thread takes them in turn. */
    alignas(MAILBOX_SPACING) _Atomic(struct mailbox *) slots[COURIER_JOBS];
    alignas(MAILBOX_SPACING) _Atomic enum state state;
    uv_sem_t wake;
    uv_thread_t thread;

    /* Only the loop uses the rest. */
    alignas(MAILBOX_SPACING) uint32_t given, jobs;
    uint64_t used_at;
};

struct couriers {
    uint32_t count;
    struct courier each[];
};

/* The loop may turn DELIVERY_UNDER_WAY into DELIVERY_RECALLED at any time, and then waits too. */
static bool end_delivery(struct mailbox *mailbox) {
    bool is_done = mailbox_collect(mailbox);
    if (!is_done &&
        atomic_load_explicit(&mailbox->delivery, memory_order_relaxed) != DELIVERY_RECALLED)
        return false;
    atomic_store_explicit(&mailbox->delivery, is_done ? DELIVERY_DONE : DELIVERY_RETURNED,
                          memory_order_release);
    return true;
}

static void deliver(struct courier *courier, uint32_t *taken) {
    struct mailbox *posted[COURIER_JOBS];
    uint32_t count = 0;
    while (atomic_load_explicit(&courier->state, memory_order_relaxed) == AWAKE) {
        _Atomic(struct mailbox *) *slot = &courier->slots[*taken % COURIER_JOBS];
        struct mailbox *mailbox = atomic_load_explicit(slot, memory_order_acquire);
        if (mailbox) {
            atomic_store_explicit(slot, NULL, memory_order_relaxed);
            ++*taken;
            mailbox_post(mailbox);
            posted[count++] = mailbox;
        } else {
            lane_relax();
        }
        for (uint32_t i = count; i-- > 0;) {
            if (end_delivery(posted[i]))
                posted[i] = posted[--count];
        }
    }
}

static void run_thread(void *context) {
    struct courier *courier = context;
    for (uint32_t taken = 0; courier->state != QUITTING;) {
        uv_sem_wait(&courier->wake);
        enum state waking = WAKING;
        if (atomic_compare_exchange_strong(&courier->state, &waking, AWAKE))
            deliver(courier, &taken);
    }
}

static void wake(struct courier *courier, enum state state) {
    courier->state = state;
    uv_sem_post(&courier->wake);
}

struct couriers *couriers_create(uint32_t count, struct error *error) {
    size_t size = sizeof(struct couriers) + count * sizeof(struct courier);
    struct couriers *couriers = aligned_alloc(alignof(struct couriers), size);
    if (!couriers)
        return FAIL_NULL(error, VKM_NO_MEMORY, "no host memory for threads");
    memset(couriers, 0, size);
    for (; couriers->count < count; couriers->count++) {
        struct courier *courier = &couriers->each[couriers->count];
        uv_sem_init(&courier->wake, 0);
        int result = uv_thread_create(&courier->thread, run_thread, courier);
        if (result != 0) {
            uv_sem_destroy(&courier->wake);
            couriers_destroy(couriers);
            return FAIL_NULL(error, VKM_FAILED, "cannot start a thread: %s", uv_strerror(result));
        }
    }
    return couriers;
}

void couriers_destroy(struct couriers *couriers) {
    for (uint32_t i = 0; couriers && i < couriers->count; i++) {
        wake(&couriers->each[i], QUITTING);
        uv_thread_join(&couriers->each[i].thread);
        uv_sem_destroy(&couriers->each[i].wake);
    }
    free(couriers);
}

bool couriers_take(struct couriers *couriers, struct mailbox *mailbox, uint64_t now) {
    struct courier *freest = NULL, *spare = NULL;
    for (struct courier *each = couriers->each; each < couriers->each + couriers->count; each++) {
        if (each->state != AWAKE)
            spare = spare ? spare : each;
        else if (!freest || each->jobs < freest->jobs)
            freest = each;
    }
    if (spare && spare->state == ASLEEP && (!freest || freest->jobs >= BUSY_JOBS)) {
        spare->used_at = now;
        wake(spare, WAKING);
    }
    if (!freest)
        return false;
    mailbox->courier = freest;
    freest->jobs++;
    freest->used_at = now;
    atomic_store_explicit(&mailbox->delivery, DELIVERY_UNDER_WAY, memory_order_relaxed);
    atomic_store_explicit(&freest->slots[freest->given++ % COURIER_JOBS], mailbox,
                          memory_order_release);
    return true;
}

void courier_recall(struct mailbox *mailbox) {
    enum delivery under_way = DELIVERY_UNDER_WAY;
    atomic_compare_exchange_strong(&mailbox->delivery, &under_way, DELIVERY_RECALLED);
}

enum delivery courier_report(struct mailbox *mailbox) {
    enum delivery delivery = atomic_load_explicit(&mailbox->delivery, memory_order_acquire);
    if (delivery >= DELIVERY_RETURNED) {
        mailbox->courier->jobs--;
        mailbox->courier = NULL;
    }
    return delivery;
}

void couriers_rest(struct couriers *couriers, uint64_t since) {
    for (struct courier *each = couriers->each; each < couriers->each + couriers->count; each++) {
        if (!each->jobs && each->used_at < since && each->state != ASLEEP)
            each->state = ASLEEP;
    }
}
