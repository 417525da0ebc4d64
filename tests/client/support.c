#include "support.h"

#include <poll.h>

void check_status(vkm_status actual, vkm_status expected, const char *words, const char *file,
                  int line) {
    if (actual == expected && (!words || strstr(vkm_last_error(), words)))
        return;
    print_error("expected %s \"%s\", got %s \"%s\"\n", vkm_status_name(expected),
                words ? words : "", vkm_status_name(actual), actual ? vkm_last_error() : "");
    _fail(file, line);
}

int open_client(void **state) {
    vkm_client *client = NULL;
    assert_non_null(getenv("VKMILL_ADDRESS"));
    assert_ok(vkm_connect(NULL, &client));
    *state = client;
    return 0;
}

int close_client(void **state) {
    await_buffers(*state, 0);
    vkm_close(*state);
    return 0;
}

uint64_t status_number(vkm_client *client, const char *name) {
    vkm_arg *facts = NULL;
    assert_ok(vkm_query(client, "status", &facts));
    const vkm_arg *fact = vkm_arg_find(facts, name);
    assert_true(fact && fact->kind == VKM_ARG_UINT);
    uint64_t number = fact ? fact->value.u : 0;
    vkm_facts_free(facts);
    return number;
}

void await_buffers(vkm_client *client, uint64_t count) {
    const int pause_ms = 5;
    for (int waited = 0; status_number(client, "buffers") != count; waited += pause_ms) {
        assert_true(waited < PATIENCE_MS);
        poll(NULL, 0, pause_ms);
    }
}

vkm_tensor resident_vector(vkm_client *client, uint64_t length) {
    vkm_tensor tensor = vkm_vector(VKM_U32, NULL, length);
    assert_ok(vkm_buffer_alloc(client, length * sizeof(uint32_t), &tensor.buffer));
    return tensor;
}

uint32_t *varied_values(size_t count) {
    uint32_t *values = malloc(count * sizeof *values);
    assert_non_null(values);
    for (size_t i = 0; i < count; i++)
        values[i] = (uint32_t)((i + 1) * UINT64_C(0x9E3779B97F4A7C15) >> 40);
    return values;
}

void assert_running_sum(const uint32_t *values, const uint32_t *sums, size_t count) {
    uint32_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += values[i];
        if (sums[i] != sum)
            fail_msg("element %zu is %u, not %u", i, sums[i], sum);
    }
}

void assert_serves(vkm_client *client) {
    const uint32_t values[] = {3, 1, 4};
    uint32_t sums[3] = {0};
    vkm_tensor x = vkm_vector(VKM_U32, values, 3);
    vkm_tensor out = vkm_vector(VKM_U32, sums, 3);
    assert_ok(vkm_scan(client, &x, &out, NULL));
    assert_running_sum(values, sums, 3);
}

bool is_readable(int fd, int timeout_ms) {
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) == 1;
}
