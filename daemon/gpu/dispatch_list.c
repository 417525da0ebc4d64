#include "daemon/gpu/dispatch_list.h"

#include <stdlib.h>
#include <sys/param.h>

/* Each job of a fused dispatch gets as many workgroups as the largest, and those that it does not
 * need end at once. So jobs fuse if they are all this small, or within a factor of two. */
#define FEW_GROUPS 8
/* A larger job fills the device by itself. The number is below any device's limit for one
 * dimension. */
#define MAX_FUSED_GROUPS 1024

/* In this order a level binds each pipeline once, and commands that can fuse are neighbours. */
static int compare(const void *left, const void *right) {
    const struct placed_command *a = left, *b = right;
    if (a->level != b->level)
        return a->level < b->level ? -1 : 1;
    if (a->pipeline != b->pipeline)
        return (uintptr_t)a->pipeline < (uintptr_t)b->pipeline ? -1 : 1;
    return (a->groups > b->groups) - (a->groups < b->groups);
}

static void order_commands(struct dispatch_list *list, const struct gpu_job *jobs, uint32_t count) {
    struct placed_command *placed = list->order;
    bool sorted = true;
    list->has_cuts = false;
    list->resumed_count = 0;
    for (uint32_t job = 0; job < count; job++) {
        for (uint32_t i = 0; i < jobs[job].count; i++, placed++) {
            const struct gpu_command *command = &jobs[job].commands[i];
            *placed = (struct placed_command){command, .job = job, .level = jobs[job].level + i};
            if (command->kind == GPU_DISPATCH) {
                placed->pipeline = command->pipeline;
                placed->groups = command->args->groups;
                bool resumes = jobs[job].first_group && i == 0;
                placed->is_cut = resumes || (jobs[job].end_group && i == jobs[job].count - 1);
                list->resumed_count += resumes;
                list->has_cuts |= placed->is_cut;
            }
            sorted = sorted && (placed == list->order || compare(placed - 1, placed) <= 0);
        }
    }
    list->command_count = (uint32_t)(placed - list->order);
    if (!sorted)
        qsort(list->order, list->command_count, sizeof *list->order, compare);
}

static bool can_fuse(const struct placed_command *first, const struct placed_command *later) {
    uint64_t most = MIN(MAX(UINT64_C(2) * first->groups, FEW_GROUPS), MAX_FUSED_GROUPS);
    return first->pipeline && later->pipeline == first->pipeline && later->level == first->level &&
           later->groups <= most && !first->is_cut && !later->is_cut;
}

void dispatch_list_build(struct dispatch_list *list, const struct gpu_job *jobs, uint32_t count) {
    order_commands(list, jobs, count);
    list->fused_count = list->dispatch_count = 0;
    for (uint32_t start = 0, end; start < list->command_count; start = end) {
        const struct placed_command *first = &list->order[start];
        for (end = start + 1; end < list->command_count && can_fuse(first, &list->order[end]);)
            end++;
        list->fused[list->fused_count++] = (struct fused_command){
            first->pipeline, start, end - start, list->order[end - 1].groups, first->level};
        list->dispatch_count += first->pipeline != NULL;
    }
}
