// Reads a batch's elements of an expression's sources into their slots, for evaluate.glsl.

bool sources_are_aligned, reads_runs;

// A position's offset in one source is the sum of these, each times its axis's step.
uint dividend_low[ARG_MAX_DIMS], dividend_high[ARG_MAX_DIMS];

// Returns the bytes from one element to the next in a dense source.
uint source_size(const uint source) {
    return source_type(source) == TYPE_NONE ? 1 : size_of(source_type(source));
}

bool is_read_in_vectors(const uint source) {
    return source_type(source) != TYPE_NONE &&
           (source_spacing(source) == SPACING_DENSE || source_spacing(source) == SPACING_ONE);
}

void check_alignment(const uint source) {
    uint bytes = is_read_in_vectors(source) ? min(RUN * source_size(source), 16) : 1;
    sources_are_aligned = sources_are_aligned && uint(expression.address[source]) % bytes == 0;
}

void open_expression() {
    sources_are_aligned = true;
#ifndef GENERAL
    EACH_SOURCE(check_alignment);
#endif
}

// Divides a position by the length of an axis, which is at least 2.
uint64_t divided(uint64_t position, uint axis) {
    if (HAS_LONG_POSITIONS)
        return position / expression.axes[axis].extent;
    u64vec2 factor = unpackUint2x32(expression.axes[axis].reciprocal);
    return uint(factor.y * uint(position) + (factor.x * uint(position) >> 32) >> 32);
}

// An item that is not wanted takes position 0, so that no read needs a condition.
void locate_item(uint item) {
    uint64_t rest = item < ITEMS && wants_item(min(item, ITEMS - 1)) ? position_of_item(item) : 0;
    UNROLLED(axis, AXES) {
        dividend_low[axis] = uint(rest);
        dividend_high[axis] = HAS_LONG_POSITIONS ? uint(rest >> 32) : 0;
        if (axis + 1 < AXES)
            rest = divided(rest, axis);
    }
}

uint64_t dividend(uint axis) {
    return packUint2x32(uvec2(dividend_low[axis], dividend_high[axis]));
}

uint64_t step_along(const uint source, uint axis) {
    if (axis > 0 || source_spacing(source) == SPACING_ANY)
        return expression.axes[axis].steps[source];
    return source_spacing(source) == SPACING_ZERO ? 0 : source_size(source);
}

// Returns the address of the located item's element in a source.
uint64_t source_address(const uint source) {
    uint64_t address = expression.address[source] + dividend(0) * step_along(source, 0);
    if (source_spacing(source) != SPACING_DENSE)
        UNROLLED(axis, AXES - 1) address += dividend(axis + 1) * step_along(source, axis + 1);
    return address;
}

uint64_t source_element(const uint source, uint64_t address) {
    bool has_memory = source_type(source) != TYPE_NONE;
    uint64_t bits = load_element(address_if(has_memory, address), source_type(source));
    return has_memory ? bits : address;
}

uint place_in_batch;

void read_element(const uint source) {
    set_slot(source, place_in_batch, source_element(source, source_address(source)));
}

#ifndef GENERAL
uvec4 read_vector(uint64_t address, const uint bytes) {
    if (bytes >= 16)
        return Bytes16(address).value;
    const uint type =
        bytes == 8 ? TYPE_U64 : bytes == 4 ? TYPE_U32 : bytes == 2 ? TYPE_U16 : TYPE_U8;
    return uvec4(unpackUint2x32(load_element(address, type)), 0, 0);
}

void read_run(const uint source) {
    const uint type = source_type(source), size = source_size(source);
    uint64_t address = source_address(source);
    uvec4 words = uvec4(0);
    UNROLLED(i, RUN) {
        const uint byte = i * size % 16;
        uint64_t bits;
        if (is_read_in_vectors(source)) {
            if (byte == 0)
                words = read_vector(address + i * size, RUN * size);
            bits = size == 8 ? packUint2x32(uvec2(words[byte / 4], words[(byte / 4 + 1) % 4]))
                             : words[byte / 4] >> byte % 4 * 8 & uint(all_bits(type));
        } else {
            bits = source_element(source, address + i * step_along(source, 0));
        }
        set_slot(source, place_in_batch + i, bits);
    }
}
#endif

void read_sources(const uint first) {
#ifndef GENERAL
    if (RUN > 1) {
        if (reads_runs) {
            UNROLLED(run, BATCH / RUN) {
                place_in_batch = run * RUN;
                locate_item(first + run * RUN);
                EACH_SOURCE(read_run);
            }
            return;
        }
    }
#endif
    EACH_IN_BATCH(i) {
        place_in_batch = i;
        locate_item(first + i);
        EACH_SOURCE(read_element);
    }
}
