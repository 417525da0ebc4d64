/* Links: a step's inputs that are earlier steps' outputs. */
#pragma once

#include "proto/request.h"

/* links_resolve() gives the step's linked inputs the layouts of their sources, which have been
 * checked. It also checks any view that an input takes of its source. */
bool links_resolve(const struct request *request, uint32_t step, struct error *error);
/* links_await_length() is true if the length of a linked input's source is still unknown. */
bool links_await_length(const struct request *request, uint32_t step);
/* links_have_estimated_length() is true if an input had only an upper bound for its length when the
 * step was last resolved. */
bool links_have_estimated_length(const struct step *step);
