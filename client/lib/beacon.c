#include "client/lib/beacon.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "client/lib/client.h"

static bool include(int epoll, int fd) {
    return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}) == 0;
}

static bool make(struct beacon *beacon, bool on_lane) {
    beacon->event = fd_above_standard(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (beacon->event < 0 || !on_lane)
        return beacon->event > 0;
    beacon->epoll = fd_above_standard(epoll_create1(EPOLL_CLOEXEC));
    return beacon->epoll > 0 && include(beacon->epoll, beacon->event);
}

int beacon_open(vkm_client *client, struct error *error) {
    struct beacon *beacon = &client->beacon;
    if (!beacon->event && !make(beacon, client->lane != NULL)) {
        error_set(error, VKM_FAILED, "cannot make a descriptor: %s", strerror(errno));
        beacon_close(beacon);
        return -1;
    }
    return client->lane ? beacon->epoll : beacon->event;
}

void beacon_update(vkm_client *client) {
    struct beacon *beacon = &client->beacon;
    if (client->lane && !beacon->watching && client->inbox.awaited > 0) {
        beacon->watching = true;
        if (!include(beacon->epoll, lane_descriptor(client->lane)))
            lane_end(client->lane, "the system has no room to poll the socket");
        lane_watch(client->lane, true);
        inbox_receive(client);
    }
    /* A late bell, or the daemon's death, would keep an idle client's descriptor readable. */
    if (beacon->watching && client->inbox.awaited == 0) {
        beacon->watching = false;
        epoll_ctl(beacon->epoll, EPOLL_CTL_DEL, lane_descriptor(client->lane), NULL);
        lane_watch(client->lane, false);
    }
    bool lit = client->inbox.uncollected > 0;
    eventfd_t count = 0;
    /* Even if it is readable already: an edge-triggered loop may have passed over this job. */
    if (lit && beacon->answers != client->inbox.answers)
        eventfd_write(beacon->event, 1);
    else if (!lit && beacon->lit)
        eventfd_read(beacon->event, &count);
    beacon->lit = lit;
    beacon->answers = client->inbox.answers;
}

void beacon_close(struct beacon *beacon) {
    if (beacon->epoll > 0)
        close(beacon->epoll);
    if (beacon->event > 0)
        close(beacon->event);
    *beacon = (struct beacon){0};
}
