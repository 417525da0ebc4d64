/* The rig runs a server on a real device, with a transport that keeps its replies and a driver that
 * a test can stall or make fail. */
#pragma once

#include <stdatomic.h>

#include "daemon/server/connection.h"
#include "daemon/server/server.h"
#include "daemon/server/state.h"
#include "proto/unpack.h"
#include "tests/support/unit.h"

#define RIG_MEMORY (16 * MIB)
#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, rig_start, rig_end)
/* RIG_COPY is two keys for rig_send(), which make a job that needs no buffer. */
#define RIG_COPY "command run steps [1 {2 operation copy inputs {1 x {3 dtype u8 shape [1 4 data #4"

struct rig_request {
    struct exchange exchange;
    struct rig_request *earlier;
    msgpack_sbuffer message;
    char *reply;
    size_t reply_size;
    msgpack_unpacked parsed;
    unsigned ended; /* the order in which the exchange ended, from 1; or 0 */
};

extern struct rig {
    struct server *server;
    struct client *clients[2]; /* the owner's and another user's; NULL once a test closes one */
    bool drained;
    uint64_t unread_bytes;
    const int *descriptor; /* the descriptor that comes with each request */

    bool heap_keeps_little;

    /* These steer and count the calls of the driver. */
    atomic_bool stalled, builds_stalled, frees_stalled; /* Nothing finishes. */
    atomic_bool submit_fails, wait_fails;               /* Each fails once. */
    atomic_bool build_fails;
    atomic_int blocks_to_refuse, blocks; /* blocks of device memory */
    const struct gpu_info *info;         /* This replaces the device's own. */
    atomic_int frees;                    /* blocks whose freeing has begun */
    atomic_int builds;                   /* pipelines whose build has begun */
    atomic_int general_dispatches;       /* submitted on a general pipeline */
    atomic_bool device_is_full;          /* Other programs hold all its memory. */
    atomic_int clock_holds;              /* attempts, which fail on a full device */
    atomic_bool clock_is_held;
    uint32_t first_status; /* the status word of each batch's first job */
} rig;

/* A group of tests shares a device, with validation on. Each test has a server of its own. */
int rig_open(void **state);
int rig_close(void **state);
int rig_start(void **state);
int rig_end(void **state);
/* rig_restart() replaces the test's server with one whose settings `change` has changed. */
void rig_restart(void (*change)(struct server_settings *settings));

/* rig_send() sends a request with `keys` keys beside its version and id. The format is that of
 * pack_words(). */
struct rig_request *rig_send(int client, uint64_t id, int keys, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
/* rig_expect() runs the loop until the request is answered, and requires that status. */
const msgpack_object *rig_expect(struct rig_request *request, const char *status);
/* rig_settle() runs the loop for long enough that whatever can happen usually has. */
void rig_settle(void);

uint64_t rig_alloc(int client, uint64_t id, uint64_t size);
/* rig_await_status() asks until `status` gives the expected number, in the map `part` or, for NULL,
 * at the top level. */
void rig_await_status(int client, const char *part, const char *name, uint64_t expected);
uint64_t rig_status(int client, const char *part, const char *name);
uint64_t rig_number(const msgpack_object *map, const char *key);
/* rig_data() returns the bytes of a reply to `read`, or of the first output of a `run`. */
msgpack_object_bin rig_data(const msgpack_object *reply);
