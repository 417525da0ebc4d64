#include "daemon/server/inbox.h"

#include "daemon/server/task.h"

/* advance() returns false if the task has to wait, and otherwise takes it out of the inbox. */
static bool advance(struct client *client, struct task *task) {
    const struct handler *handler = task->handler;
    bool performs =
        !task->failed && !task->withdrawal && (!client->closed || handler->outlives_client);
    if (performs && handler->perform) {
        enum progress progress = handler->perform(task);
        if (progress == PROGRESS_WAITING)
            return false;
        task->failed = progress == PROGRESS_FAILED;
    }
    TAILQ_REMOVE(&client->inbox, task, waiting_link);
    if (performs && handler->enqueue)
        handler->enqueue(task);
    else
        task_answer(task);
    return true;
}

static struct task *first_overtaking(const struct client *client) {
    struct task *task = client->overtaking_count ? TAILQ_FIRST(&client->inbox) : NULL;
    while (task && !task->handler->overtakes)
        task = TAILQ_NEXT(task, waiting_link);
    return task;
}

static bool is_blocked(const struct client *client, const struct task *task) {
    return task->in_thread || (client->awaited && !task->withdrawal && !task->handler->only_asks);
}

bool inbox_advance(struct client *client) {
    bool moved = false;
    struct task *task;
    while ((task = first_overtaking(client)) && advance(client, task))
        moved = true;
    while ((task = TAILQ_FIRST(&client->inbox)) && !is_blocked(client, task) &&
           advance(client, task))
        moved = true;
    return moved;
}
