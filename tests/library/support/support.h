/* What the library's tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <vkmill.h>

#include <cmocka.h>

#define MIB (UINT64_C(1) << 20)
#define LENGTH_OF(array) (sizeof(array) / sizeof *(array))
/* Only a test that hangs waits this long. */
#define TIMEOUT_MS 60000
/* Tests fill memory that must not be written with this value. */
#define UNTOUCHED 0xA5A5A5A5u

/* assert_fails() checks that the call gives the status, and a last error that has these words. */
#define assert_fails(call, status, words) check_status(call, status, words, __FILE__, __LINE__)
#define assert_ok(call) assert_fails(call, VKM_OK, NULL)
void check_status(vkm_status actual, vkm_status expected, const char *words, const char *file,
                  int line);

/* Tests connect through the lane, except in the second half of run_through_both_transports(). */
extern bool on_lane;
#define run_through_both_transports(tests)                                                         \
    (cmocka_run_group_tests_name("lane", tests, NULL, NULL) ||                                     \
     (on_lane = false, cmocka_run_group_tests_name("nng", tests, NULL, NULL)))
/* daemon_address() gives $VKMILL_ADDRESS, or its nng URL, which is valid until the next call. */
const char *daemon_address(bool lane);
vkm_client *new_client(void);

/* client_test() gives a test a client of $VKMILL_ADDRESS, and checks that it leaks no buffer. */
#define client_test(test) cmocka_unit_test_setup_teardown(test, open_client, close_client)
int open_client(void **state);
int close_client(void **state);

/* STEP() makes a step from `x` to `out`, with or without options. */
#define STEP(operation, x, ...)                                                                    \
    ((vkm_step){operation, VKM_ARGS(vkm_input("x", x), STEP_OUTPUT(__VA_ARGS__, vkm_end()))})
#define STEP_OUTPUT(out, ...) vkm_output("out", out), __VA_ARGS__

/* NUMBERS() makes a u32 vector of these numbers, which lasts to the end of the block. */
#define NUMBERS(...)                                                                               \
    vkm_vector(VKM_U32, (uint32_t[]){__VA_ARGS__}, LENGTH_OF(((uint32_t[]){__VA_ARGS__})))
/* assert_numbers() checks that the memory starts with these u32 values. */
#define assert_numbers(memory, ...)                                                                \
    assert_memory_equal(memory, ((uint32_t[]){__VA_ARGS__}), sizeof((uint32_t[]){__VA_ARGS__}))

/* status_number() gives a number from the daemon's status, and await_status() waits for one. */
uint64_t status_number(vkm_client *client, const char *name);
void await_status(vkm_client *client, const char *name, uint64_t number);
/* resident_vector() makes a u32 vector in a new buffer. */
vkm_tensor resident_vector(vkm_client *client, uint64_t length);
/* submit_add() starts adding `amount` to the running sum of `x`, in place. */
vkm_job *submit_add(vkm_client *client, vkm_tensor *x, uint32_t amount);
/* varied_values() gives the same varied numbers on every call. The caller frees them. */
uint32_t *varied_values(size_t count);
void assert_running_sum(const uint32_t *values, const uint32_t *sums, size_t count);
/* assert_serves() checks that the client can run a job. */
void assert_serves(vkm_client *client);
bool is_readable(int fd, int timeout_ms);
/* count_entries() counts the files in a directory, such as /proc/self/fd, but not "." or "..". */
int count_entries(const char *path);
/* count_mappings() counts this process's mappings of the library's memfds that have `size` bytes,
 * or any size for 0. Unless `last` is NULL, it also gives the address of the last of them. */
int count_mappings(size_t size, void **last);
