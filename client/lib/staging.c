#include "client/lib/staging.h"

#include <stdlib.h>
#include <sys/param.h>

#include "client/lib/buffer.h"
#include "client/lib/call.h"
#include "client/lib/wait.h"

/* The area starts at the first and at least doubles, since the daemon takes about a millisecond to
 * accept each part. It never shrinks, and the daemon may pin it, so it stops at the second. */
#define FIRST_BYTES (UINT64_C(64) << 10)
#define MAX_BYTES (UINT64_C(64) << 20)
/* A daemon that has refused a part will probably refuse the next. */
#define MISSES_AFTER_REFUSAL 256

void staging_init(struct staging *staging) {
    regions_init(&staging->regions);
    pthread_mutex_init(&staging->growth_lock, NULL);
}

void staging_destroy(struct staging *staging) {
    call_free(staging->offer);
    chunk_free(staging->offered);
    regions_clear(&staging->regions);
    pthread_mutex_destroy(&staging->growth_lock);
}

static struct region *find_room(vkm_client *client, uint64_t size) {
    pthread_mutex_lock(&client->lock);
    struct region *region = regions_reserve(&client->staging.regions, size);
    if (!region) {
        /* Jobs that were freed early give their regions back as their replies are read. */
        wait_receive(client);
        region = regions_reserve(&client->staging.regions, size);
    }
    pthread_mutex_unlock(&client->lock);
    return region;
}

static void drop_offer(struct staging *staging) {
    chunk_free(staging->offered);
    staging->offered = NULL;
    staging->misses_to_ignore = MISSES_AFTER_REFUSAL;
}

static void make_offer(vkm_client *client, uint64_t needed) {
    struct staging *staging = &client->staging;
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
    struct error unused;
    staging->offered = allocate(1, sizeof *staging->offered, &unused);
    if (staging->offered) {
        staging->offer =
            buffer_share(client, size, MAPPING_NOT_INHERITED, &staging->offered->mapping, &unused);
    }
    if (!staging->offer)
        drop_offer(staging);
}

/* Returns whether the area has grown. */
static bool settle_offer(vkm_client *client, bool patient) {
    struct staging *staging = &client->staging;
    if (!staging->offer || !call_wait(staging->offer, patient ? -1 : 0))
        return false;
    struct error unused;
    bool accepted = buffer_take_handle(staging->offer, &staging->offered->handle, &unused);
    staging->offer = NULL;
    if (!accepted) {
        drop_offer(staging);
        return false;
    }
    staging->size += staging->offered->mapping.size;
    pthread_mutex_lock(&client->lock);
    regions_add(&staging->regions, staging->offered);
    pthread_mutex_unlock(&client->lock);
    staging->offered = NULL;
    return true;
}

struct region *staging_reserve(vkm_client *client, uint64_t size, bool patient) {
    if (!client->lane || size == 0)
        return NULL;
    struct staging *staging = &client->staging;
    struct region *region = find_room(client, size);
    if (region || pthread_mutex_trylock(&staging->growth_lock) != 0)
        return region;
    if (settle_offer(client, patient))
        region = find_room(client, size);
    if (!region && !staging->offer) {
        make_offer(client, size);
        if (patient && settle_offer(client, true))
            region = find_room(client, size);
    }
    pthread_mutex_unlock(&staging->growth_lock);
    return region;
}
