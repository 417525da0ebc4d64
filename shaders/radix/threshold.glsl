// The state of a radix select: what is known of the last key that a row keeps. It starts as zeroes.

layout(buffer_reference, scalar, buffer_reference_align = 8) buffer Threshold {
    uint64_t prefix; // that key's leading digits, in sort order
    uint ahead;      // the number of keys whose leading digits are less
};

Threshold threshold_of(uint row) {
    uint64_t address = args.address[ARG_THRESHOLDS] + uint64_t(row) * THRESHOLD_BYTES;
    return Threshold(address_if(has_array(ARG_THRESHOLDS), address));
}
