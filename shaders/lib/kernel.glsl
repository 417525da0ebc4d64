// The prelude of every kernel: its accumulator type, its arguments and its place in the grid.
//
// The build compiles a kernel once for each of its accumulators, defining ACC_U32, ACC_U64, ACC_F32
// or ACC_F64, so that a device without f64 never meets a module that needs it. ACC_EMULATED
// replaces ACC_F64 on such a device (emulated.glsl). ACC_SCALED adds an exponent (scaled.glsl).
//
// The build also compiles each with GENERAL defined. A general kernel reads the plan's types and
// geometry at run time, and so serves every job. It must give the same bits as the specialised one,
// so float arithmetic that a compiler could contract is `precise`.
//
// With FUSED defined, a kernel computes its input from an expression: see shaders/expressions. That
// may have any types, so the module has 64-bit elements, and HAS_F64 if its device has f64.
//
// With POLLED defined, a specialised kernel stays on the device and runs one small job after
// another: see shaders/polling/serve.glsl.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int32 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_spirv_intrinsics : require
#ifdef POLLED
#extension GL_KHR_memory_scope_semantics : require
#endif
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_vote : require

#include "shaders/lib/args.h"

// Without SignedZeroInfNanPreserve a driver may assume that no value is infinite or NaN. Without
// RoundingModeRTE it may round toward zero, which a kernel with room in its error bound can allow.
#define PRESERVE_SPECIALS(width) spirv_execution_mode(capabilities = [4466], 4461, width)
#define ROUND_TO_NEAREST(width) spirv_execution_mode(capabilities = [4467], 4462, width)
#ifdef ANY_ROUNDING
#define STRICT_FLOATS(width) PRESERVE_SPECIALS(width)
#else
#define STRICT_FLOATS(width) PRESERVE_SPECIALS(width); ROUND_TO_NEAREST(width)
#endif
STRICT_FLOATS(32);

// Folds work in acc_t. bits_t holds any element's bits, and real_t is the module's widest float.
#if defined(ACC_U32)
#define acc_t uint
#elif defined(ACC_U64)
#define acc_t uint64_t
#define ACC_WIDE
#elif defined(ACC_F32)
#define acc_t float
#define ACC_TYPE TYPE_F32
#define ACC_FLOAT
#else
#ifdef ACC_EMULATED
#define acc_t uint64_t
#else
#define acc_t double
#endif
#define ACC_TYPE TYPE_F64
#define ACC_WIDE
#define ACC_FLOAT
#endif

#ifdef ACC_SCALED
#undef acc_t
#define acc_t uvec3
#endif

#if defined(ACC_WIDE) || defined(FUSED)
#define bits_t uint64_t
#else
#define bits_t uint
#endif

#ifdef ACC_F64
#define real_t double
#define HAS_F64 1
#else
#define real_t float
#endif

#ifdef HAS_F64
STRICT_FLOATS(64);
#endif

// PLAN_CONSTANT declares a value that the plan chooses, and DERIVED one computed from such values.
#ifdef GENERAL
#define PLAN_VALUE(id) constant_table.at[gl_WorkGroupID.z].values[id - ID_FIRST_PLANNED]
#define PLAN_CONSTANT(name, id, usual) uint name = PLAN_VALUE(id)
// The shift lets a compiler divide by the value quickly.
#define PLAN_POWER_OF_TWO(name, id) uint name = 1u << findMSB(PLAN_VALUE(id))
#define DERIVED
#define UNROLLED(i, count) [[dont_unroll]] for (uint i = 0; i < (count); i++)
#define CALL_EACH(function, count) UNROLLED(index, count) function(index)
#define EACH_LINE(function) CALL_EACH(function, LINES)
#define EACH_DISTANCE(limit, statement)                                                            \
    [[dont_unroll]] for (uint distance = 1; distance < (limit); distance *= 2) {                   \
        statement;                                                                                 \
    }
#else
#define PLAN_CONSTANT(name, id, usual) layout(constant_id = id) const uint name = usual
#define PLAN_POWER_OF_TWO(name, id) PLAN_CONSTANT(name, id, 1)
#define DERIVED const
#define UNROLLED(i, count) [[unroll]] for (uint i = 0; i < (count); i++)
// Calls a function of one index up to 32 times. A compiler may leave a long loop rolled whatever
// the hint, and must then keep the arrays that it indexes in memory.
#define CALL_IF(function, index, count) if ((index) < (count)) function(index)
#define CALL_FOUR(function, first, count)                                                          \
    CALL_IF(function, first, count);                                                               \
    CALL_IF(function, first + 1, count);                                                           \
    CALL_IF(function, first + 2, count);                                                           \
    CALL_IF(function, first + 3, count)
#define CALL_EIGHT(function, first, count)                                                         \
    CALL_FOUR(function, first, count);                                                             \
    CALL_FOUR(function, first + 4, count)
#define CALL_SIXTEEN(function, first, count)                                                       \
    CALL_EIGHT(function, first, count);                                                            \
    CALL_EIGHT(function, first + 8, count)
#define CALL_EACH(function, count)                                                                 \
    CALL_SIXTEEN(function, 0, count);                                                              \
    CALL_SIXTEEN(function, 16, count)
