// Checks that segment offsets ascend from 0 to LAST_OFFSET, and fails the job otherwise. If the
// slots hold arrays, it copies the offsets to ARG_OUT as u32, and marks each segment's end in the
// table of marks.glsl. With REVERSE, both describe the same segments of the reversed elements.
// Accumulators: u32
#include "shaders/lib/kernel.glsl"
#include "shaders/lib/stripes.glsl"
#include "shaders/segments/marks.glsl"

PLAN_CONSTANT(REVERSE, ID_REVERSE, 0);

uint64_t from;
uint last, length;

// Loads an offset. It returns all ones for an offset outside the elements.
uint offset_at(uint position) {
    position = min(position, last);
    position = REVERSE != 0 ? last - position : position;
    uint64_t offset = load_integer(element_at(from, IN_TYPE, position), IN_TYPE);
    return offset > length ? ~0u : REVERSE != 0 ? length - uint(offset) : uint(offset);
}

// Picks the fault to report, in such a way that every thread that finds one names the same.
uint first_fault() {
    if (load_integer(from, IN_TYPE) != 0)
        return FAULT_FIRST_OFFSET;
    bool ends = load_integer(element_at(from, IN_TYPE, last), IN_TYPE) == length;
    return ends ? FAULT_OFFSET_ORDER : FAULT_LAST_OFFSET;
}

// Sets the bits `rows` in the word of the table that holds the item `end`.
void mark(uint64_t table, uint end, uint rows) {
    if (rows != 0)
        atomicOr(marks_of(table, end / SLICE, end % SUBGROUP).value, rows);
}

void main() {
    if (group_is_idle())
        return;
    from = args.address[ARG_IN];
    last = uint(args.extent) - 1;
    length = uint(args.LAST_OFFSET);
    uint first = uint(tile_first()) + item_position(0), offsets[ITEMS];
    uint earlier = offset_at(max(first - gl_SubgroupInvocationID, 1) - 1);
    UNROLLED(item, ITEMS) offsets[item] = offset_at(first + item * SUBGROUP);

    bool disordered = false;
    UNROLLED(item, ITEMS) {
        uint before = word_before(offsets[item], earlier);
        earlier = offsets[item];
        disordered = disordered || earlier < before || earlier > length;
    }
    bool has_last = first + (ITEMS - 1) * SUBGROUP >= last;
    if (disordered || (first == 0 && offsets[0] != 0) || (has_last && earlier != length)) {
        fail_job(first_fault());
        return;
    }

    uint64_t to = array_from(ARG_OUT, TYPE_U32, first), table = args.address[ARG_SEGMENTS];
    if (has_array(ARG_OUT)) {
        UNROLLED(item, ITEMS) {
            if (first + item * SUBGROUP <= last)
                Bytes4(item_at(to, TYPE_U32, item)).value = offsets[item];
        }
    }
    if (!has_array(ARG_SEGMENTS))
        return;
    // A thread's marks that share a word take one atomic, as they do if all segments are equal.
    uint gathered = 0, word = 0;
    UNROLLED(item, ITEMS) {
        uint segment = first + item * SUBGROUP - 1, end = offsets[item] + segment;
        uint next = end & ~(SLICE - SUBGROUP);
        if (next != word) {
            mark(table, word, gathered);
            gathered = 0;
        }
        word = next;
        gathered |= uint(segment < last) << end % SLICE / SUBGROUP;
    }
    mark(table, word, gathered);
}
