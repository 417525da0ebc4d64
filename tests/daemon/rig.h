/* A core on a real device, with a door that keeps its replies and a driver that can be upset. */
#ifndef TESTS_DAEMON_RIG_H
#define TESTS_DAEMON_RIG_H

#include <stdatomic.h>

#include "daemon/server/server.h"
#include "proto/unpack.h"
#include "tests/support/unit.h"

#define RIG_MEMORY (16 * MIB)
#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, rig_start, rig_end)
/* Two keys for rig_send(): a job that needs no buffer. */
#define RIG_COPY "command run steps [1 {2 operation copy inputs {1 x {3 dtype u8 shape [1 4 data #4"

struct call {
    struct exchange exchange;
    struct call *earlier;
    msgpack_sbuffer request;
    char *reply;
    size_t reply_size;
    msgpack_unpacked parsed;
    unsigned ended; /* its place among all ends, from 1 */
};

extern struct rig {
    struct server *core;
    struct client *clients[2]; /* the owner's and another user's; NULL once a test closes one */
    bool drained;
    uint64_t unread_bytes;
    const int *descriptor; /* that comes with each request */

    bool heap_keeps_little;

    /* The driver. */
    atomic_bool stalled, builds_stalled, frees_stalled; /* nothing finishes */
    atomic_bool submit_fails, wait_fails;               /* once */
    atomic_bool build_fails;
    atomic_int blocks_to_refuse, blocks; /* of device memory */
    const struct gpu_info *info;         /* in place of the device's own */
    atomic_int frees;                    /* of any block, counted as they begin */
    atomic_int builds;                   /* of pipelines, counted as they begin */
    atomic_int general_dispatches;       /* that have been submitted */
    atomic_bool device_is_full;          /* of other programs' memory */
    atomic_int clock_holds;              /* that have been tried; they fail on a full device */
    atomic_bool clock_is_held;
    uint32_t first_status; /* the status word of each batch's first job */
} rig;

/* A group of tests shares a device, with validation on. Each test has a core of its own. */
int rig_open(void **state);
int rig_close(void **state);
int rig_start(void **state);
int rig_end(void **state);
/* Replaces the test's core with one whose settings `change` has changed. */
void rig_restart(void (*change)(struct server_settings *settings));

/* Sends a request of `keys` keys beside its version and id, written as for pack_words(). */
struct call *rig_send(int client, uint64_t id, int keys, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
/* Runs the loop until the call ends, and requires that status. */
const msgpack_object *rig_expect(struct call *call, const char *status);
/* Runs the loop for long enough that what can happen usually has. */
void rig_settle(void);

uint64_t rig_alloc(int client, uint64_t id, uint64_t size);
/* Asks until `status` gives this figure, in that part of it or, for NULL, at its top. */
void rig_await_status(int client, const char *part, const char *name, uint64_t expected);
uint64_t rig_status(int client, const char *part, const char *name);
uint64_t rig_number(const msgpack_object *map, const char *key);
/* The bytes of a reply to `read`, or of the first output of a `run`. */
msgpack_object_bin rig_data(const msgpack_object *reply);

#endif
