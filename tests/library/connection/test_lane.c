/* What only the lane has: shared buffers and staging. The daemon accepts 96 MiB of them. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include "tests/library/support/support.h"

#define SHARED_LIMIT (96 * MIB)
#define STAGING_LIMIT (64 * MIB)
#define SHARED_BYTES "shared_memory.used_bytes"

static vkm_tensor shared_vector(vkm_client *client, uint64_t length) {
    vkm_tensor tensor = vkm_vector(VKM_U32, NULL, length);
    assert_ok(vkm_buffer_alloc_shared(client, length * sizeof(uint32_t), &tensor.buffer));
    return tensor;
}

static void no_thread_is_started(void **state) {
    int fd = -1;
    assert_ok(vkm_poll_fd(*state, &fd));
    shared_vector(*state, 1);
    assert_serves(*state);
    assert_int_equal(count_entries("/proc/self/task"), 1);
}

static void kernels_use_a_shared_buffer(void **state) {
    enum { LENGTH = 1000 };
    uint32_t *values = varied_values(LENGTH);
    vkm_tensor x = shared_vector(*state, 2 * LENGTH + 2);
    uint32_t *memory = vkm_buffer_data(x.buffer);
    assert_int_equal((uintptr_t)memory % (uintptr_t)getpagesize(), 0);
    assert_int_equal(vkm_buffer_size(x.buffer), (2 * LENGTH + 2) * sizeof *memory);
    memcpy(memory, values, LENGTH * sizeof *values);
    x.shape[0] = LENGTH;
    vkm_tensor out = x;
    out.offset = (LENGTH + 1) * sizeof *memory;
    assert_ok(vkm_scan(*state, &x, &out, NULL));
    assert_running_sum(values, memory + LENGTH + 1, LENGTH);
    assert_int_equal(memory[LENGTH] | memory[2 * LENGTH + 1], 0);
    out.offset += 2 * sizeof *memory;
    assert_fails(vkm_scan(*state, &x, &out, NULL), VKM_BAD_ARGUMENT, "past a buffer");

    /* The job outlives the buffer, and this process's mapping of it. */
    vkm_job *job = NULL;
    uint32_t sums[LENGTH];
    out = vkm_vector(VKM_U32, sums, LENGTH);
    assert_ok(vkm_submit(*state, &STEP("scan", &x, &out), 1, NULL, &job));
    vkm_buffer_free(x.buffer);
    assert_ok(vkm_wait(job, TIMEOUT_MS));
    assert_running_sum(values, sums, LENGTH);
    assert_null(vkm_buffer_data(resident_vector(*state, 1).buffer));
    free(values);
}

static void reads_and_writes_keep_their_order_with_jobs(void **state) {
    const size_t lengths[] = {1000, MIB + 3};
    for (size_t i = 0; i < LENGTH_OF(lengths); i++) {
        const size_t size = lengths[i] * sizeof(uint32_t);
        uint32_t *values = varied_values(lengths[i]);
        uint32_t *sums = malloc(size);
        vkm_tensor x = shared_vector(*state, lengths[i]);
        vkm_job_free(submit_add(*state, &x, 9));
        assert_ok(vkm_buffer_write(x.buffer, 0, values, size));
        assert_int_equal(memcmp(vkm_buffer_data(x.buffer), values, size), 0);
        vkm_job_free(submit_add(*state, &x, 0));
        assert_ok(vkm_buffer_read(x.buffer, 0, sums, size));
        assert_running_sum(values, sums, lengths[i]);
        free(sums);
        free(values);
    }
}

