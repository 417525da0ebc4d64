/* The inputs of a step that are earlier steps' outputs. */
#ifndef CORE_LINKS_H
#define CORE_LINKS_H

#include "proto/request.h"

/* Gives them their layouts from those outputs, which have been checked, and checks their views. */
bool links_resolve(const struct request *request, uint32_t step, struct error *error);
/* Whether one of those outputs has a length that is still unknown. */
bool links_await_length(const struct request *request, uint32_t step);
/* Whether one had, when they were last resolved. */
bool links_are_bounds(const struct step *step);

#endif
