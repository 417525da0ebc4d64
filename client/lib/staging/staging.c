#include "client/lib/staging/staging.h"

#include <stdlib.h>
#include <sys/param.h>

#include "client/lib/base/common.h"
#include "client/lib/connection/handle.h"

/* The area at least doubles as it grows, since the daemon takes about a millisecond to accept each
 * chunk. Its size has a limit, since it never shrinks and the daemon may pin it. */
#define FIRST_BYTES (UINT64_C(64) << 10)
#define MAX_BYTES (UINT64_C(64) << 20)
/* A daemon that has refused a chunk will probably refuse the next. */
#define MISSES_AFTER_REFUSAL 256

struct staging {
    struct connection *connection;
    bool on_lane;
    pthread_mutex_t *lock; /* the connection's lock, which guards `extents` */
    struct extents extents;

    pthread_mutex_t growth_lock; /* guards the rest, and is taken before `lock` */
    uint64_t size;
    struct chunk *offered; /* a chunk that the daemon has not yet accepted */
    struct exchange *offer;
    bool has_missed; /* A miss is a reservation that finds no space. */
    unsigned misses_to_ignore;
};

struct staging *staging_create(struct connection *connection, struct error *error) {
    struct staging *staging = allocate(1, sizeof *staging, error);
    if (!staging)
        return NULL;
    staging->connection = connection;
    staging->on_lane = connection_is_lane(connection);
    staging->lock = connection_mutex(connection);
    extents_init(&staging->extents);
    pthread_mutex_init(&staging->growth_lock, NULL);
    return staging;
}

void staging_free(struct staging *staging) {
    if (!staging)
        return;
    exchange_free(staging->offer);
    chunk_free(staging->offered);
    extents_clear(&staging->extents);
    pthread_mutex_destroy(&staging->growth_lock);
    free(staging);
}

struct connection *staging_connection(const struct staging *staging) {
    return staging->connection;
}

static struct extent *find_space(struct staging *staging, uint64_t size) {
    pthread_mutex_lock(staging->lock);
    struct extent *extent = extents_reserve(&staging->extents, size);
    if (!extent) {
        /* Jobs that were freed early give their extents back as their replies are read. */
        connection_receive(staging->connection);
        extent = extents_reserve(&staging->extents, size);
    }
    pthread_mutex_unlock(staging->lock);
    return extent;
}

static void drop_offer(struct staging *staging) {
    chunk_free(staging->offered);
    staging->offered = NULL;
    staging->misses_to_ignore = MISSES_AFTER_REFUSAL;
}

/* Offers the daemon a new chunk of at least `needed` bytes, and does not wait for the answer. */
static void make_offer(struct staging *staging, uint64_t needed) {
    /* A program that runs one small job gets its result sooner with no staging at all. */
    if (!staging->has_missed && needed <= FIRST_BYTES)
        staging->misses_to_ignore = 1;
    staging->has_missed = true;
    if (staging->misses_to_ignore > 0) {
        staging->misses_to_ignore--;
        return;
    }
    uint64_t size =
        MIN(MAX(staging->size, roundup(needed, FIRST_BYTES)), MAX_BYTES - staging->size);
    if (size < needed)
        return;
    staging->offered = allocate(1, sizeof *staging->offered, UNREAD_ERROR);
    if (staging->offered)
        staging->offer = handle_start(staging->connection, size, MAPPING_NOT_INHERITED,
                                      &staging->offered->mapping, UNREAD_ERROR);
    if (!staging->offer)
        drop_offer(staging);
}

/* Takes the daemon's answer to the offer, if there is one, and is true if the area has grown. */
static bool finish_offer(struct staging *staging, bool wait) {
    if (!staging->offer || !exchange_wait(staging->offer, wait ? -1 : 0))
        return false;
    bool accepted = handle_await(staging->offer, &staging->offered->handle, UNREAD_ERROR);
    staging->offer = NULL;
    if (!accepted) {
        drop_offer(staging);
        return false;
    }
    staging->size += staging->offered->mapping.size;
    pthread_mutex_lock(staging->lock);
    extents_add_chunk(&staging->extents, staging->offered);
    pthread_mutex_unlock(staging->lock);
    staging->offered = NULL;
    return true;
}

struct extent *staging_reserve(struct staging *staging, uint64_t size, bool wait_for_growth) {
    if (!staging->on_lane || size == 0)
        return NULL;
    struct extent *extent = find_space(staging, size);
    if (extent || pthread_mutex_trylock(&staging->growth_lock) != 0)
        return extent;
    if (finish_offer(staging, wait_for_growth))
        extent = find_space(staging, size);
    if (!extent && !staging->offer) {
        make_offer(staging, size);
        if (wait_for_growth && finish_offer(staging, true))
            extent = find_space(staging, size);
    }
    pthread_mutex_unlock(&staging->growth_lock);
    return extent;
}

static void release_on_answer(void *extent) {
    extent_release(extent);
}

void staging_release(struct staging *staging, struct extent *extent, struct exchange *exchange) {
    if (exchange) {
        exchange_free_then(exchange, extent ? release_on_answer : NULL, extent);
    } else if (extent) {
        pthread_mutex_lock(staging->lock);
        extent_release(extent);
        pthread_mutex_unlock(staging->lock);
    }
}