static void impossible_sizes_are_refused(void **state) {
    vkm_buffer *buffer = NULL;
    assert_fails(vkm_buffer_alloc_shared(*state, UINT64_MAX, &buffer), VKM_TOO_LARGE, "limit");
    assert_fails(vkm_buffer_alloc_shared(*state, UINT64_C(1) << 48, &buffer), VKM_NO_MEMORY, "");
    assert_fails(vkm_buffer_alloc_shared(*state, MIB * MIB, &buffer), VKM_NO_MEMORY, "");
    assert_fails(vkm_buffer_alloc_shared(*state, SHARED_LIMIT + 1, &buffer), VKM_NO_MEMORY, "");

    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){MIB, before.rlim_max}), 0);
    vkm_status status = vkm_buffer_alloc_shared(*state, MIB + 1, &buffer);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
    assert_fails(status, VKM_NO_MEMORY, "ulimit");

    assert_null(buffer);
    assert_int_equal(count_mappings(0, NULL), 1); /* the rings */
    assert_ok(vkm_buffer_alloc_shared(*state, 0, &buffer));
    assert_serves(*state);
}

/* The caller asked for no shared memory, so the error says what it is for. */
static void a_limit_on_files_is_explained_by_connect(void **state) {
    struct rlimit before;
    vkm_client *client = NULL;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, before.rlim_max}), 0);
    vkm_status status = vkm_connect(NULL, &client);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
    assert_fails(status, VKM_NO_MEMORY, "cannot connect to");
    assert_non_null(strstr(vkm_last_error(), "ulimit -f"));
    assert_serves(*state);
}

/* Sizes differ, so a descriptor that went to another's request would be refused. */
static void *share_buffers(void *client) {
    static _Atomic uint64_t pages;
    for (int round = 0; round < 4; round++) {
        vkm_buffer *buffer = NULL;
        if (vkm_buffer_alloc_shared(client, ++pages * 4096, &buffer) != VKM_OK)
            return NULL;
        vkm_buffer_free(buffer);
    }
    return client;
}

static void many_threads_share_buffers_at_once(void **state) {
    const int descriptors = count_entries("/proc/self/fd");
    pthread_t threads[24];
    for (size_t i = 0; i < LENGTH_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, share_buffers, *state), 0);
    size_t succeeded = 0;
    for (size_t i = 0; i < LENGTH_OF(threads); i++) {
        void *result = NULL;
        pthread_join(threads[i], &result);
        succeeded += result != NULL;
    }
    assert_int_equal(succeeded, LENGTH_OF(threads));
    assert_int_equal(count_entries("/proc/self/fd"), descriptors);
}

static void staging_starts_with_the_second_job_and_is_reused(void **state) {
    await_status(*state, SHARED_BYTES, 0);
    assert_serves(*state);
    assert_int_equal(status_number(*state, SHARED_BYTES), 0);
    assert_serves(*state);
    await_status(*state, SHARED_BYTES, 64 << 10);
    for (int i = 0; i < 500; i++)
        assert_serves(*state);
    uint32_t value = 0;
    vkm_tensor x = vkm_vector(VKM_U32, &value, 1);
    for (int i = 0; i < 500; i++) {
        vkm_job_free(submit_add(*state, &x, 1));
        if (i % 100 == 0)
            assert_serves(*state);
    }
    assert_int_equal(status_number(*state, SHARED_BYTES), 64 << 10);
}

/* No job is waited for until all are submitted. Some are freed at once, and would spoil the next
 * one's result if their extent of staging were given away too early. */
static void scan_many(vkm_client *client, size_t count, size_t length) {
    uint32_t *values = varied_values(length + count);
    uint32_t *sums = calloc(count * length, sizeof *sums);
    vkm_job **jobs = calloc(count, sizeof *jobs);
    for (size_t i = 0; i < count; i++) {
        vkm_tensor x = vkm_vector(VKM_U32, values + i, length);
        vkm_tensor out = vkm_vector(VKM_U32, sums + i * length, length);
        if (i % 8 == 0)
            vkm_job_free(submit_add(client, &out, 1));
        assert_ok(vkm_submit(client, &STEP("scan", &x, &out), 1, NULL, &jobs[i]));
    }
    for (size_t i = 0; i < count; i++) {
        assert_ok(vkm_wait(jobs[i], TIMEOUT_MS));
        assert_running_sum(values + i, sums + i * length, length);
        vkm_job_free(jobs[i]);
    }
    free(jobs);
    free(sums);
    free(values);
}

static void staging_grows_under_many_jobs(void **state) {
    scan_many(*state, 500, 1000);
    scan_many(*state, 12, 50000);
}

