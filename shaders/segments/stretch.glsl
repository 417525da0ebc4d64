// A workgroup's stretch of elements and ends, which is a tile. Its threads take turns to move the
// elements, and then each walks over ITEMS neighbouring items. The includer defines load_turns().

layout(constant_id = ID_ITEMS) const uint ITEMS = 1;
layout(constant_id = ID_REVERSE) const uint REVERSE = 0; // positions count from the last element
layout(constant_id = ID_MODE) const uint MODE = SEGMENT_TAILS;
const uint TILE = THREADS * ITEMS;

uint first_end, end_count, first_element, element_count;

void find_stretch() {
    uint start = group_index() * TILE;
    first_end = ends_before(group_index()).value;
    end_count = ends_before(group_index() + 1).value - first_end;
    first_element = start - first_end;
    element_count = min(uint(job.extent + job.lines) - start, TILE) - end_count;
}

uint turn_of(uint item) {
    return item * THREADS + thread_index();
}

// Written so that a thread's items differ only in a constant.
bool has_turn(uint item, uint count) {
    return int(item * THREADS) < int(count - thread_index());
}

// The address of the thread's first turn among those from `first` on, and from that, of the others.
uint64_t turns_from(uint slot, uint type, uint first) {
    int64_t position = int64_t(first) + thread_index();
    return job.address[slot] +
           (REVERSE != 0 ? job.extent - 1 - position : position) * size_of(type);
}

uint64_t turn_at(uint64_t turns, uint type, uint item) {
    uint distance = item * THREADS * size_of(type);
    return REVERSE != 0 ? turns - distance : turns + distance;
}

BITS_ARRAY(held_low, held_high, held, hold)

// Holds `count` elements from the one at `first`, as the state's term_of() takes them.
void load_turns(uint first, uint count);

// The elements, and later the results, on their way between turns and walks.
const bool WALKS = MODE >= SEGMENT_ENDS;
shared bits_t board[WALKS ? TILE : 1];
// For each thread, a bit for each of its items that is an end.
shared uint end_marks[WALKS ? THREADS : 1];

void mark_ends() {
    uint64_t from = job.address[JOB_SEGMENTS] + (first_end + 1ul + thread_index()) * 4;
    uint offsets[ITEMS];
    UNROLLED(item, ITEMS)
        offsets[item] = has_turn(item, end_count) ? Bytes4(from + item * THREADS * 4).value : 0;
    end_marks[thread_index()] = 0;
    barrier();
    UNROLLED(item, ITEMS) {
        uint place = offsets[item] - first_element + turn_of(item);
        if (has_turn(item, end_count))
            atomicOr(end_marks[place / ITEMS], 1u << place % ITEMS);
    }
}

uint own_ends, earlier_ends, earlier_elements; // the last two within the stretch

bool is_end(uint item) {
    return (own_ends & 1u << item) != 0;
}

// After load_turns(), leaves the thread holding its own items. Those past the last end are junk.
void start_walk() {
    mark_ends();
    UNROLLED(item, ITEMS) board[turn_of(item)] = held(item);
    barrier();
    own_ends = end_marks[thread_index()];
    earlier_ends = sum_to_thread(bitCount(own_ends), SUBGROUPS) - bitCount(own_ends);
    earlier_elements = thread_index() * ITEMS - earlier_ends;
    uint element = earlier_elements;
    UNROLLED(item, ITEMS) {
        hold(item, board[element]);
        element += uint(!is_end(item));
    }
}

// From the board, which has them as OUT_TYPE.
void store_elements() {
    barrier();
    uint64_t to = turns_from(JOB_OUT, OUT_TYPE, first_element);
    UNROLLED(item, ITEMS) {
        if (has_turn(item, element_count))
            store_element(turn_at(to, OUT_TYPE, item), OUT_TYPE, board[turn_of(item)]);
    }
}
