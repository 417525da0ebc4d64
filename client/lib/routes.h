/* Choosing the way that each array in the caller's memory goes. */
#ifndef LIB_ROUTES_H
#define LIB_ROUTES_H

#include "client/lib/bindings.h"

/* Settles every binding's route and lender, and the handle and offset of those in staging. Returns
 * the region of staging that they lie in, or NULL. */
struct region *routes_choose(struct bindings *bindings, vkm_client *client);

#endif
