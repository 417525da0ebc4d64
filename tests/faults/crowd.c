/* vkmill-crowd kill|gather COUNT ADDRESS... starts many client processes, which take the addresses
 * in turn and check every result. With `kill`, a few run at a time, and each is killed at a random
 * moment. With `gather`, all connect, the program prints a line, and all start work once it has
 * read a line. */
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <vkmill.h>

#define VICTIMS_AT_ONCE 4
#define LONGEST_LIFE_NS 8000000
#define GATHERED_JOBS 4
#define SHORT 256
#define LONG 65536 /* more than a ring or a socket holds */

static uint32_t values[LONG];

static void require(bool holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "vkmill-crowd: %s: %s\n", what, vkm_last_error());
    _exit(EXIT_FAILURE);
}

static void check_sums(const uint32_t *sums, size_t length, uint32_t value) {
    for (size_t i = 0; i < length; i++)
        require(sums[i] == (uint32_t)(i + 1) * value, "a wrong result");
}

static uint32_t fill(uint32_t *place, size_t length) {
    uint32_t value = (uint32_t)lrand48();
    for (size_t i = 0; i < length; i++)
        place[i] = value;
    return value;
}

static void scan_ordinary(vkm_client *client, size_t length) {
    uint32_t value = fill(values, length);
    vkm_tensor x = vkm_vector(VKM_U32, values, length);
    require(vkm_scan(client, &x, &x, NULL) == VKM_OK, "a scan");
    check_sums(values, length, value);
}

/* Scans a buffer, and then frees it with jobs still in flight on it. */
static void scan_buffer(vkm_client *client, bool shared) {
    const size_t size = SHORT * sizeof *values;
    uint32_t value = fill(values, SHORT);
    vkm_tensor x = vkm_vector(VKM_U32, NULL, SHORT);
    require((shared ? vkm_buffer_alloc_shared : vkm_buffer_alloc)(client, size, &x.buffer) ==
                    VKM_OK &&
                vkm_buffer_write(x.buffer, 0, values, size) == VKM_OK &&
                vkm_scan(client, &x, &x, NULL) == VKM_OK &&
                vkm_buffer_read(x.buffer, 0, values, size) == VKM_OK,
            "a scan of a buffer");
    check_sums(values, SHORT, value);
    const vkm_step step = {"scan", VKM_ARGS(vkm_input("x", &x), vkm_output("out", &x))};
    for (int i = 0; i < 4; i++) {
        vkm_job *job;
        require(vkm_submit(client, &step, 1, NULL, &job) == VKM_OK, "a submission");
        vkm_job_free(job);
    }
    vkm_buffer_free(x.buffer);
}

static void schedule_death(void) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    const struct itimerspec when = {.it_value.tv_nsec = 1 + lrand48() % LONGEST_LIFE_NS};
    timer_t timer;
    require(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 &&
                timer_settime(timer, 0, &when, NULL) == 0,
            "a timer");
}

static _Noreturn void run_victim(const char *address) {
    vkm_client *client;
    bool dies_early = lrand48() % 4 == 0;
    if (dies_early)
        schedule_death();
    require(vkm_connect(address, &client) == VKM_OK, "connecting");
    if (!dies_early && lrand48() % 2) /* However busy the machine is, some get to work. */
        scan_buffer(client, false);
    if (!dies_early)
        schedule_death();
    for (;;) {
        long choice = lrand48() % 4;
        if (choice < 2)
            scan_ordinary(client, choice ? SHORT : LONG);
        else
            scan_buffer(client, choice == 2 && !strstr(address, "://"));
    }
}

/* Closes `ready` once it has connected, and starts work when the pipe `go` is closed. */
static _Noreturn void run_member(const char *address, int ready, int go) {
    vkm_client *client;
    char byte = 0;
    require(vkm_connect(address, &client) == VKM_OK, "connecting");
    close(ready);
    require(read(go, &byte, 1) == 0, "waiting");
    for (int i = 0; i < GATHERED_JOBS; i++)
        scan_ordinary(client, SHORT);
    vkm_close(client);
    _exit(EXIT_SUCCESS);
}

static bool fork_is_child(long number) {
    pid_t pid = fork();
    require(pid >= 0, "forking");
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        srand48(number);
    }
    return pid == 0;
}

static void reap(int expected_status) {
    int status = -1;
    require(wait(&status) > 0 && status == expected_status, "a client ended in another way");
}

int main(int argc, char **argv) {
    require(argc >= 4, "usage: vkmill-crowd kill|gather COUNT ADDRESS...");
    long count = strtol(argv[2], NULL, 10);
    char **addresses = argv + 3;
    if (strcmp(argv[1], "kill") == 0) {
        for (long i = 0; i < count + VICTIMS_AT_ONCE; i++) {
            if (i >= VICTIMS_AT_ONCE)
                reap(SIGKILL);
            if (i < count && fork_is_child(i))
                run_victim(addresses[i % (argc - 3)]);
        }
        return EXIT_SUCCESS;
    }
    int ready[2], go[2];
    require(pipe(ready) == 0 && pipe(go) == 0, "a pipe");
    for (long i = 0; i < count; i++) {
        if (fork_is_child(i)) {
            close(go[1]);
            run_member(addresses[i % (argc - 3)], ready[1], go[0]);
        }
    }
    char byte = 0;
    close(ready[1]);
    require(read(ready[0], &byte, 1) == 0 && write(STDOUT_FILENO, "\n", 1) == 1 && getchar() != EOF,
            "gathering");
    close(go[1]);
    for (long i = 0; i < count; i++)
        reap(0);
    return EXIT_SUCCESS;
}