#define EACH_LINE(function) CALL_EIGHT(function, 0, LINES)
// EACH_DISTANCE likewise repeats a statement for each power of two `distance` below `limit`.
#define WITH_DISTANCE(value, limit, statement)                                                     \
    if (value < (limit)) {                                                                         \
        const uint distance = value;                                                               \
        statement;                                                                                 \
    }
#define EACH_DISTANCE(limit, statement)                                                            \
    WITH_DISTANCE(1, limit, statement) WITH_DISTANCE(2, limit, statement)                          \
    WITH_DISTANCE(4, limit, statement) WITH_DISTANCE(8, limit, statement)                          \
    WITH_DISTANCE(16, limit, statement) WITH_DISTANCE(32, limit, statement)                        \
    WITH_DISTANCE(64, limit, statement)
#endif

layout(buffer_reference, scalar, buffer_reference_align = 8) restrict readonly buffer ArgsTable {
    dispatch_args at[];
};
layout(buffer_reference, scalar, buffer_reference_align = 8) restrict readonly buffer Constants {
    dispatch_constants at[];
};
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer StatusWord {
    uint value;
};

#ifdef POLLED
#include "shaders/polling/args.h"
#define main run_group
// An array may have changed since an earlier job read the same address.
#define ARRAY_BUFFER coherent buffer
layout(push_constant) uniform Addresses {
    polling_addresses polling;
};
#define READABLE_ADDRESS polling.launch
// serve.glsl sets these for each job. One workgroup takes all of the job's groups in turn.
dispatch_args args;
uint polled_group;
#else
#define ARRAY_BUFFER buffer
layout(push_constant) uniform Tables {
    ArgsTable args_table;
    Constants constant_table;
    uint64_t expression_table;
    uint first_group;
};
#define READABLE_ADDRESS uint64_t(args_table)
#define args args_table.at[gl_WorkGroupID.z]
#endif

layout(local_size_x_id = ID_THREADS) in;
layout(constant_id = ID_SUBGROUP) const uint SUBGROUP = 1;
layout(constant_id = ID_LOCKSTEP) const uint LOCKSTEP = 0;
const uint THREADS = gl_WorkGroupSize.x;
PLAN_CONSTANT(IN_TYPE, ID_IN_TYPE, TYPE_U32);
PLAN_CONSTANT(OUT_TYPE, ID_OUT_TYPE, TYPE_U32);
PLAN_CONSTANT(PASS, ID_PASS, PASS_PLAIN);

uint group_index() {
#ifdef POLLED
    return polled_group;
#else
    return first_group + gl_WorkGroupID.x;
#endif
}

// Returns the thread's index in its workgroup. Unlike gl_LocalInvocationIndex, it is sure to be
// consecutive within a subgroup.
uint thread_index() {
    return gl_SubgroupID * SUBGROUP + gl_SubgroupInvocationID;
}

bool has_flag(uint flag) {
    return (args.flags & flag) != 0;
}

// True if the plan bound an array to this slot. An empty slot still has a readable address, because
// lavapipe 26 runs a load whose address is the same for a whole subgroup even when no invocation is
// active: in a short branch, and in the rest of a loop's body after its last turn.
bool has_array(uint slot) {
    return has_flag(FLAG_HAS_ARRAY << slot);
}

// Replaces an address that may lie outside its array by a readable one, for the same reason. The
// load must then be unconditional: under the same condition, a compiler drops this choice.
uint64_t address_if(bool valid, uint64_t address) {
    return valid ? address : READABLE_ADDRESS & ~15ul;
}

// Orders the memory accesses of a subgroup's invocations. lavapipe 25 and 26 treat
// subgroupBarrier() as a barrier of the workgroup, which is wrong if only some subgroups reach it.
void sync_subgroup() {
    if (LOCKSTEP != 0)
        subgroupMemoryBarrier();
    else
        subgroupBarrier();
}

// True if an earlier dispatch of this step has reported a fault, and so may have left parts of the
// scratch unwritten.
bool follows_fault() {
    return has_flag(FLAG_MAY_FOLLOW_FAULT) && StatusWord(args.status).value != 0;
}

// True if the workgroup has no work, or the job has failed. Every main() starts with this. Only an
// earlier dispatch's fault counts, so the answer cannot change under a running workgroup.
bool group_is_idle() {
#ifdef POLLED
    return false;
#else
    // `prefetch` is never all ones, and so changes nothing. It makes the compiler load these
    // far-apart fields together, so that their latencies overlap.
    uint prefetch =
        uint(args.address[ARG_IN]) & args.tiles & uint(args.inner_padded) & args.blocks;
    uint groups = args.groups, step = args.step;
    uint follows = PASS != PASS_LOOK_BACK ? args.flags & FLAG_MAY_FOLLOW_FAULT : 0;
    if (group_index() >= groups - uint(prefetch == ~0u))
        return true;
    if ((step | follows) == 0)
        return false;
    uint status = StatusWord(args.status).value;
    // A status of 0 wraps around, and so compares as no fault.
    return (status >> FAULT_BITS) - 1 < step || (follows != 0 && status != 0);
#endif
}

void fail_job(uint fault) {
    StatusWord(args.status).value = (args.step + 1) << FAULT_BITS | fault;
}

// Divides in 32 bits where it can. 64-bit division is a long routine on GPUs, and is seldom needed.
uint64_t quotient(uint64_t a, uint64_t b) {
    if ((a | b) >> 32 == 0)
        return uint(a) / uint(b);
    return a / b;
}

#include "shaders/numbers/element.glsl"
