#include "client/lib/routes.h"

#include <sys/param.h>

/* Kernels reach staging across the bus, perhaps more than once, and only after the whole array has
 * been copied there. A larger array is quicker through a temporary buffer, whose copies overlap. */
#define MAX_LANE_ARRAY_BYTES (UINT64_C(4) << 20 << host_copies_fast())
/* Leaves room in staging for other jobs. */
#define MAX_STAGED_BYTES (UINT64_C(16) << 20)

/* Gives an offset within one region to each array that suits staging, and returns their size. */
static uint64_t lay_out(struct bindings *bindings) {
    uint64_t total = 0;
    FOR_EACH_BINDING(binding, bindings) {
        if (!binding_travels(binding) || binding->lender)
            continue;
        uint64_t size = host_size(&binding->host);
        binding->suits_staging =
            size > 0 && size <= MAX_LANE_ARRAY_BYTES && total + size <= MAX_STAGED_BYTES;
        if (binding->suits_staging) {
            binding->offset = total;
            total += roundup(size, REGION_ALIGNMENT);
        }
    }
    return total;
}

static bool place_in_staging(struct binding *binding, const struct region *region) {
    const struct binding *lender = binding->lender;
    if (lender ? lender->route != ROUTE_STAGING : !binding->suits_staging)
        return false;
    binding->route = ROUTE_STAGING;
    binding->handle = region->chunk->handle;
    binding->offset = lender ? lender->offset : region->offset + binding->offset;
    return true;
}

struct region *routes_choose(struct bindings *bindings, vkm_client *client) {
    struct region *region = client->lane ? staging_reserve(client, lay_out(bindings), false) : NULL;
    /* Data may fill half of a message each way, which leaves ample room for its description. */
    uint64_t request_room = client->max_message_bytes / 2;
    uint64_t reply_room = request_room;
    FOR_EACH_BINDING(binding, bindings) {
        if (!binding_travels(binding) || (region && place_in_staging(binding, region)))
            continue;
        binding->offset = 0;
        if (binding->route == ROUTE_INLINE) {
            uint64_t *room = binding->output ? &reply_room : &request_room;
            uint64_t size = host_size(&binding->host);
            if (size <= *room && (!client->lane || size <= MAX_LANE_ARRAY_BYTES))
                *room -= size;
            else
                binding->route = ROUTE_TEMPORARY;
        }
        if (binding->route != ROUTE_TEMPORARY ||
            (binding->lender && binding->lender->route != ROUTE_TEMPORARY))
            binding->lender = NULL;
        bindings->any_temporary |= binding->route == ROUTE_TEMPORARY;
        bindings->any_in_reply |= binding->route == ROUTE_INLINE && binding->output;
    }
    return region;
}
