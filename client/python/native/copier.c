#include "client/python/native/copier.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "client/lib/base/host_array.h"
#include "proto/clock.h"

#define MAX_HELPERS 3
#define IDLE_SECONDS 1
/* A smaller copy ends before a helper has woken. */
#define LEAST_SHARED_BYTES ((size_t)512 << 10)
/* Each thread copies its share in about this many pieces, so that a late one holds up little. */
#define PIECES_PER_THREAD 4
/* NumPy asks for huge pages. If several threads fault on the same one, Linux clears a page for each
 * and keeps only one. So in a large copy, each piece is a whole huge page of the destination. */
#define HUGE_PAGE_BYTES ((size_t)2 << 20)

/* One copy at a time uses the helpers. Other callers copy alone meanwhile. */
static pthread_mutex_t in_use = PTHREAD_MUTEX_INITIALIZER;
static pthread_t helpers[MAX_HELPERS];
static unsigned started; /* the helpers that are not yet joined; `in_use` guards both */

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    char *to;
    const char *from;
    size_t size, piece_bytes, taken;
    _Atomic size_t copied;
    bool closing; /* Helpers end once they find nothing to take. */
} work = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

/* Copies pieces until none is left. The caller holds the lock, which is released for each copy. */
static void copy_pieces(void) {
    while (work.taken < work.size) {
        char *to = work.to + work.taken;
        const char *from = work.from + work.taken;
        size_t to_boundary = work.piece_bytes - (uintptr_t)to % work.piece_bytes;
        size_t size = MIN(to_boundary, work.size - work.taken);
        work.taken += size;
        pthread_mutex_unlock(&work.lock);
        memcpy(to, from, size);
        work.copied += size;
        pthread_mutex_lock(&work.lock);
    }
}

static void *run_helper(void *unused) {
    pthread_mutex_lock(&work.lock);
    for (copy_pieces(); !work.closing; copy_pieces()) {
        const struct timespec deadline = timespec_of(now_ns() + IDLE_SECONDS * NS_PER_SECOND);
        if (pthread_cond_clockwait(&work.changed, &work.lock, CLOCK_MONOTONIC, &deadline) != 0)
            work.closing = true;
    }
    pthread_cond_broadcast(&work.changed);
    pthread_mutex_unlock(&work.lock);
    return unused;
}

static void join_helpers(void) {
    pthread_mutex_lock(&work.lock);
    work.closing = true;
    pthread_cond_broadcast(&work.changed);
    pthread_mutex_unlock(&work.lock);
    while (started)
        pthread_join(helpers[--started], NULL);
    work.closing = false;
}

/* The helpers block every signal, since signals are for the program's own threads. */
static void start_helpers(void) {
    cpu_set_t cores;
    unsigned wanted = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) - 1 : 0;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (started < MIN(wanted, MAX_HELPERS) &&
           pthread_create(&helpers[started], NULL, run_helper, NULL) == 0)
        started++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void copy_together(void *to, const void *from, size_t size) {
    pthread_mutex_lock(&work.lock);
    if (work.closing || !started) {
        pthread_mutex_unlock(&work.lock);
        join_helpers();
        start_helpers();
        pthread_mutex_lock(&work.lock);
    }
    work.to = to;
    work.from = from;
    work.size = size;
    size_t share = size / (MAX_HELPERS + 1);
    work.piece_bytes =
        share >= HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : roundup(share / PIECES_PER_THREAD, 4096);
    work.copied = work.taken = 0;
    pthread_mutex_unlock(&work.lock);
    pthread_cond_broadcast(&work.changed);
    pthread_mutex_lock(&work.lock);
    copy_pieces();
    pthread_mutex_unlock(&work.lock);
    while (work.copied < size)
        sched_yield();
}

static void *copy(void *to, const void *from, size_t size) {
    if (size < LEAST_SHARED_BYTES || pthread_mutex_trylock(&in_use) != 0)
        return memcpy(to, from, size);
    copy_together(to, from, size);
    pthread_mutex_unlock(&in_use);
    return to;
}

static void before_fork(void) {
    pthread_mutex_lock(&in_use);
    join_helpers();
}

static void after_fork(void) {
    pthread_mutex_unlock(&in_use);
}

bool copier_install(void) {
    if (pthread_atfork(before_fork, after_fork, after_fork) != 0)
        return false;
    host_set_fast_copy(copy);
    return true;
}
