#include "tests/library/support/support.h"

#include <dirent.h>
#include <poll.h>
#include <stdio.h>

bool on_lane = true;

void check_status(vkm_status actual, vkm_status expected, const char *words, const char *file,
                  int line) {
    if (actual == expected && (!words || strstr(vkm_last_error(), words)))
        return;
    print_error("expected %s \"%s\", got %s \"%s\"\n", vkm_status_name(expected),
                words ? words : "", vkm_status_name(actual), actual ? vkm_last_error() : "");
    _fail(file, line);
}

const char *daemon_address(bool lane) {
    static char url[128];
    const char *dir = getenv("VKMILL_ADDRESS");
    assert_non_null(dir);
    snprintf(url, sizeof url, "ipc://%s/rpc.sock", dir);
    return lane ? dir : url;
}

vkm_client *new_client(void) {
    vkm_client *client = NULL;
    assert_ok(vkm_connect(daemon_address(on_lane), &client));
    return client;
}

int open_client(void **state) {
    *state = new_client();
    return 0;
}

int close_client(void **state) {
    /* Staging's buffers last as long as their client. */
    if (on_lane) {
        vkm_close(*state);
        *state = new_client();
    }
    await_status(*state, "buffers", 0);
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

void await_status(vkm_client *client, const char *name, uint64_t number) {
    const int pause_ms = 5;
    for (int waited = 0; status_number(client, name) != number; waited += pause_ms) {
        assert_true(waited < TIMEOUT_MS);
        poll(NULL, 0, pause_ms);
    }
}

vkm_tensor resident_vector(vkm_client *client, uint64_t length) {
    vkm_tensor tensor = vkm_vector(VKM_U32, NULL, length);
    assert_ok(vkm_buffer_alloc(client, length * sizeof(uint32_t), &tensor.buffer));
    return tensor;
}

vkm_job *submit_add(vkm_client *client, vkm_tensor *x, uint32_t amount) {
    vkm_job *job = NULL;
    assert_ok(vkm_submit(client, &STEP("scan", x, x, vkm_uint("initial", amount)), 1, NULL, &job));
    return job;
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

int count_entries(const char *path) {
    int count = 0;
    DIR *listing = opendir(path);
    for (struct dirent *entry = NULL; listing && (entry = readdir(listing));)
        count += entry->d_name[0] != '.';
    assert_true(listing && closedir(listing) == 0);
    return count;
}

int count_mappings(size_t size, void **last) {
    int count = 0;
    char line[512];
    FILE *maps = fopen("/proc/self/maps", "re");
    while (maps && fgets(line, sizeof line, maps)) {
        void *start = NULL;
        void *end = NULL;
        if (!strstr(line, "memfd:vkmill") || sscanf(line, "%p-%p", &start, &end) != 2 ||
            (size && (uintptr_t)end - (uintptr_t)start != size))
            continue;
        count++;
        if (last)
            *last = start;
    }
    assert_true(maps && fclose(maps) == 0);
    return count;
}
