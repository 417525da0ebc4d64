#include "client/lib/inbox.h"

#include <stdlib.h>

#include "client/lib/client.h"
#include "client/lib/envelope.h"

void inbox_add(struct call *call) {
    struct inbox *inbox = &call->client->inbox;
    TAILQ_INSERT_TAIL(&inbox->calls, call, entry);
    inbox->requests += !call->is_cancel;
    inbox->cancels += call->is_cancel;
    inbox->files += call->has_file;
    inbox->bytes += call->bytes;
    inbox->awaited += call->pollable;
}

static void destroy(struct call *call) {
    regions_release(&call->client->staging.regions, call->region);
    msgpack_unpacked_destroy(&call->parsed);
    link_reply_free(&call->reply);
    free(call);
}

/* Room comes back when a reply arrives, not when it is collected, so a thread that only submits
 * cannot block itself. */
void inbox_answer(struct call *call, struct link_reply reply) {
    struct inbox *inbox = &call->client->inbox;
    TAILQ_REMOVE(&inbox->calls, call, entry);
    inbox->requests -= !call->is_cancel;
    inbox->cancels -= call->is_cancel;
    inbox->files -= call->has_file;
    inbox->bytes -= call->bytes;
    inbox->awaited -= call->pollable;
    inbox->uncollected += call->pollable;
    inbox->answers += call->pollable;
    call->reply = reply;
    call->answered = true;
    if (call->abandoned)
        destroy(call);
}

/* Replies come nearly in order, so the search is short. */
static struct call *find(const struct inbox *inbox, uint64_t id) {
    struct call *call = TAILQ_FIRST(&inbox->calls);
    while (call && call->id != id)
        call = TAILQ_NEXT(call, entry);
    return call;
}

void inbox_receive(vkm_client *client) {
    struct link_reply reply;
    while (lane_read(client->lane, &reply)) {
        struct call *call = find(&client->inbox, envelope_id(&reply));
        if (call) {
            inbox_answer(call, reply);
        } else {
            link_reply_free(&reply);
            lane_end(client->lane, "the daemon sent a reply to no request");
        }
    }
    if (!lane_ended(client->lane))
        return;
    for (struct call *call = TAILQ_FIRST(&client->inbox.calls), *next = NULL; call; call = next) {
        next = TAILQ_NEXT(call, entry);
        inbox_answer(call, (struct link_reply){0});
    }
}

void inbox_collect(struct call *call) {
    struct inbox *inbox = &call->client->inbox;
    *(call->answered ? &inbox->uncollected : &inbox->awaited) -= call->pollable;
    call->pollable = false;
}

void inbox_abandon(struct call *call) {
    inbox_collect(call);
    call->abandoned = true;
    if (call->answered)
        destroy(call);
}
