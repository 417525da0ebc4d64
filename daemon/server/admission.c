#include "daemon/server/admission.h"

#include <inttypes.h>

#include "daemon/server/commands/table.h"
#include "daemon/server/quota.h"
#include "proto/containers.h"

/* must_hold() is true if the request that this one follows has not come, or is itself held. */
static bool must_hold(const struct client *client, const struct request *request) {
    uint64_t after = request->after;
    if (after && !id_window_has(&client->ids, after))
        return true;
    if (request->command == COMMAND_CANCEL) /* A `cancel` needs only that its job has come. */
        return false;
    const struct task *held = TAILQ_FIRST(&client->held);
    while (held && held->request.id != after)
        held = TAILQ_NEXT(held, waiting_link);
    return held != NULL;
}

static void admit(struct client *client, struct task *task) {
    TAILQ_INSERT_TAIL(&client->inbox, task, waiting_link);
    task->state = TASK_IN_INBOX;
    client_set_active(client, true);
}

/* admit_followers() admits the tasks that were held for this id, and then their own followers. */
static void admit_followers(struct client *client, uint64_t id) {
    struct task *leader = TAILQ_LAST(&client->inbox, task_list);
    for (;;) {
        TAILQ_EACH_SAFE(task, &client->held, waiting_link) {
            if (task->request.after == id && !must_hold(client, &task->request)) {
                TAILQ_REMOVE(&client->held, task, waiting_link);
                TAILQ_REMOVE(&client->tasks, task, link);
                TAILQ_INSERT_TAIL(&client->tasks, task, link);
                admit(client, task);
            }
        }
        leader = leader ? TAILQ_NEXT(leader, waiting_link) : TAILQ_FIRST(&client->inbox);
        if (!leader)
            return;
        id = leader->request.id;
    }
}

/* An id that comes again is refused, after the reply to the first request if that is pending. */
static void receive_repeat(struct client *client, struct exchange *exchange, uint64_t id) {
    struct task *first = task_find(client, id);
    if (!first) {
        client_refuse_duplicate(client, exchange, id);
        admit_followers(client, id);
    } else if (client->repeat_count == PROTO_MAX_IN_FLIGHT ||
               client->repeat_bytes + exchange->size > CLIENT_MAX_BYTES ||
               quota_is_far_exceeded(client)) {
        /* A reply of `busy` would overtake the real one, and a socket that resends would take it.
         */
        exchange->transport->drop(exchange);
    } else {
        STAILQ_INSERT_TAIL(&first->repeats, exchange, link);
        client->repeat_count++;
        client->repeat_bytes += exchange->size;
        client->user->message_bytes += exchange->size;
    }
}

static bool connection_admits(const struct client *client, const struct exchange *exchange,
                              const struct request *request, const struct program *program,
                              struct error *error) {
    if (!stop_admits(client->server, request)) {
        *error = stop_error;
        return false;
    }
    uint32_t alike = command_handlers[request->command]->overtakes
                         ? client->overtaking_count
                         : client->task_count - client->overtaking_count;
    uint64_t limit = client->server->settings.quotas.client_queue;
    if (alike == limit)
        return FAIL(error, VKM_BUSY,
                    "the connection is at its limit, in_flight, of %" PRIu64 " requests", limit);
    if (client->task_bytes + exchange->unread_bytes + exchange->size + program->reply_bytes >
        CLIENT_MAX_BYTES)
        return FAIL(error, VKM_BUSY,
                    "the connection's requests and replies would pass the limit, in_flight_bytes, "
                    "of %" PRIu64,
                    CLIENT_MAX_BYTES);
    return true;
}

/* accept_request() makes the request's task, or returns false and sets *refusal. A request with a
 * fault still gets a task, which has failed, so that the requests after it keep their places. The
 * fault's status is VKM_OK if decoding found none. The request is the program's own, unless the
 * program came from the plan cache. */
static bool accept_request(struct client *client, struct exchange *exchange,
                           const struct request *request, struct program *program,
                           struct error *fault, struct error *refusal) {
    const struct handler *handler = command_handlers[request->command];
    bool is_valid = fault->status == VKM_OK, is_cached = request != &program->request;
    if (is_valid && !is_cached) {
        is_valid = program_check(program, &client->server->device.settings.tuning, fault);
        program_mark_host_outputs(program, &client->buffers);
    }
    if (!connection_admits(client, exchange, request, program, refusal))
        return false;
    /* A client cannot foresee its user's quota. So a request that must be held becomes a failed
     * task, which keeps its followers from overtaking earlier requests. */
    if (!quota_admits_request(client, request, exchange->size + program->reply_bytes, refusal)) {
        if (!must_hold(client, request) || quota_is_far_exceeded(client))
            return false;
        *fault = *refusal;
        is_valid = false;
    }
    if (is_valid && !is_cached && handler->plan)
        is_valid = handler->plan(client, program, fault);
    struct task *task =
        task_create(client, exchange, request, program, handler, is_valid ? NULL : fault);
    if (!task)
        return FAIL(refusal, VKM_NO_MEMORY, "no host memory for the request");
    if (must_hold(client, request))
        TAILQ_INSERT_TAIL(&client->held, task, waiting_link);
    else
        admit(client, task);
    if (!TAILQ_EMPTY(&client->held))
        admit_followers(client, request->id);
    return true;
}

/* create_program() makes a program that takes over the request. It returns NULL only if host memory
 * runs out, and reports any other failure in *fault. */
static struct program *create_program(const struct client *client, struct request *request,
                                      struct error *fault) {
    struct program *program = program_create();
    if (!program) {
        request_free(request);
        return NULL;
    }
    program->request = *request;
    if (request->is_prepared && fault->status == VKM_OK)
        program_table_expand(&client->programs, &program->request, fault);
    return program;
}

void client_receive(struct client *client, struct exchange *exchange) {
    static const struct error no_memory = {VKM_NO_MEMORY, "no host memory to read the request"};
    struct error fault, refusal;
    struct request decoded, *request = &decoded;
    struct program *program = NULL;
    if (request_decode(exchange->bytes, exchange->size, request, &fault)) {
        fault.status = VKM_OK;
        if (request->is_prepared)
            program = program_table_find_plan(&client->programs, request, &client->buffers);
    }
    const uint64_t id = request->id;
    if (!program) {
        program = create_program(client, request, &fault);
        if (!program) {
            client_refuse(client, exchange, id, &no_memory);
            if (id && id_window_add(&client->ids, id))
                admit_followers(client, id);
            return;
        }
        request = &program->request;
    }
    if (id == 0) {
        client_refuse(client, exchange, id, &fault);
    } else if (!id_window_add(&client->ids, id)) {
        receive_repeat(client, exchange, id);
    } else if (accept_request(client, exchange, request, program, &fault, &refusal)) {
        return;
    } else {
        client_refuse(client, exchange, id, &refusal);
        admit_followers(client, id);
    }
    program_release(program);
}