/* A job holds its extent of staging until it is waited for, even one that the daemon refuses. */
static void full_staging_delays_no_job(void **state) {
    uint32_t *values = varied_values(MIB);
    vkm_tensor x = vkm_vector(VKM_U32, values, MIB);
    await_status(*state, SHARED_BYTES, 0);
    for (uint64_t tries = 0, beyond = 0; beyond <= STAGING_LIMIT; tries++) {
        assert_true(tries < 1000);
        vkm_job *job = NULL;
        assert_ok(vkm_submit(*state, &STEP("scan", &x, &x, vkm_int("axis", 1)), 1, NULL, &job));
        if (status_number(*state, SHARED_BYTES) >= STAGING_LIMIT)
            beyond += MIB * sizeof *values;
    }
    scan_many(*state, 300, 1000);
    assert_int_equal(status_number(*state, SHARED_BYTES), STAGING_LIMIT);
    free(values);
}

static void refused_staging_fails_nothing(void **state) {
    await_status(*state, SHARED_BYTES, 0);
    shared_vector(*state, SHARED_LIMIT / sizeof(uint32_t));
    scan_many(*state, 300, 1000);
    scan_many(*state, 1, MIB + 1);
    assert_int_equal(status_number(*state, SHARED_BYTES), SHARED_LIMIT);
}

static void ignore(int signal) {
    (void)signal;
}

static void signals_interrupt_nothing(void **state) {
    assert_int_equal(sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL), 0);
    assert_int_equal(setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL), 0);
    for (int round = 0; round < 10; round++) {
        vkm_client *client = new_client();
        assert_serves(client);
        scan_many(client, 2, 20000);
        vkm_close(client);
    }
    assert_int_equal(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL), 0);
    assert_serves(*state);
}

static void a_closed_standard_stream_stays_closed(void **state) {
    (void)state;
    int fd = -1;
    int saved = dup(STDIN_FILENO);
    close(STDIN_FILENO);
    vkm_client *client = new_client();
    assert_ok(vkm_poll_fd(client, &fd));
    assert_int_equal(fcntl(STDIN_FILENO, F_GETFD), -1);
    assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
    assert_serves(client);
    vkm_close(client);
    dup2(saved, STDIN_FILENO);
    close(saved);
}

/* On the lane the first rounds go inline, and the later ones through staging. */
static void both_transports_give_the_same_bits(void **state) {
    enum { LENGTH = 5003 };
    static float floats[LENGTH], expected[LENGTH], sums[LENGTH];
    for (size_t i = 0; i < LENGTH; i++)
        floats[i] = 1 / (float)(i + 3);
    vkm_client *other = NULL;
    vkm_buffer *buffer = NULL;
    vkm_tensor x = vkm_vector(VKM_F32, floats, LENGTH);
    vkm_tensor out = vkm_vector(VKM_F32, expected, LENGTH);
    assert_ok(vkm_connect(daemon_address(false), &other));
    assert_ok(vkm_scan(other, &x, &out, NULL));
    assert_fails(vkm_buffer_alloc_shared(other, 4, &buffer), VKM_UNSUPPORTED, "directory");
    vkm_close(other);
    for (int round = 0; round < 5; round++) {
        out.data = memset(sums, 0, sizeof sums);
        assert_ok(vkm_scan(*state, &x, &out, NULL));
        assert_memory_equal(sums, expected, sizeof sums);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        client_test(no_thread_is_started),
        client_test(kernels_use_a_shared_buffer),
        client_test(reads_and_writes_keep_their_order_with_jobs),
        client_test(impossible_sizes_are_refused),
        client_test(a_limit_on_files_is_explained_by_connect),
        client_test(many_threads_share_buffers_at_once),
        client_test(staging_starts_with_the_second_job_and_is_reused),
        client_test(staging_grows_under_many_jobs),
        client_test(full_staging_delays_no_job),
        client_test(refused_staging_fails_nothing),
        client_test(signals_interrupt_nothing),
        client_test(a_closed_standard_stream_stays_closed),
        client_test(both_transports_give_the_same_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
