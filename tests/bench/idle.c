/* vkmill-bench-idle holds idle clients of a daemon, for the benchmark to see what they cost.
 *
 * It prints the device's name, kind and driver, a line each. Then for each number that it reads it
 * connects that many more clients, and has each run two small jobs. Its first client then runs a
 * burst of them, which starts the polling kernel. It prints the bytes of device memory that the
 * daemon uses and that it has reserved, a line each. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <vkmill.h>

#define MAX_CLIENTS 256
#define JOBS_EACH 2
#define BURST_JOBS 500
#define ELEMENTS 1024

static vkm_client *clients[MAX_CLIENTS];
static size_t client_count;

static void close_clients(void) {
    while (client_count)
        vkm_close(clients[--client_count]);
}

static _Noreturn void fail(const char *message) {
    fprintf(stderr, "vkmill-bench-idle: %s\n", message);
    close_clients();
    exit(EXIT_FAILURE);
}

static void check(vkm_status status) {
    if (status != VKM_OK)
        fail(vkm_last_error());
}

static vkm_client *add_client(const char *address) {
    if (client_count == MAX_CLIENTS)
        fail("too many clients");
    check(vkm_connect(address, &clients[client_count]));
    return clients[client_count++];
}

static void run_jobs(vkm_client *client, uint32_t count) {
    for (uint32_t step = 1; step <= count; step++) {
        uint32_t numbers[ELEMENTS], sums[ELEMENTS] = {0};
        for (size_t i = 0; i < ELEMENTS; i++)
            numbers[i] = step;
        vkm_tensor x = vkm_vector(VKM_U32, numbers, ELEMENTS);
        vkm_tensor out = vkm_vector(VKM_U32, sums, ELEMENTS);
        check(vkm_scan(client, &x, &out, NULL));
        for (size_t i = 0; i < ELEMENTS; i++)
            if (sums[i] != step * (i + 1))
                fail("wrong result");
    }
}

/* Prints the named facts of the daemon's status, a line each. */
static void print_status(const char *const *names) {
    vkm_arg *facts;
    check(vkm_query(clients[0], "status", &facts));
    for (; *names; names++) {
        const vkm_arg *fact = vkm_arg_find(facts, *names);
        if (!fact)
            fail("the daemon's status lacks a fact");
        if (fact->kind == VKM_ARG_TEXT)
            puts(fact->value.text);
        else
            printf("%" PRIu64 "\n", fact->value.u);
    }
    vkm_facts_free(facts);
    fflush(stdout);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("Usage: vkmill-bench-idle ADDRESS\n", stderr);
        return 2;
    }
    add_client(argv[1]);
    print_status((const char *[]){"device.name", "device.kind", "device.driver", NULL});
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        for (unsigned long more = strtoul(line, NULL, 10); more; more--)
            run_jobs(add_client(argv[1]), JOBS_EACH);
        run_jobs(clients[0], BURST_JOBS);
        print_status((const char *[]){"memory.used_bytes", "memory.reserved_bytes", NULL});
    }
    close_clients();
    return EXIT_SUCCESS;
}
