// Walks a subgroup through its slice of elements and segment ends, ITEMS rows at a time, with no
// barrier and no shared memory. The includer defines load_term().

#include "shaders/segments/marks.glsl"

layout(constant_id = ID_ITEMS) const uint ITEMS = 1;
#define MAX_ITEMS ITEMS
PLAN_CONSTANT(REVERSE, ID_REVERSE, 0); // If set, positions count from the last element.
PLAN_CONSTANT(MODE, ID_MODE, SEGMENT_TAILS);

uint marks; // a bit for each row, from the current ones on, in which this item is an end
uint first_end, end_count, first_element, element_count;

// Sets up the subgroup's slice, or returns false if it has none. It fails the job if the table has
// too few ends, which happens when a client changes the offsets while they are being marked.
bool find_slice() {
    uint slice = slice_index(), start = slice * SLICE;
    if (slice >= args.SLICE_COUNT)
        return false;
    marks = marks_of(args.address[ARG_SEGMENTS], slice, gl_SubgroupInvocationID).value;
    first_end = ends_before(slice).value;
    end_count = ends_before(slice + 1).value - first_end;
    first_element = start - first_end;
    element_count = min(uint(args.extent + args.SEGMENT_COUNT) - start, SLICE) - end_count;
    if (ends_before(args.SLICE_COUNT).value == args.SEGMENT_COUNT)
        return true;
    fail_job(FAULT_OFFSET_ORDER);
    return false;
}

// These return the address of the slice's first element in an array, and from that, of the others.
uint64_t elements_in(uint slot, uint type) {
    return args.address[slot] +
           (REVERSE != 0 ? args.extent - 1 - first_element : first_element) * size_of(type);
}

uint64_t element_at(uint64_t elements, uint type, uint index) {
    uint distance = index * size_of(type);
    return REVERSE != 0 ? elements - distance : elements + distance;
}

// Loads an element of the slice, in the form that the fold's term_of() takes.
bits_t load_term(uint64_t elements, uint index, bool exists);

// These describe this thread's item in each current row. Indices count from the slice's start.
BITS_ARRAY(held_low, held_high, held, hold)
uint earlier_ends[ITEMS];
uint row_start = 0, ends_passed = 0;

bool is_end(uint row) {
    return (marks & 1u << row) != 0;
}

uint element_of(uint row) {
    return row_start + row * SUBGROUP + gl_SubgroupInvocationID - earlier_ends[row];
}

bool has_element(uint row) {
    return !is_end(row) && element_of(row) < element_count;
}

void load_rows(uint64_t elements) {
    UNROLLED(row, ITEMS) {
        uvec4 ballot = subgroupBallot(is_end(row));
        earlier_ends[row] = ends_passed + ballot_count(ballot & gl_SubgroupLtMask);
        ends_passed += ballot_count(ballot);
        hold(row, load_term(elements, element_of(row), has_element(row)));
    }
}

// The vote shows the compiler that the whole subgroup stays in a loop together.
bool has_more_elements() {
    return subgroupAny(row_start - ends_passed < element_count);
}

void next_rows() {
    marks = marks >> 1 >> ITEMS - 1;
    row_start += ITEMS * SUBGROUP;
}
