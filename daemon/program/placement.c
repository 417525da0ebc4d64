#include "daemon/program/placement.h"

#include <stdlib.h>
#include <sys/param.h>

/* Large slots are placed first, and small ones fill their gaps. Slots of equal size go in order of
 * time, which is optimal among those. */
static int by_size(const void *left, const void *right) {
    const struct scratch_slot *a = *(struct scratch_slot *const *)left,
                              *b = *(struct scratch_slot *const *)right;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

static uint64_t end_of(const struct scratch_slot *slot, uint64_t alignment) {
    return slot->offset + roundup(slot->size, alignment);
}

/* `placed` is in order of offset. */
static uint64_t lowest_gap(struct scratch_slot *const *placed, size_t count,
                           const struct scratch_slot *slot, uint64_t alignment) {
    uint64_t offset = 0;
    for (size_t i = 0; i < count && placed[i]->offset < offset + slot->size; i++) {
        if (placed[i]->first <= slot->last && slot->first <= placed[i]->last)
            offset = MAX(offset, end_of(placed[i], alignment));
    }
    return offset;
}

uint64_t placement_arrange(struct scratch_slot **slots, size_t count, uint64_t alignment) {
    if (count > 1)
        qsort(slots, count, sizeof *slots, by_size);
    uint64_t total = 0;
    for (size_t done = 0; done < count; done++) {
        struct scratch_slot *slot = slots[done];
        slot->offset = lowest_gap(slots, done, slot, alignment);
        total = MAX(total, end_of(slot, alignment));
        size_t place = done;
        for (; place > 0 && slots[place - 1]->offset > slot->offset; place--)
            slots[place] = slots[place - 1];
        slots[place] = slot;
    }
    return total;
}
