/* Tests that pruning drops the SPIR-V calls that a kernel's constants rule out. The conformance
 * suite shows that it drops no call that runs. */
#include <stdlib.h>

#include "daemon/gpu/prune.h"
#include "shaders/constants.h"
#include "shaders/modules.h"
#include "tests/support/unit.h"

enum { HEADER_WORDS = 5, FUNCTION_CALL = 57, LABEL = 248 };

static size_t count_of(uint32_t opcode, const uint32_t *words, size_t size) {
    size_t count = 0, at = HEADER_WORDS;
    for (; at < size / sizeof *words; at += words[at] >> 16)
        count += (words[at] & 0xffff) == opcode;
    assert_int_equal(at * sizeof *words, size);
    return count;
}

static size_t calls_left(uint32_t chunks) {
    const struct shader *scan = &scan_modules[ACC_U32];
    const struct kernel kernel = {scan,
                                  {[ID_THREADS] = 64,
                                   [ID_SUBGROUP] = 8,
                                   [ID_ACROSS] = 1,
                                   [ID_TEAM] = 64,
                                   [ID_CHUNKS] = chunks,
                                   [ID_CHUNK] = 1,
                                   [ID_LINES] = 1}};
    size_t size = 0;
    uint32_t *words = prune_calls(&kernel, &size);
    assert_non_null(words);
    assert_int_equal(count_of(LABEL, words, size), count_of(LABEL, scan->words, scan->size));
    size_t calls = count_of(FUNCTION_CALL, words, size);
    assert_true(calls < count_of(FUNCTION_CALL, scan->words, scan->size));
    free(words);
    return calls;
}

TEST(a_scan_keeps_one_call_for_each_of_its_chunks) {
    assert_int_equal(calls_left(2), calls_left(1) + 1);
    assert_int_equal(calls_left(32), calls_left(1) + 31);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scan_keeps_one_call_for_each_of_its_chunks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
