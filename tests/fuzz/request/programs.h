/* The invariants of the programs that the daemon accepts. Each function aborts if one does not
 * hold. */
#pragma once

#include "daemon/program/program.h"

void require_valid_request(const struct request *request, const char *message, size_t size);
/* The step must have been checked. */
void require_valid_step(struct step *step);
void require_valid_plan(const struct program *program, uint32_t step_index,
                        const struct gpu_traits *device);
/* The expressions of a step whose lengths are known must read only within live arrays. */
void require_valid_sources(const struct program *program, uint32_t index);
/* These take programs that have been planned. */
void require_valid_scratch(const struct program *program);
void require_same_program(const struct program *cached, const struct program *fresh);
