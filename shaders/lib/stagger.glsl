// Staggers the workgroups of a kernel that reads and writes host memory. Those that load together
// share the bus, so they finish together and then all store: the bus's two directions take turns,
// until the workgroups drift apart. Every slice would start like that. If only a few load at once,
// the first ones store while the later ones load. No result depends on this.

// A workgroup goes ahead anyway after this many reads.
#define STAGGER_SPINS 65536

// This is the table of `args` again. No kernel may read loaded_groups through `args`, which the
// compiler takes to be constant.
layout(buffer_reference, scalar, buffer_reference_align = 8) volatile buffer WritableArgs {
    dispatch_args at[];
};

#ifdef POLLED
#define await_turn_to_load()
#define end_turn_to_load()
#else
#define loaded_so_far WritableArgs(uint64_t(args_table)).at[gl_WorkGroupID.z].loaded_groups

// A CPU device has no bus, and a barrier would slow its kernels.
bool is_staggered() {
    return LOCKSTEP == 0 && args.loading_groups != 0;
}

// All threads call this before they load. In a tiled kernel it is quicker after find_tile() than
// before. The count starts again in each slice, and so does gl_WorkGroupID, unlike group_index().
void await_turn_to_load() {
    if (!is_staggered() || gl_WorkGroupID.x < args.loading_groups)
        return;
    if (thread_index() == 0) {
        uint earlier = gl_WorkGroupID.x - args.loading_groups;
        for (uint spin = 0; spin < STAGGER_SPINS && loaded_so_far <= earlier;)
            spin++;
    }
    barrier();
}

// All threads call this once they have used what they loaded, so that the loads have finished.
void end_turn_to_load() {
    if (is_staggered() && thread_index() == 0)
        atomicAdd(loaded_so_far, 1);
}
#endif
