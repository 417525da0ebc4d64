/* Forks, and daemons that pause, stop and die. Each test starts a daemon of its own from the
 * program that the first argument names. */
#include <dirent.h>
#include <ftw.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

static const char *vkmilld;
static char home[32];
static char dir[64];
static pid_t daemon_pid;

static void start_daemon(void) {
    int ready[2];
    char ready_text[16];
    assert_int_equal(pipe(ready), 0);
    snprintf(ready_text, sizeof ready_text, "%d", ready[1]);
    daemon_pid = fork();
    assert_true(daemon_pid >= 0);
    if (daemon_pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execl(vkmilld, vkmilld, "--dir", dir, "--cache-dir", home, "--ready-fd", ready_text, NULL);
        _exit(127);
    }
    close(ready[1]);
    char newline = 0;
    assert_true(is_readable(ready[0], PATIENCE_MS));
    assert_int_equal(read(ready[0], &newline, 1), 1);
    close(ready[0]);
}

/* Signal 0 only waits. Returns the status of waitpid(). */
static int end_daemon(int signal) {
    int status = 0;
    if (daemon_pid > 0) {
        kill(daemon_pid, signal);
        waitpid(daemon_pid, &status, 0);
    }
    daemon_pid = 0;
    return status;
}

static void pause_daemon(void) {
    assert_int_equal(kill(daemon_pid, SIGSTOP), 0);
    assert_int_equal(waitpid(daemon_pid, NULL, WUNTRACED), daemon_pid);
}

static int set_up(void **state) {
    snprintf(home, sizeof home, "/tmp/vkmill-test-XXXXXX");
    assert_non_null(mkdtemp(home));
    snprintf(dir, sizeof dir, "%s/vkmill", home);
    setenv("XDG_RUNTIME_DIR", home, 1);
    setenv("VKMILL_ADDRESS", dir, 1);
    start_daemon();
    return open_client(state);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk) {
    (void)info, (void)type, (void)walk;
    return remove(path);
}

