#include "daemon/server/commands/copy.h"

#include <string.h>

#include "daemon/server/commands/results.h"

/* A client that gets this much into its memory at once may have further pieces to fetch. A stopping
 * daemon gives it this long to ask for the next. */
#define PIECE_BYTES (UINT64_C(1) << 20)
#define NEXT_PIECE_MS 3000

/* A copy has these two locations. The one that names no buffer is the inline memory. */
enum { FROM, TO, LOCATION_COUNT };

static enum progress bind_transfer(struct job_task *task) {
    uint64_t size = task->base.request.size;
    const struct access *from = job_access(task, &task->locations[FROM], size, false);
    const struct access *to = from ? job_access(task, &task->locations[TO], size, true) : NULL;
    if (!to)
        return done_if(FAIL_IN(&task->base.error, "%s", from ? "to" : "from"));
    return done_if(!accesses_conflict(from, to) ||
                   BAD(&task->base.error, "the ranges of from and to overlap"));
}

static enum progress bind_buffers(struct job_task *task) {
    const struct request *request = &task->base.request;
    if (request->command == COMMAND_TRANSFER)
        return bind_transfer(task);
    bool writes = request->command == COMMAND_WRITE;
    task->inline_memory.size = request->size;
    return done_if(job_access(task, &task->locations[writes ? TO : FROM], request->size, writes));
}

static uint64_t inline_input_bytes(const struct request *request) {
    return request->command == COMMAND_WRITE ? request->size : 0;
}

static void copy_in(uv_work_t *work) {
    const struct job_task *task = work->data;
    if (inline_input_bytes(&task->base.request))
        memcpy(job_inline_memory(task), task->base.request.data, task->base.request.size);
    job_fill_bounce_buffers(task);
}

static enum progress start_copy(struct job_task *task) {
    job_start_copy(task, inline_input_bytes(&task->base.request), copy_in);
    return PROGRESS_DONE;
}

static struct gpu_place place_of(const struct job_task *task, const struct location *location) {
    struct gpu_place place =
        (location->buffer ? location->buffer->region : task->inline_memory.region).place;
    place.offset += location->offset;
    return place;
}

static enum progress encode(struct job_task *task) {
    uint64_t size = task->base.request.size, host_bytes = task->inline_memory.size;
    for (uint32_t i = 0; i < task->job.access_count; i++)
        host_bytes += buffer_is_on_host(task->job.accesses[i].buffer) ? size : 0;
    task->commands[0] = (struct gpu_command){.kind = GPU_COPY,
                                             .bytes = size,
                                             .host_bytes = host_bytes,
                                             .from = place_of(task, &task->locations[FROM]),
                                             .to = place_of(task, &task->locations[TO]),
                                             .size = size};
    task->job.work.count = size != 0;
    job_set_cost(task, size, host_bytes);
    return PROGRESS_DONE;
}

static size_t copy_array_bytes(const struct program *program) {
    (void)program;
    return job_array_bytes(LOCATION_COUNT, 1);
}

static void init_copy(struct task *base) {
    static const job_stage stages[] = {results_await_earlier,
                                       bind_buffers,
                                       job_await_bounce_buffers,
                                       job_get_inline_memory,
                                       start_copy,
                                       job_await_copy,
                                       encode,
                                       NULL};
    const struct request *request = &base->request;
    struct job_task *task = job_task_of(base);
    bool reads = request->command == COMMAND_READ;
    job_init(task, LOCATION_COUNT, stages);
    task->locations[reads ? FROM : TO] = (struct location){request->buffer, request->offset, NULL};
    task->locations[reads ? TO : FROM] =
        (struct location){request->from, request->from_offset, NULL};
}

/* release_copy() also makes a stopping daemon wait for the next piece of a large download. A
 * temporary buffer needs no such wait, because a stop already waits until it is freed. */
static void release_copy(struct task *base) {
    const struct job *job = &job_task_of(base)->job;
    bool reaches_client = base->request.command == COMMAND_READ, is_temporary = false;
    for (uint32_t i = 0; i < job->access_count; i++) {
        reaches_client |= job->accesses[i].writes && job->accesses[i].buffer->mapping;
        is_temporary |= job->accesses[i].buffer->temporary;
    }
    if (base->request.size >= PIECE_BYTES && reaches_client && !is_temporary)
        base->client->next_piece_due_ms = uv_now(base->client->server->loop) + NEXT_PIECE_MS;
    job_release(base);
}

static void pack_reply(msgpack_packer *packer, const struct task *task) {
    if (task->request.command == COMMAND_READ)
        reply_pack_data(packer, &task->request, job_inline_memory(job_task_of(task)));
    else
        reply_pack_ok(packer, task->request.id, 0);
}

const struct handler copy_handler = {.size = sizeof(struct job_task),
                                     .array_bytes = copy_array_bytes,
                                     .init = init_copy,
                                     .perform = job_prepare,
                                     .enqueue = job_enqueue,
                                     .before_reply = release_copy,
                                     .pack_reply = pack_reply,
                                     .after_reply = job_finish};
