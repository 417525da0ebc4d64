// Folds and scans across a team, by shuffles within each part and through shared memory between
// parts. The geometry alone decides the order. Every thread must make the same calls.

#include "shaders/folds/combine.glsl"
#include "shaders/folds/span.glsl"

// Shuffles move 32-bit words, which needs no device feature for wider types.
#if defined(ACC_WIDE) && !defined(ACC_SCALED)
#define SHUFFLE(how, value, by) JOINED(how(WORDS(value), by))
#else
#define SHUFFLE(how, value, by) how(value, by)
#endif

// Returns the fold of the part's values to every thread of the part.
acc_t part_fold(uint op, acc_t value) {
    EACH_DISTANCE(PART_SIZE,
                  value = combine(op, value, SHUFFLE(subgroupShuffleXor, value, distance * ACROSS)))
    return value;
}

// A part is scanned by Sklansky's method. Groups of `distance` threads are joined in pairs, and
// every thread of the second group adds the value of the first group's last thread.
bool in_second_group(const uint distance) {
    return (part_rank() & distance) != 0;
}

acc_t joined_groups(const uint op, const acc_t value, const uint distance) {
    uint source = gl_SubgroupInvocationID & ~(distance * ACROSS) | (distance - 1) * ACROSS;
    acc_t both = combine(op, SHUFFLE(subgroupShuffle, value, source), value);
    return in_second_group(distance) ? both : value;
}

// Returns the thread's span in the scan of its part, and sets `total` to the whole part's fold.
span part_scan(uint op, acc_t value, out acc_t total) {
    span prefixes = span(identity(op), value, value);
    total = value;
    if (PART_SIZE == 1)
        return prefixes;
    EACH_DISTANCE(PART_SIZE, prefixes.after = joined_groups(op, prefixes.after, distance))
    total = SHUFFLE(subgroupShuffle, prefixes.after,
                    gl_SubgroupInvocationID | (PART_SIZE - 1) * ACROSS);
    acc_t before = SHUFFLE(subgroupShuffleUp, prefixes.after, ACROSS);
    prefixes.before = part_rank() == 0 ? identity(op) : before;
    return prefixes;
}

#ifdef GENERAL
const uint PART_SLOTS = THREADS;
#else
const uint PART_SLOTS = PARTS > 1 ? THREADS / PART_SIZE : 1u;
#endif
// Calls use the two halves in turn, so a call need not wait until the last one's have been read.
shared acc_t part_totals[2 * PART_SLOTS];
uint half_in_use = 0;

// Given each part's total, returns the part's span in the team's scan and sets the team's `total`.
span scan_parts(uint op, acc_t part_total, out acc_t total) {
    total = part_total;
    span own = span(identity(op), part_total, part_total);
    if (PARTS == 1)
        return own;
    uint first = thread_index() / (ACROSS * TEAM) * ACROSS * PARTS + thread_index() % ACROSS;
    half_in_use ^= 1;
    first += half_in_use * PART_SLOTS;
    if (part_rank() == 0)
        part_totals[first + team_part() * ACROSS] = part_total;
    barrier();
    total = identity(op);
    if (PARTS <= PART_SIZE) {
        // One thread for each part is quicker than every thread walking over all of them.
        acc_t mine = part_rank() < PARTS ? part_totals[first + part_rank() * ACROSS] : total;
        span prefixes = part_scan(op, mine, total);
        uint owner = gl_SubgroupInvocationID + (team_part() - part_rank()) * ACROSS;
        own.before = SHUFFLE(subgroupShuffle, prefixes.before, owner);
        own.after = SHUFFLE(subgroupShuffle, prefixes.after, owner);
    } else {
        UNROLLED(part, PARTS) {
            if (part == team_part())
                own.before = total;
            total = combine(op, total, part_totals[first + part * ACROSS]);
        }
        own.after = combine(op, own.before, part_total);
    }
    return own;
}

// Returns the fold of the team's values to every thread of the team.
acc_t team_fold(uint op, acc_t value) {
    acc_t total;
    scan_parts(op, part_fold(op, value), total);
    return total;
}

#if defined(ACC_WIDE) && !defined(ACC_SCALED)
uint item_low[MAX_ITEMS], item_high[MAX_ITEMS];

acc_t item_of(uint i) {
    return JOINED(uvec2(item_low[i], item_high[i]));
}

void set_item(uint i, acc_t value) {
    item_low[i] = WORDS(value).x;
    item_high[i] = WORDS(value).y;
}
#else
acc_t whole_items[MAX_ITEMS];
#define item_of(i) whole_items[i]
#define set_item(i, value) whole_items[i] = value
#endif

// Returns the fold of all the items that the team holds of one line.
acc_t line_fold(uint op, uint line) {
    acc_t value = item_of(line * LINE_ITEMS);
    UNROLLED(item, LINE_ITEMS - 1)
        value = combine(op, value, item_of(line * LINE_ITEMS + item + 1));
    return team_fold(op, value);
}
