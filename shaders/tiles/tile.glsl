// A tile is the piece of some lines that one workgroup holds in registers. This file works out
// which elements each thread holds, from the geometry that daemon/ops/common/geometry.c chose.
//
// A team of TEAM threads shares a line's tile, and each thread holds CHUNKS chunks of CHUNK
// neighbouring elements, for each of LINES lines. ACROSS teams are interleaved thread by thread:
// 1 for rows, and more for columns, whose neighbouring lines are neighbours in memory.
//
// The PART_SIZE threads of a team that share a subgroup are a part. A part holds one contiguous
// piece of the line, and its threads take turns chunk by chunk, so every access is coalesced. Which
// thread holds which element never depends on alignment, nor does the order of a fold.

// A general kernel comes in two sizes only. Its threads past the first TILE_THREADS have no line,
// and take part only in the barriers.
PLAN_POWER_OF_TWO(TILE_THREADS, ID_TILE_THREADS);
#define has_team() (TILE_THREADS == THREADS || thread_index() < TILE_THREADS)
PLAN_POWER_OF_TWO(ACROSS, ID_ACROSS);
PLAN_POWER_OF_TWO(TEAM, ID_TEAM);
PLAN_CONSTANT(CHUNKS, ID_CHUNKS, 1);
PLAN_POWER_OF_TWO(CHUNK, ID_CHUNK);
PLAN_POWER_OF_TWO(LINES, ID_LINES);
// If SLABS is set, a thread's columns are one from each of LINES slabs of `outer`. Otherwise they
// all have the same `outer`.
PLAN_CONSTANT(SLABS, ID_SLABS, 0);
// If ADJACENT is set, each row is a few 16-bit elements, in and out, and a thread's rows fill its
// items. The thread then takes adjacent rows where it can move them as vectors.
#ifdef GENERAL
const uint ADJACENT = 0;
#else
PLAN_CONSTANT(ADJACENT, ID_ADJACENT, 0);
#endif
PLAN_CONSTANT(REVERSE, ID_REVERSE, 0); // If set, positions count from the line's end.

DERIVED uint SUBGROUP_SHARE = SUBGROUP > ACROSS ? SUBGROUP / ACROSS : 1u;
DERIVED uint PART_SIZE = TEAM < SUBGROUP_SHARE ? TEAM : SUBGROUP_SHARE;
DERIVED uint PARTS = TEAM / PART_SIZE;
DERIVED uint TEAMS = TILE_THREADS / TEAM;
DERIVED uint LINE_ITEMS = CHUNKS * CHUNK;
DERIVED uint ITEMS = LINES * LINE_ITEMS;
DERIVED uint TILE = TEAM * LINE_ITEMS;
DERIVED bool ONE_ROW = TEAMS * LINES == 1; // The workgroup has only one line.

// MAX_ITEMS and LINE_SLOTS are the lengths of a thread's arrays.
#ifdef GENERAL
layout(constant_id = ID_ITEMS) const uint MAX_ITEMS = 1;
#define LINE_SLOTS (MAX_LINES + 1) // one to spare, as for view_strides in view.glsl
#else
#define MAX_ITEMS ITEMS
#define LINE_SLOTS LINES
#endif

uint block;            // which set of lines the workgroup takes
uint tile;             // the tile's number along those lines
uint64_t tile_start;   // the position in a line at which the tile starts
uint team_rank;        // this thread's index in its team
uint first_position;   // the position of this thread's first element within the tile
uint64_t outer, inner; // the place of this thread's first line in [outer, extent, inner]
int remaining[LINE_SLOTS]; // the tile's elements from first_position on; may be negative
bool present[LINE_SLOTS];
bool adjacent;

// raw_of() and set_raw() hold the bits of the thread's elements.
BITS_ARRAY(raw_low, raw_high, raw_of, set_raw)

uint part_rank() {
    return team_rank % PART_SIZE;
}

uint team_part() {
    return team_rank / PART_SIZE;
}

void join_team(uint rank) {
    team_rank = rank;
    first_position = (team_part() * CHUNKS * PART_SIZE + part_rank()) * CHUNK;
}

