#include "daemon/gpu/family.h"

/* A family without graphics has less state to set up, and so starts each submission sooner. But on
 * NVIDIA's, one sometimes never finishes: docs/dev/architecture.md has the evidence. */
uint32_t gpu_family_choose(enum gpu_class device_class, const struct gpu_family *families,
                           uint32_t count) {
    bool wants_graphics = device_class == GPU_CLASS_NVIDIA;
    uint32_t first_usable = count;
    for (uint32_t i = 0; i < count; i++) {
        if (!families[i].usable)
            continue;
        if (families[i].graphics == wants_graphics)
            return i;
        if (first_usable == count)
            first_usable = i;
    }
    return first_usable;
}
