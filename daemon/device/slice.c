#include "daemon/device/slice.h"

#include <sys/param.h>

/* A slice may run over by this factor to end its job, since a further slice has a price too. */
#define STRETCH 1.25
/* Copies and fills are cut at multiples of this. */
#define BYTES_GRAIN (UINT64_C(256) << 10)

static uint64_t length_of(const struct gpu_command *command) {
    return command->kind == GPU_DISPATCH ? command->args->groups : command->size;
}

/* A range is the workgroups or bytes of a command from `first` up to `end`. */
struct range {
    uint64_t first, end;
};

static struct range range_in(const struct gpu_job *job, const struct slice *slice, uint32_t index) {
    return (struct range){index == slice->from.command ? slice->from.done : 0,
                          index == slice->to.command ? slice->to.done
                                                     : length_of(&job->commands[index])};
}

static double fraction_of(const struct gpu_command *command, struct range range) {
    return (double)(range.end - range.first) / (double)length_of(command);
}

/* shortest_range() returns the fewest workgroups or bytes that are worth a submission. */
static uint64_t shortest_range(const struct pacing *pacing, uint32_t full_groups,
                               const struct gpu_command *command) {
    if (command->kind != GPU_DISPATCH)
        return BYTES_GRAIN;
    double device_share =
        (double)(command->bytes + 1) / (double)(command_cost(pacing, command) + 1);
    return MAX((uint64_t)(full_groups * device_share), 1);
}

static uint64_t grain_of(const struct gpu_command *command) {
    return command->kind == GPU_DISPATCH ? 1 : BYTES_GRAIN;
}

static bool rest_fits(const struct estimator *estimator, const struct pacing *pacing,
                      const struct gpu_job *job, struct cursor from, double ns) {
    for (; from.command < job->count && ns >= 0; from = (struct cursor){from.command + 1, 0}) {
        const struct gpu_command *command = &job->commands[from.command];
        ns -= estimator_predict(estimator, pacing, command) *
                  fraction_of(command, (struct range){from.done, length_of(command)}) +
              (double)pacing->level_ns;
    }
    return ns >= 0;
}

struct slice slice_cut(const struct estimator *estimator, const struct pacing *pacing,
                       uint32_t full_groups, const struct gpu_job *job, struct cursor from,
                       uint64_t ns) {
    struct slice slice = {from, from, 0, 0};
    double left = (double)ns;
    if (rest_fits(estimator, pacing, job, from, left * STRETCH))
        left *= STRETCH;
    while (slice.to.command < job->count && slice_levels(&slice) < SLICE_COMMANDS) {
        const struct gpu_command *command = &job->commands[slice.to.command];
        struct range range = {slice.to.done, length_of(command)};
        double whole_ns = estimator_predict(estimator, pacing, command);
        left -= (double)pacing->level_ns;
        bool fills_slice = whole_ns * fraction_of(command, range) > left;
        if (fills_slice) {
            uint64_t shortest = shortest_range(pacing, full_groups, command);
            uint64_t fitting = left > 0 ? (uint64_t)(left / whole_ns * (double)range.end) : 0;
            if (fitting < shortest && slice.to.command != from.command)
                break;
            uint64_t end = roundup(range.first + MAX(fitting, shortest), grain_of(command));
            range.end = end + shortest / 2 < range.end ? end : range.end;
        }
        double fraction = fraction_of(command, range);
        left -= whole_ns * fraction;
        slice.ns += (uint64_t)(whole_ns * fraction);
        slice.cost += (uint64_t)((double)command_cost(pacing, command) * fraction);
        slice.to = range.end < length_of(command) ? (struct cursor){slice.to.command, range.end}
                                                  : (struct cursor){slice.to.command + 1, 0};
        if (fills_slice)
            break;
    }
    return slice;
}

void slice_note(struct estimator *estimator, const struct pacing *pacing, const struct gpu_job *job,
                const struct slice *slice) {
    for (uint32_t i = slice->from.command; i < cursor_begun(slice->to); i++)
        estimator_note(estimator, pacing, &job->commands[i],
                       fraction_of(&job->commands[i], range_in(job, slice, i)));
}

struct gpu_job slice_work(const struct gpu_job *job, const struct slice *slice,
                          struct gpu_place state, struct gpu_command commands[SLICE_COMMANDS + 1]) {
    uint64_t address = state.block->address + state.offset;
    const size_t zeroes = offsetof(struct lasting_state, zeroed_bytes);
    struct gpu_job work = {.commands = commands,
                           .status = address + offsetof(struct lasting_state, status),
                           .first_group = (uint32_t)slice->from.done,
                           .end_group = (uint32_t)slice->to.done};
    for (uint32_t i = slice->from.command; i < cursor_begun(slice->to); i++) {
        struct gpu_command command = job->commands[i];
        struct range range = range_in(job, slice, i);
        if (command.kind != GPU_DISPATCH) {
            command.from.offset += range.first;
            command.to.offset += range.first;
            command.size = range.end - range.first;
        } else if (command.args->zeroed_bytes && range.end - range.first < length_of(&command)) {
            command.address[ARG_CARRY] = address + zeroes;
            if (range.first == 0)
                commands[work.count++] =
                    (struct gpu_command){.kind = GPU_ZERO,
                                         .to = {state.block, state.offset + zeroes},
                                         .size = command.args->zeroed_bytes};
        }
        commands[work.count++] = command;
    }
    return work;
}
