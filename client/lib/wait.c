#include "client/lib/wait.h"

#include "client/lib/deadline.h"

struct waiter {
    wait_condition *holds;
    const void *subject;
    bool may_drive;
    pthread_cond_t woken;
    TAILQ_ENTRY(waiter) entry;
};

#define FOR_EACH_WAITER(waiter, client)                                                            \
    for (struct waiter * (waiter) = TAILQ_FIRST(&(client)->waiters); (waiter);                     \
         (waiter) = TAILQ_NEXT(waiter, entry))

void wait_announce(vkm_client *client) {
    if (client->beacon.event)
        beacon_update(client);
    FOR_EACH_WAITER(waiter, client) {
        if (waiter->holds(waiter->subject))
            pthread_cond_signal(&waiter->woken);
    }
}

void wait_receive(vkm_client *client) {
    inbox_receive(client);
    wait_announce(client);
}

static void doze(vkm_client *client, struct waiter *waiter, int64_t deadline) {
    pthread_cond_init(&waiter->woken, NULL);
    TAILQ_INSERT_TAIL(&client->waiters, waiter, entry);
    const struct timespec until = timespec_of(deadline);
    if (deadline == NEVER)
        pthread_cond_wait(&waiter->woken, &client->lock);
    else
        pthread_cond_clockwait(&waiter->woken, &client->lock, CLOCK_MONOTONIC, &until);
    TAILQ_REMOVE(&client->waiters, waiter, entry);
    pthread_cond_destroy(&waiter->woken);
}

static void drive(vkm_client *client, int64_t deadline) {
    client->driven = true;
    lane_wait(client->lane, &client->lock, deadline);
    client->driven = false;
    wait_receive(client);
}

/* The one that this wakes either drives, or leaves and wakes the next. */
static void hand_over(vkm_client *client) {
    FOR_EACH_WAITER(waiter, client) {
        if (waiter->may_drive) {
            pthread_cond_signal(&waiter->woken);
            return;
        }
    }
}

bool wait_for_daemon(vkm_client *client, wait_condition *holds, const void *subject,
                     int timeout_ms) {
    if (client->lane && !holds(subject))
        wait_receive(client);
    if (holds(subject))
        return true;
    if (timeout_ms == 0) {
        if (client->lane) {
            lane_check(client->lane);
            wait_receive(client);
        }
        return holds(subject);
    }
    struct waiter waiter = {.holds = holds, .subject = subject, .may_drive = client->lane != NULL};
    const int64_t deadline = deadline_after(timeout_ms);
    bool held = false;
    do {
        if (waiter.may_drive && !client->driven)
            drive(client, deadline);
        else
            doze(client, &waiter, deadline);
        held = holds(subject);
    } while (!held && (deadline == NEVER || now_ns() < deadline));
    if (!client->driven)
        hand_over(client);
    return held;
}

void wait_for_thread(vkm_client *client, wait_condition *holds, const void *subject) {
    while (!holds(subject))
        doze(client, &(struct waiter){.holds = holds, .subject = subject}, NEVER);
}