static int tear_down(void **state) {
    vkm_close(*state);
    end_daemon(SIGKILL);
    return nftw(home, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void assert_connects(const char *address) {
    vkm_client *client = NULL;
    assert_ok(vkm_connect(address, &client));
    assert_int_equal(status_number(client, "pid"), daemon_pid);
    vkm_close(client);
}

static void each_form_of_address_works(void **state) {
    (void)state;
    char url[96];
    snprintf(url, sizeof url, "ipc://%s/rpc.sock", dir);
    setenv("VKMILL_ADDRESS", home, 1);
    assert_connects(dir);
    assert_connects(url);
    /* The variable has the last word, although the user's directory has a daemon. */
    vkm_client *client = NULL;
    assert_fails(vkm_connect(NULL, &client), VKM_NO_DAEMON, home);
    unsetenv("VKMILL_ADDRESS");
    assert_connects(NULL);
}

static int count_descriptors(void) {
    int count = 0;
    DIR *listing = opendir("/proc/self/fd");
    while (listing && readdir(listing))
        count++;
    assert_true(listing && closedir(listing) == 0);
    return count;
}

static void closing_leaves_nothing_open(void **state) {
    const int before = count_descriptors();
    for (int round = 0; round < 20; round++) {
        vkm_client *client = NULL;
        vkm_job *job = NULL;
        int fd = -1;
        assert_fails(vkm_connect(home, &client), VKM_NO_DAEMON, home);
        assert_ok(vkm_connect(dir, &client));
        assert_ok(vkm_poll_fd(client, &fd));
        vkm_tensor x = resident_vector(client, 1000);
        assert_ok(vkm_submit(client, &STEP("scan", &x, &x), 1, NULL, &job));
        assert_ok(vkm_wait(job, PATIENCE_MS));
        for (int i = 0; i < round; i++)
            assert_ok(vkm_submit(client, &STEP("scan", &x, &x), 1, NULL, &job));
        vkm_close(client);
    }
    /* nng closes a socket's descriptor on one of its own threads. */
    for (int waited_ms = 0; count_descriptors() > before; waited_ms++) {
        assert_true(waited_ms < PATIENCE_MS);
        usleep(1000);
    }
    await_buffers(*state, 0);
}

static void a_forked_child_is_refused_and_harms_nothing(void **state) {
    int fd = -1;
    vkm_job *job = NULL;
    vkm_tensor x = resident_vector(*state, 1);
    assert_ok(vkm_submit(*state, &STEP("scan", &x, &x, vkm_int("initial", 4)), 1, NULL, &job));
    assert_ok(vkm_poll_fd(*state, &fd));
    assert_true(is_readable(fd, PATIENCE_MS));

    uint32_t value = 0;
    pid_t child = fork();
    if (child == 0) {
        vkm_client *fresh = NULL;
        vkm_buffer *buffer = NULL;
        vkm_arg *facts = NULL;
        const vkm_status results[] = {
            vkm_connect(dir, &fresh),
            vkm_scan(*state, &x, &x, NULL),
            vkm_describe(*state, &STEP("scan", &x, &x), 1),
            vkm_wait(job, -1),
            vkm_buffer_alloc(*state, 4, &buffer),
            vkm_buffer_write(x.buffer, 0, &value, sizeof value),
            vkm_buffer_read(x.buffer, 0, &value, sizeof value),
            vkm_query(*state, "status", &facts),
            vkm_poll_fd(*state, &fd),
            vkm_stop_daemon(*state),
        };
        vkm_job_free(job);
        vkm_buffer_free(x.buffer);
        vkm_close(*state);
        int wrong = 0;
        for (size_t i = 0; i < LENGTH_OF(results); i++)
            wrong += results[i] != VKM_FORKED;
        _exit(wrong);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_true(is_readable(fd, 0));
    assert_ok(vkm_wait(job, 0));
    assert_ok(vkm_buffer_read(x.buffer, 0, &value, sizeof value));
    assert_int_equal(value, 4);
}

static void a_wait_can_run_out(void **state) {
    uint32_t value = 1;
    vkm_tensor x = vkm_vector(VKM_U32, &value, 1);
    vkm_job *job = NULL;
    pause_daemon();
    assert_ok(vkm_submit(*state, &STEP("scan", &x, &x, vkm_int("initial", 1)), 1, NULL, &job));
    assert_fails(vkm_wait(job, 0), VKM_PENDING, "not ended");
    assert_fails(vkm_wait(job, 20), VKM_PENDING, "not ended");
    kill(daemon_pid, SIGCONT);
    assert_ok(vkm_wait(job, PATIENCE_MS));
    assert_int_equal(value, 2);
}

struct flood {
    vkm_client *client;
    vkm_tensor x;
    vkm_job *jobs[256];
    atomic_size_t count;
    vkm_status status;
};

static void *submit_until_refused(void *argument) {
    struct flood *flood = argument;
    vkm_job *job = NULL;
    while (!(flood->status =
                 vkm_submit(flood->client, &STEP("scan", &flood->x, &flood->x), 1, NULL, &job)) &&
           flood->count < LENGTH_OF(flood->jobs)) {
        flood->jobs[flood->count] = job;
        flood->count++;
    }
    return NULL;
}

/* Exactly `room` jobs go to a paused daemon. Its death releases the next, and fails them all. */
static void flood_and_kill(vkm_client *client, size_t length, size_t room) {
    uint32_t *values = varied_values(length);
    struct flood flood = {.client = client, .x = vkm_vector(VKM_U32, values, length)};
    int fd = -1;
    assert_ok(vkm_poll_fd(client, &fd));
    pause_daemon();
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, submit_until_refused, &flood), 0);
    for (int waited_ms = 0; flood.count < room && waited_ms < PATIENCE_MS; waited_ms++)
        usleep(1000);
    bool answered_early = is_readable(fd, 100);
    end_daemon(SIGKILL);
    pthread_join(thread, NULL);

    assert_false(answered_early);
    assert_int_equal(flood.count, room);
    assert_int_equal(flood.status, VKM_NO_DAEMON);
    assert_true(is_readable(fd, 1000));
    for (size_t i = 0; i < room; i++)
        assert_fails(vkm_wait(flood.jobs[i], 1000), VKM_NO_DAEMON, "ended");
    assert_false(is_readable(fd, 0));
    free(values);
}

static void death_releases_a_full_window_of_requests(void **state) {
    flood_and_kill(*state, 1, 256);
}

/* Each job counts 3 MiB out and 3 MiB back, against 64 MiB. */
static void death_releases_a_full_window_of_bytes(void **state) {
    flood_and_kill(*state, 3 * MIB / sizeof(uint32_t), 10);
}

static void a_client_stays_dead_beside_a_new_daemon(void **state) {
    uint32_t value = 0;
    vkm_tensor x = resident_vector(*state, 1);
    assert_ok(vkm_stop_daemon(*state));
    assert_int_equal(end_daemon(0), 0);
    start_daemon();
    assert_connects(dir);
    assert_fails(vkm_scan(*state, &x, &x, NULL), VKM_NO_DAEMON, "ended");
    assert_fails(vkm_buffer_read(x.buffer, 0, &value, sizeof value), VKM_NO_DAEMON, "ended");
    assert_fails(vkm_stop_daemon(*state), VKM_NO_DAEMON, "ended");
    vkm_buffer_free(x.buffer);
    assert_connects(dir);
}

#define daemon_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(int argc, char **argv) {
    if (argc != 2)
        return 2;
    vkmilld = argv[1];
    const struct CMUnitTest tests[] = {
        daemon_test(each_form_of_address_works),
        daemon_test(closing_leaves_nothing_open),
        daemon_test(a_forked_child_is_refused_and_harms_nothing),
        daemon_test(a_wait_can_run_out),
        daemon_test(death_releases_a_full_window_of_requests),
        daemon_test(death_releases_a_full_window_of_bytes),
        daemon_test(a_client_stays_dead_beside_a_new_daemon),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
