#include "daemon/transport/ringers.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <uv.h>

#include "proto/lane.h"

#define QUEUE_LENGTH 1024

struct ringer {
    _Atomic uint64_t asked;
    int sockets[QUEUE_LENGTH];
    _Atomic uint64_t rung;
    atomic_bool asleep, quit; /* whoever clears the first, unless it is the thread, posts `wake` */
    uv_sem_t wake;
    uv_thread_t thread;
    uint64_t spin_ns;
};

/* A socket always has the same one. */
struct ringers {
    unsigned count;
    struct ringer each[];
};

/* A full socket holds bells enough, and a broken one is noticed when it is read. */
static void ring(int socket) {
    send(socket, "", 1, MSG_NOSIGNAL);
}

static bool has_work(struct ringer *ringer) {
    return ringer->rung != ringer->asked;
}

static void await_work(struct ringer *ringer) {
    for (uint64_t end = uv_hrtime() + ringer->spin_ns; uv_hrtime() < end; lane_relax()) {
        if (has_work(ringer))
            return;
    }
    ringer->asleep = true;
    if (!(has_work(ringer) || ringer->quit) || !atomic_exchange(&ringer->asleep, false))
        uv_sem_wait(&ringer->wake);
}

static void serve(void *context) {
    struct ringer *ringer = context;
    while (!ringer->quit) {
        for (; has_work(ringer); ringer->rung++)
            ring(ringer->sockets[ringer->rung % QUEUE_LENGTH]);
        await_work(ringer);
    }
}

static void rouse(struct ringer *ringer) {
    if (ringer->asleep && atomic_exchange(&ringer->asleep, false))
        uv_sem_post(&ringer->wake);
}

void ringers_ring(struct ringers *ringers, int socket, bool among_many) {
    struct ringer *ringer = &ringers->each[(unsigned)socket % ringers->count];
    uint64_t asked = ringer->asked;
    if ((ringer->asleep && !among_many) || asked - ringer->rung == QUEUE_LENGTH) {
        ring(socket);
        return;
    }
    ringer->sockets[asked % QUEUE_LENGTH] = socket;
    ringer->asked = asked + 1;
    rouse(ringer);
}

void ringers_flush(struct ringers *ringers, int socket) {
    struct ringer *ringer = &ringers->each[(unsigned)socket % ringers->count];
    for (uint64_t asked = ringer->asked; ringer->rung < asked;)
        uv_sleep(1);
}

static int start(struct ringer *ringer, uint64_t spin_ns) {
    ringer->spin_ns = spin_ns;
    int result = uv_sem_init(&ringer->wake, 0);
    if (result == 0 && (result = uv_thread_create(&ringer->thread, serve, ringer)) != 0)
        uv_sem_destroy(&ringer->wake);
    return result;
}

struct ringers *ringers_create(unsigned threads, uint64_t spin_ns, struct error *error) {
    struct ringers *ringers = calloc(1, sizeof *ringers + threads * sizeof *ringers->each);
    int result = ringers ? 0 : UV_ENOMEM;
    while (result == 0 && ringers->count < threads &&
           (result = start(&ringers->each[ringers->count], spin_ns)) == 0)
        ringers->count++;
    if (result == 0)
        return ringers;
    error_set(error, VKM_FAILED, "cannot start a thread: %s", uv_strerror(result));
    ringers_destroy(ringers);
    return NULL;
}

void ringers_destroy(struct ringers *ringers) {
    for (unsigned i = 0; ringers && i < ringers->count; i++) {
        struct ringer *ringer = &ringers->each[i];
        ringer->quit = true;
        rouse(ringer);
        uv_thread_join(&ringer->thread);
        uv_sem_destroy(&ringer->wake);
    }
    free(ringers);
}
