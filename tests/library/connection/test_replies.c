/* A mock server gives replies that no daemon would. None may reach the caller's memory. */
#include <nng/nng.h>
#include <nng/protocol/reqrep0/rep.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "proto/pack.h"
#include "tests/library/support/support.h"

/* The reply to a job of two steps, whose first output is always right. */
struct script {
    const char *status;
    uint64_t id;
    size_t steps;
    const char *dtype;
    uint64_t length;
    size_t bytes;
    bool varies; /* the second step is `runs`, and its reply says that its length varies */
    size_t cut;  /* bytes that are missing from the message's end */
    const char *release;
};

static const struct script correct = {"ok", 2, 2, "u32", 2, 8, false, 0, "0.10.0"};

struct server {
    nng_socket socket;
    struct script script;
};

static void pack_hello(msgpack_packer *packer, const struct script *script) {
    msgpack_pack_map(packer, 4);
    pack_key_string(packer, "release", script->release);
    pack_key_string(packer, "status", "ok");
    pack_key_uint(packer, "id", 1);
    pack_key_map(packer, "limits", 2);
    pack_key_uint(packer, "message_bytes", 16 * MIB);
    pack_key_uint(packer, "in_flight", 1);
}

static void pack_result(msgpack_packer *packer, const struct script *script) {
    static const char zeroes[16];
    msgpack_pack_map(packer, 4);
    pack_key_string(packer, "status", script->status);
    pack_key_uint(packer, "id", script->id);
    pack_key_bool(packer, "a_newer_key", true);
    pack_key_array(packer, "steps", script->steps);
    for (size_t i = 0; i < script->steps; i++) {
        const struct script *output = i == 0 ? &correct : script;
        msgpack_pack_map(packer, 1);
        pack_key_map(packer, "outputs", 1);
        pack_key_map(packer, "out", 3 + output->varies);
        if (output->varies)
            pack_key_uints(packer, "varying_axes", &(uint64_t){0}, 1);
        pack_key_string(packer, "dtype", output->dtype);
        pack_key_uints(packer, "shape", &output->length, 1);
        pack_key_bin(packer, "data", output->bytes);
        msgpack_pack_bin_body(packer, zeroes, output->bytes);
    }
}

static void *serve(void *argument) {
    const struct server *server = argument;
    nng_msg *request = NULL;
    for (int turn = 0; turn < 2 && nng_recvmsg(server->socket, &request, 0) == 0; turn++) {
        nng_msg_free(request);
        msgpack_sbuffer reply = {0};
        msgpack_packer packer = {&reply, msgpack_sbuffer_write};
        if (turn == 0)
            pack_hello(&packer, &server->script);
        else
            pack_result(&packer, &server->script);
        nng_send(server->socket, reply.data, reply.size - (turn ? server->script.cut : 0), 0);
        msgpack_sbuffer_destroy(&reply);
    }
    return NULL;
}

static void assert_outcome(struct script script, vkm_status expected, const char *words) {
    char dir[] = "/tmp/vkmill-test-XXXXXX";
    char url[64];
    assert_non_null(mkdtemp(dir));
    snprintf(url, sizeof url, "ipc://%s/rpc.sock", dir);
    struct server server = {.script = script};
    pthread_t thread;
    assert_int_equal(nng_rep0_open(&server.socket), 0);
    assert_int_equal(nng_listen(server.socket, url, NULL, 0), 0);
    assert_int_equal(pthread_create(&thread, NULL, serve, &server), 0);

    uint32_t memory[] = {UNTOUCHED, UNTOUCHED, UNTOUCHED, UNTOUCHED, UNTOUCHED};
    vkm_tensor first = vkm_vector(VKM_U32, memory, 2);
    vkm_tensor second = vkm_vector(VKM_U32, memory + 2, 2);
    const vkm_step steps[] = {STEP("scan", &first, &first),
                              STEP(script.varies ? "runs" : "scan", &second, &second)};
    vkm_client *client = NULL;
    assert_ok(vkm_connect(url, &client));
    vkm_status status = vkm_run(client, steps, 2, NULL);
    vkm_close(client);
    nng_close(server.socket);
    pthread_join(thread, NULL);
    unlink(url + strlen("ipc://"));
    assert_int_equal(rmdir(dir), 0);

    assert_fails(status, expected, words);
    for (size_t i = 0; i < LENGTH_OF(memory); i++)
        assert_int_equal(memory[i], expected == VKM_OK && i < 2 + script.length ? 0 : UNTOUCHED);
}

#define assert_refused(change, status, words)                                                      \
    do {                                                                                           \
        struct script script = correct;                                                            \
        (change);                                                                                  \
        assert_outcome(script, status, words);                                                     \
    } while (0)

static void unknown_keys_are_ignored(void **state) {
    (void)state;
    assert_outcome(correct, VKM_OK, NULL);
}

static void a_wrong_reply_writes_nothing(void **state) {
    (void)state;
    assert_refused(script.bytes = 12, VKM_BAD_MESSAGE, "out of step 1");
    assert_refused(script.bytes = 4, VKM_BAD_MESSAGE, "out of step 1");
    assert_refused((script.length = 3, script.bytes = 12), VKM_BAD_MESSAGE, "out of step 1");
    assert_refused(script.dtype = "f32", VKM_BAD_MESSAGE, "out of step 1");
    assert_refused(script.dtype = "u33", VKM_BAD_MESSAGE, "out of step 1");
    assert_refused(script.steps = 1, VKM_BAD_MESSAGE, "out of step 1");
    assert_refused(script.id = 3, VKM_BAD_MESSAGE, "not to this request");
    assert_refused(script.cut = 1, VKM_BAD_MESSAGE, "the daemon's reply");
}

static void a_varying_length_stays_within_its_capacity(void **state) {
    (void)state;
    struct script varying = correct;
    varying.varies = true;
    varying.length = 1;
    assert_outcome(varying, VKM_BAD_MESSAGE, "out of step 1");
    varying.bytes = 4;
    assert_outcome(varying, VKM_OK, NULL);
    varying.length = 3;
    varying.bytes = 12;
    assert_outcome(varying, VKM_BAD_MESSAGE, "out of step 1");
    assert_refused((script.length = 1, script.bytes = 4), VKM_BAD_MESSAGE, "out of step 1");
}

static void an_unknown_status_is_a_failure(void **state) {
    (void)state;
    assert_refused(script.status = "overheated", VKM_FAILED, "overheated");
    assert_refused(script.status = "pending", VKM_FAILED, "pending");
}

static void an_older_daemon_gets_no_work(void **state) {
    (void)state;
    assert_refused(script.release = "0.1.0", VKM_NO_DAEMON, "0.1.0, is too old");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unknown_keys_are_ignored),
        cmocka_unit_test(a_wrong_reply_writes_nothing),
        cmocka_unit_test(a_varying_length_stays_within_its_capacity),
        cmocka_unit_test(an_unknown_status_is_a_failure),
        cmocka_unit_test(an_older_daemon_gets_no_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
