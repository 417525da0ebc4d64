#include "tests/daemon/server/rig.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "daemon/base/heap.h"
#include "daemon/gpu/clock.h"
#include "daemon/gpu/queue.h"
#include "daemon/server/admission.h"
#include "proto/bounds.h"

#define PATIENCE_NS UINT64_C(60000000000)
#define SETTLE_TURNS 30

struct rig rig;
static const struct quotas quotas = {.memory = RIG_MEMORY,
                                     .user_memory = RIG_MEMORY,
                                     .client_memory = RIG_MEMORY,
                                     .shared = RIG_MEMORY,
                                     .user_shared = RIG_MEMORY,
                                     .client_shared = RIG_MEMORY,
                                     .clients = 8,
                                     .user_clients = 8,
                                     .user_queue = UINT32_MAX,
                                     .client_queue = PROTO_MAX_IN_FLIGHT,
                                     .user_queue_bytes = UINT32_MAX};
static struct gpu *device;
static uv_loop_t loop;
static struct rig_request *requests;
static unsigned ends;

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are the linker's */
#define WRAP(name) __typeof__(name) __real_##name, __wrap_##name
WRAP(gpu_block_create);
WRAP(gpu_block_destroy);
WRAP(gpu_clock_hold);
WRAP(gpu_clock_release);
WRAP(gpu_free_memory);
WRAP(gpu_info);
WRAP(gpu_pipeline_create);
WRAP(gpu_queue_poll);
WRAP(gpu_queue_statuses);
WRAP(gpu_queue_submit);
WRAP(gpu_queue_wait);
WRAP(heap_keep_little);
WRAP(heap_keep_much);

struct gpu_block *__wrap_gpu_block_create(struct gpu *gpu, enum gpu_memory kind, uint64_t size,
                                          struct error *error) {
    if (kind == GPU_MEMORY_DEVICE && rig.blocks++ < rig.blocks_to_refuse) {
        error_set(error, VKM_NO_MEMORY, "the test refuses");
        return NULL;
    }
    struct gpu_block *block = __real_gpu_block_create(gpu, kind, size, error);
    if (block && block->bytes)
        memset(block->bytes, 0xee, size);
    return block;
}

void __wrap_gpu_block_destroy(struct gpu *gpu, struct gpu_block *block) {
    rig.frees += block != NULL;
    while (block && rig.frees_stalled)
        uv_sleep(1);
    __real_gpu_block_destroy(gpu, block);
}

bool __wrap_gpu_clock_hold(const struct gpu *gpu, struct clock_holder *holder) {
    (void)gpu, (void)holder;
    rig.clock_holds++;
    rig.clock_is_held = !rig.device_is_full;
    return rig.clock_is_held;
}

void __wrap_gpu_clock_release(const struct clock_holder *holder) {
    (void)holder;
    rig.clock_is_held = false;
}

void __wrap_heap_keep_little(void) {
    rig.heap_keeps_little = true;
}

void __wrap_heap_keep_much(void) {
    rig.heap_keeps_little = false;
}

uint64_t __wrap_gpu_free_memory(const struct gpu *gpu) {
    return rig.device_is_full ? 0 : gpu_info(gpu)->memory_size;
}

const struct gpu_info *__wrap_gpu_info(const struct gpu *gpu) {
    return rig.info ? rig.info : __real_gpu_info(gpu);
}

struct gpu_pipeline *__wrap_gpu_pipeline_create(struct gpu *gpu, const struct kernel *kernel,
                                                struct gpu_binary saved, struct gpu_binary *built,
                                                struct error *error) {
    rig.builds++;
    while (rig.builds_stalled)
        uv_sleep(1);
    error_set(error, VKM_DEVICE_ERROR, "the test refuses");
    return rig.build_fails ? NULL : __real_gpu_pipeline_create(gpu, kernel, saved, built, error);
}

