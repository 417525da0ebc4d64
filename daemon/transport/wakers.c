#include "daemon/transport/wakers.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <uv.h>

#include "proto/lane.h"

#define QUEUE_LENGTH 1024

/* One thread and its queue of sockets. The loop counts `requested`, and the thread `sent`. */
struct waker {
    _Atomic uint64_t requested;
    int sockets[QUEUE_LENGTH];
    _Atomic uint64_t sent;
    atomic_bool asleep, quit; /* Another thread that clears `asleep` must post `wake`. */
    uv_sem_t wake;
    uv_thread_t thread;
    uint64_t spin_ns;
};

/* A socket always goes to the same thread, chosen by its number. */
struct wakers {
    unsigned count;
    struct waker each[];
};

/* A failure does no harm: a full socket holds doorbells enough, and a read finds a broken one. */
static void ring(int socket) {
    send(socket, "", 1, MSG_NOSIGNAL);
}

static bool has_work(struct waker *waker) {
    return waker->sent != waker->requested;
}

static void await_work(struct waker *waker) {
    for (uint64_t end = uv_hrtime() + waker->spin_ns; uv_hrtime() < end; lane_relax()) {
        if (has_work(waker))
            return;
    }
    waker->asleep = true;
    if (!(has_work(waker) || waker->quit) || !atomic_exchange(&waker->asleep, false))
        uv_sem_wait(&waker->wake);
}

static void run_thread(void *context) {
    struct waker *waker = context;
    while (!waker->quit) {
        for (; has_work(waker); waker->sent++)
            ring(waker->sockets[waker->sent % QUEUE_LENGTH]);
        await_work(waker);
    }
}

static void wake_thread(struct waker *waker) {
    if (waker->asleep && atomic_exchange(&waker->asleep, false))
        uv_sem_post(&waker->wake);
}

void wakers_ring(struct wakers *wakers, int socket, bool among_many) {
    struct waker *waker = &wakers->each[(unsigned)socket % wakers->count];
    uint64_t requested = waker->requested;
    if ((waker->asleep && !among_many) || requested - waker->sent == QUEUE_LENGTH) {
        ring(socket);
        return;
    }
    waker->sockets[requested % QUEUE_LENGTH] = socket;
    waker->requested = requested + 1;
    wake_thread(waker);
}

void wakers_flush(struct wakers *wakers, int socket) {
    struct waker *waker = &wakers->each[(unsigned)socket % wakers->count];
    for (uint64_t requested = waker->requested; waker->sent < requested;)
        uv_sleep(1);
}

static int start_thread(struct waker *waker, uint64_t spin_ns) {
    waker->spin_ns = spin_ns;
    int result = uv_sem_init(&waker->wake, 0);
    if (result == 0 && (result = uv_thread_create(&waker->thread, run_thread, waker)) != 0)
        uv_sem_destroy(&waker->wake);
    return result;
}

struct wakers *wakers_create(unsigned threads, uint64_t spin_ns, struct error *error) {
    struct wakers *wakers = calloc(1, sizeof *wakers + threads * sizeof *wakers->each);
    int result = wakers ? 0 : UV_ENOMEM;
    while (result == 0 && wakers->count < threads &&
           (result = start_thread(&wakers->each[wakers->count], spin_ns)) == 0)
        wakers->count++;
    if (result == 0)
        return wakers;
    error_set(error, VKM_FAILED, "cannot start a thread: %s", uv_strerror(result));
    wakers_destroy(wakers);
    return NULL;
}

void wakers_destroy(struct wakers *wakers) {
    for (unsigned i = 0; wakers && i < wakers->count; i++) {
        struct waker *waker = &wakers->each[i];
        waker->quit = true;
        wake_thread(waker);
        uv_thread_join(&waker->thread);
        uv_sem_destroy(&waker->wake);
    }
    free(wakers);
}
