/* Which of a client's requests are accepted, and in what order they join its inbox. */
#include "daemon/core/task.h"

#include <inttypes.h>
#include <stdlib.h>

void client_refuse_held(struct client *client) {
    for (struct task *task = TAILQ_FIRST(&client->held), *next; task; task = next) {
        next = TAILQ_NEXT(task, waiting_link);
        task_fail(task, &core_stopping);
    }
    TAILQ_INIT(&client->held);
}

struct task *client_find_task(const struct client *client, uint64_t id) {
    struct task *task = TAILQ_LAST(&client->tasks, task_list);
    while (task && task->request.id != id)
        task = TAILQ_PREV(task, task_list, link);
    return task;
}

static bool must_hold(const struct client *client, const struct request *request) {
    uint64_t after = request->after;
    if (after && !id_window_has(&client->ids, after))
        return true;
    if (request->command == COMMAND_CANCEL) /* Its job need only have come. */
        return false;
    const struct task *held = TAILQ_FIRST(&client->held);
    while (held && held->request.id != after)
        held = TAILQ_NEXT(held, waiting_link);
    return held != NULL;
}

static void admit(struct client *client, struct task *task) {
    TAILQ_INSERT_TAIL(&client->inbox, task, waiting_link);
    task->state = TASK_IN_INBOX;
    client_activate(client);
}

/* Admits the requests that were held for this id and need not be, then their own followers. */
static void admit_followers(struct client *client, uint64_t id) {
    struct task *leader = TAILQ_LAST(&client->inbox, task_list);
    for (;;) {
        for (struct task *task = TAILQ_FIRST(&client->held), *next; task; task = next) {
            next = TAILQ_NEXT(task, waiting_link);
            if (task->request.after == id && !must_hold(client, &task->request)) {
                TAILQ_REMOVE(&client->held, task, waiting_link);
                admit(client, task);
            }
        }
        leader = leader ? TAILQ_NEXT(leader, waiting_link) : TAILQ_FIRST(&client->inbox);
        if (!leader)
            return;
        id = leader->request.id;
    }
}

static void receive_repeat(struct client *client, struct exchange *exchange, uint64_t id) {
    struct task *first = client_find_task(client, id);
    if (!first) {
        client_refuse_duplicate(client, exchange, id);
        admit_followers(client, id);
    } else if (client->repeat_count == PROTO_MAX_IN_FLIGHT ||
               client->repeat_bytes + exchange->size > CLIENT_MAX_BYTES ||
               quota_is_flouted(client)) {
        /* `busy` would overtake the real answer, and a socket that resends would take it. */
        exchange->transport->drop(exchange);
    } else {
        STAILQ_INSERT_TAIL(&first->repeats, exchange, link);
        client->repeat_count++;
        client->repeat_bytes += exchange->size;
        client->user->message_bytes += exchange->size;
    }
}

static bool has_room(const struct client *client, const struct exchange *exchange,
                     const struct recipe *recipe, struct error *error) {
    if (client->core->stopping && !stop_admits(client->core, &recipe->request)) {
        *error = core_stopping;
        return false;
    }
    bool cancels = recipe->request.command == COMMAND_CANCEL;
    uint64_t most = client->core->settings.quotas.client_queue;
    if ((cancels ? client->cancel_count : client->task_count - client->cancel_count) == most)
        return FAIL(error, VKM_BUSY,
                    "the connection is at its limit, in_flight, of %" PRIu64 " requests", most);
    if (client->task_bytes + exchange->unread_bytes + exchange->size + recipe->reply_bytes >
        CLIENT_MAX_BYTES)
        return FAIL(error, VKM_BUSY,
                    "the connection's requests and replies would pass the limit, in_flight_bytes, "
                    "of %" PRIu64,
                    CLIENT_MAX_BYTES);
    return true;
}

static bool is_in_host(const struct client *client, const struct operand *output) {
    const struct buffer *buffer = buffers_peek(&client->buffers, output->buffer);
    return operand_is_inline(output) || (buffer && buffer->mapping);
}

static void note_places(const struct client *client, const struct request *request) {
    for (struct step *step = request->steps; step < request->steps + request->step_count; step++) {
        for (int i = 0; i < OPERATION_MAX_OUTPUTS; i++)
            step->outputs[i].in_host = is_in_host(client, &step->outputs[i]);
    }
}

