#include "client/lib/temporaries.h"

#include "client/lib/call.h"
#include "client/lib/wait.h"

void temporaries_init(struct temporaries *temporaries) {
    /* A job that is repeated under exclusion may reserve buffers of its own. */
    temporaries->gate = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    TAILQ_INIT(&temporaries->parked);
}

void temporaries_destroy(struct temporaries *temporaries) {
    pthread_mutex_destroy(&temporaries->gate);
}

static bool read_handles(const msgpack_object *reply, struct reservation *reservation,
                         struct error *error) {
    const msgpack_object *list = unpack_find_typed(reply, "buffers", MSGPACK_OBJECT_ARRAY);
    bool whole = list && list->via.array.size == reservation->count;
    for (size_t i = 0; whole && i < reservation->count; i++) {
        const msgpack_object *handle = &list->via.array.ptr[i];
        whole = handle->type == MSGPACK_OBJECT_POSITIVE_INTEGER && handle->via.u64;
        reservation->sizes[i] = handle->via.u64;
    }
    return whole || FAIL(error, VKM_BAD_MESSAGE, "the daemon's reply lacks the buffers asked for");
}

static bool ask(vkm_client *client, struct reservation *reservation, uint64_t scratch_bytes,
                struct error *error) {
    struct packet packet;
    packet_begin(&packet, "reserve", 2);
    pack_key_uints(&packet.packer, "sizes", reservation->sizes, reservation->count);
    pack_key_uint(&packet.packer, "scratch_bytes", scratch_bytes);
    struct call *call = call_start(client, &packet, error);
    const msgpack_object *reply = call_reply(call, error);
    bool reserved = reply && read_handles(reply, reservation, error);
    call_free(call);
    pthread_mutex_lock(&client->lock);
    client->temporaries.held += reserved ? reservation->count : 0;
    pthread_mutex_unlock(&client->lock);
    return reserved;
}

/* Returns whether the client already holds temporary buffers. */
static bool note_reserving(vkm_client *client) {
    pthread_mutex_lock(&client->lock);
    client->temporaries.reservations++;
    client->temporaries.reserving++;
    bool holds = client->temporaries.held != 0;
    pthread_mutex_unlock(&client->lock);
    return holds;
}

bool temporaries_reserve(vkm_client *client, struct call *describe, struct reservation *reservation,
                         struct error *error) {
    uint64_t scratch_bytes = 0;
    const msgpack_object *reply = call_reply(describe, error);
    bool valid = reply != NULL;
    unpack_find_uint(reply, "scratch_bytes", &scratch_bytes);
    call_free(describe);
    if (!valid || reservation->is_further)
        return valid && ask(client, reservation, 0, error);

    pthread_mutex_lock(&client->temporaries.gate);
    bool held_others = note_reserving(client);
    bool reserved = ask(client, reservation, scratch_bytes, error);
    if (!reserved && held_others && error->status == VKM_NO_MEMORY) {
        temporaries_exclude(client);
        reserved = ask(client, reservation, scratch_bytes, error);
        temporaries_admit(client);
    }
    pthread_mutex_lock(&client->lock);
    client->temporaries.reserving--;
    pthread_mutex_unlock(&client->lock);
    pthread_mutex_unlock(&client->temporaries.gate);
    return reserved;
}

uint64_t temporaries_lull(vkm_client *client) {
    const struct temporaries *temporaries = &client->temporaries;
    pthread_mutex_lock(&client->lock);
    uint64_t lull = temporaries->held || temporaries->reserving ? 0 : temporaries->reservations + 1;
    pthread_mutex_unlock(&client->lock);
    return lull;
}

void temporaries_count_freed(vkm_client *client) {
    pthread_mutex_lock(&client->lock);
    client->temporaries.held--;
    wait_announce(client);
    pthread_mutex_unlock(&client->lock);
}

void temporaries_park(vkm_client *client, struct parked *parked) {
    pthread_mutex_lock(&client->lock);
    parked->state = PARKED_LISTED;
    TAILQ_INSERT_TAIL(&client->temporaries.parked, parked, entry);
    wait_announce(client);
    pthread_mutex_unlock(&client->lock);
}

static bool is_at_rest(const void *parked) {
    return ((const struct parked *)parked)->state != PARKED_SPILLING;
}

void temporaries_unpark(vkm_client *client, struct parked *parked) {
    pthread_mutex_lock(&client->lock);
    wait_for_thread(client, is_at_rest, parked);
    if (parked->state == PARKED_LISTED)
        TAILQ_REMOVE(&client->temporaries.parked, parked, entry);
    parked->state = PARKED_NO;
    pthread_mutex_unlock(&client->lock);
}

bool temporaries_may_be_cause(vkm_client *client, vkm_status status) {
    if (status != VKM_NO_MEMORY)
        return false;
    pthread_mutex_lock(&client->lock);
    bool ever_held = client->temporaries.reservations != 0;
    pthread_mutex_unlock(&client->lock);
    return ever_held;
}

static bool can_go_on(const void *subject) {
    const struct temporaries *temporaries = subject;
    return !temporaries->held || !TAILQ_EMPTY(&temporaries->parked);
}

/* If a spill fails, its buffers stay, and the caller's request is refused again. */
void temporaries_exclude(vkm_client *client) {
    struct temporaries *temporaries = &client->temporaries;
    pthread_mutex_lock(&temporaries->gate);
    pthread_mutex_lock(&client->lock);
    for (bool spilled = true; spilled;) {
        wait_for_thread(client, can_go_on, temporaries);
        struct parked *parked = TAILQ_FIRST(&temporaries->parked);
        if (!parked)
            break;
        TAILQ_REMOVE(&temporaries->parked, parked, entry);
        parked->state = PARKED_SPILLING;
        pthread_mutex_unlock(&client->lock);
        spilled = parked->spill(parked);
        pthread_mutex_lock(&client->lock);
        parked->state = spilled ? PARKED_NO : PARKED_LISTED;
        if (!spilled)
            TAILQ_INSERT_TAIL(&temporaries->parked, parked, entry);
        wait_announce(client);
    }
    pthread_mutex_unlock(&client->lock);
}

void temporaries_admit(vkm_client *client) {
    pthread_mutex_unlock(&client->temporaries.gate);
}
