/* What must hold of the recipes that the daemon accepts. Each of these aborts if it does not. */
#ifndef TESTS_FUZZ_RECIPES_H
#define TESTS_FUZZ_RECIPES_H

#include "daemon/core/recipe.h"

void require_sound_request(const struct request *request, const char *message, size_t size);
/* Of a checked step. */
void require_sound_step(struct step *step);
void require_sound_plan(const struct plan *plan, struct step *step,
                        const struct gpu_traits *device);
/* Of planned recipes. */
void require_sound_scratch(const struct recipe *recipe);
void require_same_recipe(const struct recipe *recalled, const struct recipe *fresh);

#endif
