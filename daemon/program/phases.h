/* A program whose lengths depend on its data runs in phases. Each phase finds lengths for the next,
 * whose steps are then checked and planned as if the client had sent those lengths. */
#pragma once

#include "daemon/program/program.h"

/* The inline memory of a program that varies starts with a word for the length that each step
 * finds. phase_length_offset() gives the offset of a step's word. */
static inline uint64_t phase_length_offset(uint32_t step) {
    return step * sizeof(uint64_t);
}

static inline bool phase_is_last(const struct program *program) {
    return program->phase.end == program->request.step_count;
}

/* phase_end() takes the lengths that the phase found, or the fault in its status word. It returns
 * how many of the program's steps have now succeeded. If that is short of the phase's end, it sets
 * the error. */
uint32_t phase_end(struct program *program, uint32_t status_word, const char *inline_memory,
                   struct error *error);
/* phase_plan_next() plans the steps after the phase with their true lengths, and makes them the
 * phase. A step that is refused ends the new phase, so that the steps before it still run. Its
 * error waits in *refusal, which starts as zeroes, and the next call fails with it. */
bool phase_plan_next(struct program *program, const struct tuning *tuning, struct error *refusal,
                     struct error *error);
