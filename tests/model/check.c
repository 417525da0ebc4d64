#include "tests/model/check.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

void reject(struct check *check, enum output output, uint64_t index, const char *format, ...) {
    if (check->wrong++ > 0)
        return;
    char reason[160];
    va_list args;
    va_start(args, format);
    vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    error_set(check->error, VKM_FAILED,
              "wrong result at element %" PRIu64 ": %s is %.20Lg (0x%" PRIx64 "), %s", index,
              check->names[output], output_value(check, output, index),
              output_bits(check, output, index), reason);
}

void expect_number(struct check *check, enum output output, uint64_t index, vkm_dtype from,
                   real want, real slack) {
    vkm_dtype type = check->types[output];
    if (!is_within(output_value(check, output, index), type, from, want, slack))
        reject(check, output, index, "want %.20Lg within %.3Lg",
               slack > 0 ? want : convert(want, from, type), fmaxl(slack, 0));
}
