// A tile: the part of some lines that one workgroup holds in registers.
//
// A team of TEAM threads shares a line's tile, and each thread holds CHUNKS chunks of CHUNK
// neighbouring elements, for each of LINES lines. ACROSS teams are interleaved thread by thread:
// 1 for rows, and more for columns, whose neighbouring lines are neighbours in memory.
//
// The LANES threads of a team that share a subgroup are a part. A part holds one stretch of the
// line, its lanes taking turns chunk by chunk, so that every access is coalesced. Which thread
// holds which element never depends on alignment, and so neither does the order of a fold.

layout(constant_id = ID_ACROSS) const uint ACROSS = 1;
layout(constant_id = ID_TEAM) const uint TEAM = 1;
layout(constant_id = ID_CHUNKS) const uint CHUNKS = 1;
layout(constant_id = ID_CHUNK) const uint CHUNK = 1;
layout(constant_id = ID_LINES) const uint LINES = 1;
layout(constant_id = ID_REVERSE) const uint REVERSE = 0; // positions count from the line's end

const uint ROOM = SUBGROUP > ACROSS ? SUBGROUP / ACROSS : 1u;
const uint LANES = TEAM < ROOM ? TEAM : ROOM;
const uint PARTS = TEAM / LANES;
const uint TEAMS = THREADS / TEAM;
const uint LINE_ITEMS = CHUNKS * CHUNK;
const uint ITEMS = LINES * LINE_ITEMS;
const uint TILE = TEAM * LINE_ITEMS;

uint tile;             // along the line
uint team_rank;        // of this thread
uint first_position;   // of this thread's first element, within the tile
uint64_t outer[LINES]; // each line's place in [outer, extent, inner]
uint64_t inner[LINES];
int reach[LINES];      // from first_position to the end of the tile's elements; may be negative
bool present[LINES];
bits_t raw[ITEMS];

uint team_lane() {
    return team_rank % LANES;
}

uint team_part() {
    return team_rank / LANES;
}

// How far a line's item lies past the thread's first.
uint item_position(uint item) {
    return item / CHUNK * LANES * CHUNK + item % CHUNK;
}

bool item_exists(uint line, uint item) {
    return int(item_position(item)) < reach[line];
}

uint64_t inner_length() {
    return ACROSS == 1 ? 1ul : job.inner;
}

void find_tile() {
    // Neighbouring workgroups take neighbouring memory: along a row, or across columns.
    uint block;
    if (ACROSS == 1) {
        block = job.tiles == 1 ? group_index() : group_index() / job.tiles;
        tile = group_index() - block * job.tiles;
    } else {
        tile = group_index() / job.blocks;
        block = group_index() - tile * job.blocks;
    }
    uint thread = thread_index();
    team_rank = thread / ACROSS % TEAM;
    first_position = (team_part() * CHUNKS * LANES + team_lane()) * CHUNK;
    uint filled = uint(min(job.extent - uint64_t(tile) * TILE, uint64_t(TILE)));
    uint team = thread / (ACROSS * TEAM) * ACROSS + thread % ACROSS;
    uint64_t first_line = uint64_t(block) * (LINES * TEAMS);
    uint lines_here = uint(min(job.lines - first_line, uint64_t(LINES * TEAMS)));
    UNROLLED(line, LINES) {
        uint64_t number = first_line + team + line * TEAMS;
        outer[line] = ACROSS == 1 ? number : quotient(number, job.inner_padded);
        inner[line] = ACROSS == 1 ? 0ul : number - outer[line] * job.inner_padded;
        present[line] = team + line * TEAMS < lines_here && inner[line] < inner_length();
        reach[line] = int((present[line] ? filled : 0) - first_position);
    }
}

// Where a line starts, given the strides of outer and inner. A thread's rows are evenly spaced,
// which saves short ones a 64-bit multiplication each.
uint64_t line_start(uint line, uint64_t outer_stride, uint64_t inner_stride) {
    if (ACROSS == 1)
        return outer[0] * outer_stride + line * (TEAMS * outer_stride);
    return outer[line] * outer_stride + inner[line] * inner_stride;
}

// A line's entry in an array [outer, count, inner] of `type`.
uint64_t entry_address(uint slot, uint type, uint line, uint64_t count, uint64_t index) {
    uint64_t entry = line_start(line, count * inner_length(), 1) + index * inner_length();
    return job.address[slot] + entry * size_of(type);
}

// This tile's entry in an array [outer, tiles, inner].
uint64_t tile_address(uint slot, uint type, uint line) {
    return entry_address(slot, type, line, job.tiles, tile);
}

// Whether this thread is the one to write a line's single result.
bool speaks_for(uint line) {
    return present[line] && team_rank == 0;
}