// Returns how many positions an item lies past the thread's first item of the same line.
uint item_position(uint item) {
    return item / CHUNK * PART_SIZE * CHUNK + item % CHUNK;
}

bool item_exists(uint line, uint item) {
    return int(item_position(item)) < remaining[line];
}

uint64_t inner_length() {
    return ACROSS == 1 ? 1ul : args.inner;
}

// Moves on to the tile that starts at this position of the lines.
void enter_tile(uint64_t start) {
    tile_start = start;
    uint filled = uint(min(args.extent - start, uint64_t(TILE)));
    UNROLLED(line, LINES) remaining[line] = int((present[line] ? filled : 0) - first_position);
}

// Returns the step from one of a thread's lines to the next, in outer and in inner. It is even, so
// short lines need no division or multiplication each.
u64vec2 line_spacing() {
    if (ACROSS == 1)
        return u64vec2(adjacent ? 1 : TEAMS, 0);
    return SLABS != 0 ? u64vec2((args.outer + LINES - 1) / LINES, 0) : u64vec2(0, TEAMS);
}

void find_tile() {
    // Neighbouring workgroups take neighbouring memory: along a row, or across columns. A second
    // pass over the input starts from the end, which the cache still holds.
    uint group = PASS == PASS_CARRIED ? args.groups - 1 - group_index() : group_index();
    if (ACROSS == 1) {
        block = args.tiles == 1 ? group : args.blocks == 1 ? 0 : group / args.tiles;
        tile = group - block * args.tiles;
    } else {
        tile = args.tiles == 1 ? 0 : group / args.blocks;
        block = group - tile * args.blocks;
    }
    uint thread = thread_index();
    join_team(thread / ACROSS % TEAM);
    uint team = thread / (ACROSS * TEAM) * ACROSS + thread % ACROSS;
    uint64_t number = uint64_t(block) * (SLABS != 0 ? TEAMS : LINES * TEAMS) + team;
    adjacent = ADJACENT != 0 && REVERSE == 0 && number - team + LINES * TEAMS <= args.lines &&
               uint(args.address[ARG_IN] | args.address[ARG_OUT]) % 16 == 0;
    outer = ACROSS == 1 ? number + (adjacent ? (LINES - 1) * team : 0) :
            quotient(number, args.inner_padded);
    inner = ACROSS == 1 ? 0ul : number - outer * args.inner_padded;

    bool any = number < args.lines && inner < inner_length();
    uint64_t left = ACROSS == 1 ? args.lines - number : args.inner - inner;
    uint capacity = any ? uint(min(left, uint64_t(LINES * TEAMS))) : 0;
    UNROLLED(line, LINES) {
        present[line] = SLABS != 0 ? any && outer + line * line_spacing().x < args.outer
                                   : ONE_ROW || line * TEAMS < capacity;
        present[line] = present[line] && has_team();
    }
    enter_tile(uint64_t(tile) * TILE);
}

// Given the strides of outer and inner, these two return where the thread's first line starts, and
// how far the next lies from it.
uint64_t first_line_start(u64vec2 strides) {
    return outer * strides.x + inner * strides.y;
}

uint64_t line_distance(u64vec2 strides) {
    return line_spacing().x * strides.x + line_spacing().y * strides.y;
}

// Returns the address of a line's entry in an array [outer, count, inner]. Call it outside any
// condition that differs from line to line, or the compiler repeats all of it for each.
uint64_t entry_address(uint slot, uint type, uint line, uint64_t count, uint64_t index) {
    uint64_t step = inner_length() * size_of(type);
    u64vec2 strides = u64vec2(count * step, size_of(type));
    return args.address[slot] + index * step + first_line_start(strides) +
           line * line_distance(strides);
}

// Returns the address of this tile's entry in an array [outer, tiles, inner].
uint64_t tile_address(uint slot, uint type, uint line) {
    return entry_address(slot, type, line, args.tiles, tile);
}

// True for the one thread that writes a line's single result.
bool is_line_leader(uint line) {
    return present[line] && team_rank == 0;
}

#include "shaders/tiles/transfer.glsl"
