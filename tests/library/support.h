/* What the library's tests share. */
#ifndef TESTS_CLIENT_SUPPORT_H
#define TESTS_CLIENT_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <vkmill.h>

#include <cmocka.h>

#define MIB (UINT64_C(1) << 20)
#define LENGTH_OF(array) (sizeof(array) / sizeof *(array))
/* Only a hang takes this long. */
#define PATIENCE_MS 60000
/* What memory holds that must not be written. */
#define UNTOUCHED 0xA5A5A5A5u

/* The call gives this status, and a last error with these words in it. */
#define assert_fails(call, status, words) check_status(call, status, words, __FILE__, __LINE__)
#define assert_ok(call) assert_fails(call, VKM_OK, NULL)
void check_status(vkm_status actual, vkm_status expected, const char *words, const char *file,
                  int line);

/* The door that the tests take: the lane, but in the second half of run_through_both_doors(). */
extern bool on_lane;
#define run_through_both_doors(tests)                                                              \
    (cmocka_run_group_tests_name("lane", tests, NULL, NULL) ||                                     \
     (on_lane = false, cmocka_run_group_tests_name("nng", tests, NULL, NULL)))
/* Of the daemon in $VKMILL_ADDRESS. Valid until the next call. */
const char *address_of_door(bool lane);
vkm_client *new_client(void);

/* A test whose state is a client of $VKMILL_ADDRESS, and which leaves no buffer behind. */
#define client_test(test) cmocka_unit_test_setup_teardown(test, open_client, close_client)
int open_client(void **state);
int close_client(void **state);

/* A step from `x` to `out`, with or without options. */
#define STEP(operation, x, ...)                                                                    \
    ((vkm_step){operation, VKM_ARGS(vkm_input("x", x), STEP_OUTPUT(__VA_ARGS__, vkm_end()))})
#define STEP_OUTPUT(out, ...) vkm_output("out", out), __VA_ARGS__

/* A u32 vector of these numbers, which lasts to the end of the block. */
#define NUMBERS(...)                                                                               \
    vkm_vector(VKM_U32, (uint32_t[]){__VA_ARGS__}, LENGTH_OF(((uint32_t[]){__VA_ARGS__})))
/* The memory starts with these u32. */
#define assert_numbers(memory, ...)                                                                \
    assert_memory_equal(memory, ((uint32_t[]){__VA_ARGS__}), sizeof((uint32_t[]){__VA_ARGS__}))

/* A number from the daemon's status. */
uint64_t status_number(vkm_client *client, const char *name);
/* Waits until it is this. */
void await_status(vkm_client *client, const char *name, uint64_t number);
/* A u32 vector in a new buffer. */
vkm_tensor resident_vector(vkm_client *client, uint64_t length);
/* Starts adding `amount` to the running sum of `x`, in place. */
vkm_job *submit_add(vkm_client *client, vkm_tensor *x, uint32_t amount);
/* The same varied numbers on every call. The caller frees them. */
uint32_t *varied_values(size_t count);
void assert_running_sum(const uint32_t *values, const uint32_t *sums, size_t count);
/* Shows that the client works. */
void assert_serves(vkm_client *client);
bool is_readable(int fd, int timeout_ms);
/* In a directory, such as /proc/self/fd, and without "." and "..". */
int count_entries(const char *path);
/* Where this process maps the library's memfds of `size` bytes, or of any size for 0: gives how
 * many there are, and the last of them if `last` is not NULL. */
int count_mappings(size_t size, void **last);

#endif
