/* Tests how much of a thread's freed memory glibc keeps. A sanitizer replaces malloc() and
 * mallopt(), so the test calls glibc's own by their internal names. */
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>

#include "daemon/base/heap.h"
#include "tests/support/unit.h"

#define BLOCK_BYTES ((size_t)4096)
#define PEAK_BYTES ((size_t)24 << 20)

/* NOLINTBEGIN(bugprone-reserved-identifier): these names are glibc's. */
void *__libc_malloc(size_t size);
void __libc_free(void *memory);
int __libc_mallopt(int parameter, int value);
struct mallinfo __libc_mallinfo(void);
__typeof__(mallopt) __wrap_mallopt;

/* The linker sends the daemon's calls of mallopt() here. */
int __wrap_mallopt(int parameter, int value) {
    return __libc_mallopt(parameter, value);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* Allocates as a compiler does: many small blocks, all of which it frees at the end. */
static void *use_and_free(void *unused) {
    static void *volatile blocks[PEAK_BYTES / BLOCK_BYTES];
    for (size_t i = 0; i < COUNT(blocks); i++)
        blocks[i] = __libc_malloc(BLOCK_BYTES);
    for (size_t i = 0; i < COUNT(blocks); i++)
        __libc_free(blocks[i]);
    return unused;
}

static size_t kept_after_a_thread(void) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, use_and_free, NULL), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    return (size_t)__libc_mallinfo().arena;
}

TEST(a_threads_peak_stays_only_while_the_heap_keeps_much) {
    heap_keep_much();
    assert_in_range(kept_after_a_thread(), PEAK_BYTES, 2 * PEAK_BYTES);
    heap_keep_little();
    assert_in_range(kept_after_a_thread(), 0, PEAK_BYTES / 8);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_threads_peak_stays_only_while_the_heap_keeps_much),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
