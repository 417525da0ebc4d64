// Builds the digit histograms of a run of keys in shared memory, with atomic additions.

#include "shaders/radix/keys.glsl"
#include "daemon/ops/sort/args.h"
#include "shaders/radix/threshold.glsl"

PLAN_CONSTANT(COUNTING, ID_COUNTING, COUNT_ROWS);
PLAN_POWER_OF_TWO(PLACES, ID_PLACES);
PLAN_POWER_OF_TWO(COPIES, ID_COPIES);

// The counters are [digit][place][copy]. Each thread starts from a slot of its own and takes the
// digit places in turn, so few threads contend for one counter however skewed the keys are.
DERIVED uint SLOTS = PLACES * COPIES;
#ifdef GENERAL
layout(constant_id = ID_COUNT_SLOTS) const uint MAX_SLOTS = 1;
#else
#define MAX_SLOTS SLOTS
#endif
shared uint counters[DIGITS * MAX_SLOTS];

#ifdef ACC_WIDE
#define MAX_PLACES 8
#else
#define MAX_PLACES 4
#endif

void count_keys(row_tile here) {
    bits_t flip = bits_t(args.KEY_FLIP);
    bits_t prefix = bits_t(COUNTING == COUNT_CANDIDATES ? threshold_of(here.row).prefix : 0);
    bool copies = has_array(ARG_OUT) && args.address[ARG_OUT] != args.address[ARG_IN];
    uint slots[MAX_PLACES];
    digit_field digits[MAX_PLACES];
    UNROLLED(turn, PLACES) {
        slots[turn] = (thread_index() + turn * COPIES) % SLOTS;
        digits[turn] = digit_at(args.low_bit + slots[turn] / COPIES * DIGIT_BITS);
    }
    for (uint done = 0; done < here.filled; done += TILE) {
        uint filled = here.filled - done;
        load_keys(here.first + done, filled);
        UNROLLED(item, ITEMS) {
            bits_t key = key_of(item);
            bits_t leading = (unflipped_order(key) ^ flip) >> digits[0].low >> DIGIT_BITS;
            if (item_exists(item, filled) && (COUNTING != COUNT_CANDIDATES || leading == prefix))
                UNROLLED(turn, PLACES)
                    atomicAdd(counters[digit_of(key, digits[turn]) * SLOTS + slots[turn]], 1);
        }
        if (!copies)
            continue;
        uint64_t to = items_from(ARG_OUT, IN_TYPE, here.first + done);
        UNROLLED(item, ITEMS) {
            if (item_exists(item, filled))
                store_element(item_at(to, IN_TYPE, item), IN_TYPE, key_of(item));
        }
    }
}

// Clears the counters and counts the keys. Every thread of the workgroup must call this.
void count_slice(row_tile here) {
    for (uint counter = thread_index(); counter < DIGITS * SLOTS; counter += THREADS)
        counters[counter] = 0;
    barrier();
    count_keys(here);
    barrier();
}

// Returns the count of one entry of [digit][place], summed over its copies.
uint count_of(uint entry) {
    uint count = 0;
    UNROLLED(copy, COPIES) count += counters[entry * COPIES + (entry / PLACES + copy) % COPIES];
    return count;
}