const uint32_t *__wrap_gpu_queue_statuses(const struct gpu_queue *queue, uint64_t number) {
    static uint32_t statuses[GPU_BATCH_JOBS];
    memcpy(statuses, __real_gpu_queue_statuses(queue, number), sizeof statuses);
    statuses[0] |= rig.first_status;
    return statuses;
}

bool __wrap_gpu_queue_submit(struct gpu_queue *queue, uint64_t number,
                             const struct gpu_submission *submission, struct error *error) {
    for (const struct gpu_job *job = submission->jobs; job < submission->jobs + submission->count;
         job++) {
        for (uint32_t i = 0; i < job->count; i++)
            rig.general_dispatches +=
                job->commands[i].kind == GPU_DISPATCH && job->commands[i].constants;
    }
    return atomic_exchange(&rig.submit_fails, false)
               ? FAIL(error, VKM_NO_MEMORY, "the test refuses")
               : __real_gpu_queue_submit(queue, number, submission, error);
}

/* The poll reports no finished batch, which leaves them all to the waiter thread. */
bool __wrap_gpu_queue_poll(struct gpu_queue *queue, uint64_t *finished, struct error *error) {
    bool ok = __real_gpu_queue_poll(queue, finished, error);
    *finished = 0;
    return ok;
}

bool __wrap_gpu_queue_wait(struct gpu_queue *queue, uint64_t number, uint64_t *finished,
                           struct error *error) {
    bool ok = __real_gpu_queue_wait(queue, number, finished, error);
    while (rig.stalled)
        uv_sleep(1);
    return atomic_exchange(&rig.wait_fails, false)
               ? FAIL(error, VKM_DEVICE_ERROR, "the test lost the device")
               : ok;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void *reserve(struct exchange *exchange, size_t size) {
    struct rig_request *request = (struct rig_request *)exchange;
    request->reply_size = size;
    return request->reply = malloc(size);
}

static void end_exchange(struct exchange *exchange) {
    struct rig_request *request = (struct rig_request *)exchange;
    assert_int_equal(request->ended, 0);
    request->ended = ++ends;
}

struct rig_request *rig_send(int client, uint64_t id, int keys, const char *format, ...) {
    static const struct transport transport = {reserve, end_exchange, end_exchange};
    char words[1024];
    int head = snprintf(words, sizeof words, "{%d version 1 id %" PRIu64 " ", keys + 2, id);
    va_list args;
    va_start(args, format);
    vsnprintf(words + head, sizeof words - (size_t)head, format, args);
    va_end(args);

    struct rig_request *request = calloc(1, sizeof *request);
    pack_words(&request->message, words);
    request->earlier = requests;
    requests = request;
    request->exchange = (struct exchange){.transport = &transport,
                                          .bytes = request->message.data,
                                          .size = request->message.size,
                                          .descriptor = rig.descriptor,
                                          .unread_bytes = rig.unread_bytes};
    client_receive(rig.clients[client], &request->exchange);
    return request;
}

static void turn(uint64_t deadline) {
    assert_true(uv_hrtime() < deadline);
    uv_run(&loop, UV_RUN_NOWAIT);
    uv_sleep(1);
}

void rig_settle(void) {
    for (int i = 0; i < SETTLE_TURNS; i++)
        turn(UINT64_MAX);
}

const msgpack_object *rig_expect(struct rig_request *request, const char *status) {
    for (uint64_t deadline = uv_hrtime() + PATIENCE_NS; !request->ended;)
        turn(deadline);
    struct error error;
    assert_true(unpack_message(request->reply, request->reply_size, &request->parsed, &error));
    if (!unpack_is(unpack_find(&request->parsed.data, "status"), status)) {
        msgpack_object_print(stderr, request->parsed.data);
        fail_msg("the status is not %s", status);
    }
    return &request->parsed.data;
}

uint64_t rig_number(const msgpack_object *map, const char *key) {
    uint64_t number = 0;
    assert_true(unpack_find_uint(map, key, &number));
    return number;
}

msgpack_object_bin rig_data(const msgpack_object *reply) {
    const msgpack_object *steps = unpack_find(reply, "steps");
    if (steps)
        reply = unpack_find(unpack_find(steps->via.array.ptr, "outputs"), "out");
    return unpack_find(reply, "data")->via.bin;
}

uint64_t rig_alloc(int client, uint64_t id, uint64_t size) {
    struct rig_request *request = rig_send(client, id, 2, "command alloc size %" PRIu64, size);
    return rig_number(rig_expect(request, "ok"), "buffer");
}

/* The ids of these requests stay clear of the tests' own. */
uint64_t rig_status(int client, const char *part, const char *name) {
    static uint64_t id = 100;
    const msgpack_object *reply = rig_expect(rig_send(client, id++, 1, "command status"), "ok");
    return rig_number(part ? unpack_find(reply, part) : reply, name);
}

void rig_await_status(int client, const char *part, const char *name, uint64_t expected) {
    for (uint64_t deadline = uv_hrtime() + PATIENCE_NS; rig_status(client, part, name) != expected;
         rig_settle()) {
        if (uv_hrtime() > deadline)
            fail_msg("%s stays at %" PRIu64, name, rig_status(client, part, name));
    }
}

static void on_ready(void *context) {
    (void)context;
}

static void on_abandoned(void *context) {
    (void)context;
    fail_msg("the server gave up on its device");
}

static void on_drained(void *context) {
    (void)context;
    rig.drained = true;
}

int rig_open(void **state) {
    (void)state;
    struct error error;
    device = gpu_create(true, &error);
    if (!device || !gpu_open(device, NULL, &error))
        fail_msg("%s", error.message);
    return 0;
}

/* cmocka leaves a failed group teardown out of its result, so this ends the process itself. */
int rig_close(void **state) {
    (void)state;
    gpu_destroy(device);
    if (gpu_validation_messages())
        exit(EXIT_FAILURE);
    return 0;
}

static void start(void (*change)(struct server_settings *settings)) {
    struct error error;
    memset(&rig, 0, sizeof rig);
    assert_int_equal(uv_loop_init(&loop), 0);
    struct server_settings settings = {.device.tuning = tuning_for(&gpu_info(device)->traits),
                                       .nng_release = "none",
                                       .quotas = quotas,
                                       .device.hang_ms = PATIENCE_NS / 1000000,
                                       .on_ready = on_ready,
                                       .on_abandoned = on_abandoned,
                                       .on_drained = on_drained};
    if (change)
        change(&settings);
    assert_true(server_create(&rig.server, &loop, device, &settings, &error));
    rig.blocks = 0;
    rig.clients[0] = client_open(rig.server, geteuid(), &error);
    rig.clients[1] = client_open(rig.server, geteuid() + 1, &error);
}

int rig_start(void **state) {
    (void)state;
    start(NULL);
    return 0;
}

void rig_restart(void (*change)(struct server_settings *settings)) {
    rig_end(NULL);
    start(change);
}

/* Whatever a test did, every exchange ends. */
int rig_end(void **state) {
    (void)state;
    rig.stalled = rig.builds_stalled = rig.frees_stalled = false;
    server_stop(rig.server);
    for (uint64_t deadline = uv_hrtime() + PATIENCE_NS; !rig.drained;)
        turn(deadline);
    for (size_t i = 0; i < COUNT(rig.clients); i++) {
        if (rig.clients[i])
            client_close(rig.clients[i]);
    }
    server_close(rig.server);
    server_end_loop(&loop);
    server_destroy(rig.server);
    for (struct rig_request *request; (request = requests); free(request)) {
        assert_true(request->ended);
        requests = request->earlier;
        msgpack_sbuffer_destroy(&request->message);
        msgpack_unpacked_destroy(&request->parsed);
        free(request->reply);
    }
    return 0;
}