static bool has_same_places(const struct client *client, const struct request *request) {
    for (struct step *step = request->steps; step < request->steps + request->step_count; step++) {
        for (int i = 0; i < OPERATION_MAX_OUTPUTS; i++) {
            if (step->outputs[i].in_host != is_in_host(client, &step->outputs[i]))
                return false;
        }
    }
    return true;
}

static struct recipe *recall(const struct client *client, const struct exchange *exchange) {
    struct recipe *recipe = memo_recall(&client->user->memo, exchange->bytes, exchange->size);
    if (!recipe || !recipe->follows_places || has_same_places(client, &recipe->request))
        return recipe;
    recipe_release(recipe);
    return NULL;
}

/* Its pipelines start to build while it waits in the inbox. */
static bool plan(struct client *client, const struct exchange *exchange, struct recipe *recipe,
                 struct error *error) {
    struct server *core = client->core;
    if (!recipe_plan(recipe, &core->settings.tuning, error) ||
        (core_has_device(core) &&
         recipe_prepare_kernels(recipe, core->pipelines, error) == PROGRESS_FAILED))
        return false;
    memo_keep(&client->user->memo, recipe, exchange->bytes, exchange->size);
    return true;
}

/* A client reserves the scratch that `describe` tells it of. */
static bool measure_scratch(const struct server *core, struct recipe *recipe, struct error *error) {
    if (!recipe_plan(recipe, &core->settings.tuning, error))
        return false;
    recipe->request.size = recipe->scratch_size;
    return true;
}

static bool map_descriptor(struct task *task) {
    if (!task->exchange->descriptor)
        return FAIL(&task->error, VKM_UNSUPPORTED,
                    "share needs the lane: nng cannot carry a descriptor");
    struct client *client = task->client;
    if (quota_admits_mapping(client, &task->error))
        task->mapping =
            mapping_create(&client->core->sharing, &client->user->shared,
                           *task->exchange->descriptor, task->request.size, &task->error);
    return task->mapping != NULL;
}

/* A request that is not sound, as `fault` says, still takes its place, so that those after it keep
 * theirs. */
static bool accept_task(struct client *client, struct exchange *exchange, struct recipe *recipe,
                        bool sound, struct error *fault, struct error *refusal) {
    bool fresh = !recipe->pattern;
    if (sound && fresh) {
        sound = recipe_check(recipe, &client->core->settings.tuning, fault);
        note_places(client, &recipe->request);
    }
    if (!has_room(client, exchange, recipe, refusal))
        return false;
    /* No client can know that its user is at a quota, so this refusal too must keep the order. */
    if (!quota_admits_request(client, &recipe->request, exchange->size + recipe->reply_bytes,
                              refusal)) {
        if (!must_hold(client, &recipe->request) || quota_is_flouted(client))
            return false;
        *fault = *refusal;
        sound = false;
    }
    if (sound && fresh && recipe->request.command == COMMAND_RUN)
        sound = plan(client, exchange, recipe, fault);
    if (sound && recipe->request.command == COMMAND_DESCRIBE)
        sound = measure_scratch(client->core, recipe, fault);
    struct task *task = task_create(client, exchange, recipe);
    if (!task)
        return FAIL(refusal, VKM_NO_MEMORY, "no host memory for the request");
    if (!sound)
        task->error = *fault;
    task->failed = !sound || (task->request.command == COMMAND_SHARE && !map_descriptor(task));
    task_watch_deadline(task);

    if (must_hold(client, &task->request))
        TAILQ_INSERT_TAIL(&client->held, task, waiting_link);
    else
        admit(client, task);
    admit_followers(client, task->request.id);
    return true;
}

void client_receive(struct client *client, struct exchange *exchange) {
    static const struct error no_memory = {VKM_NO_MEMORY, "no host memory to read the request"};
    struct error fault, refusal;
    bool sound = true;
    struct recipe *recipe = recall(client, exchange);
    if (!recipe) {
        recipe = calloc(1, sizeof *recipe);
        if (!recipe) {
            client_refuse(client, exchange, 0, &no_memory);
            return;
        }
        recipe->references = 1;
        sound = request_decode(exchange->bytes, exchange->size, &recipe->request, &fault);
    }
    uint64_t id = recipe->request.id;
    if (id == 0) {
        client_refuse(client, exchange, id, &fault);
    } else if (!id_window_add(&client->ids, id)) {
        receive_repeat(client, exchange, id);
    } else if (accept_task(client, exchange, recipe, sound, &fault, &refusal)) {
        return;
    } else {
        client_refuse(client, exchange, id, &refusal);
        admit_followers(client, id);
    }
    recipe_release(recipe);
}
