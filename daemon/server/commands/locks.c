#include "daemon/server/commands/locks.h"

#include <stdlib.h>
#include <string.h>

#include "proto/containers.h"
#include "proto/printable.h"

/* A lock exists only while a client holds it. */
struct lock {
    LIST_ENTRY(lock) link; /* in the user's `locks` */
    const struct client *holder;
    char name[PROTO_MAX_NAME_BYTES + 1];
};

static struct lock *find(const struct user *user, const char *name) {
    struct lock *lock = LIST_FIRST(&user->locks);
    while (lock && strcmp(lock->name, name) != 0)
        lock = LIST_NEXT(lock, link);
    return lock;
}

static bool acquire(const struct client *client, const char *name, struct error *error) {
    struct user *user = client->user;
    if (find(user, name))
        return FAIL(error, VKM_EXISTS, "the name \"%s\" is locked", printable_string(name).text);
    if (user->lock_count == PROTO_MAX_NAMED_BUFFERS)
        return FAIL(error, VKM_TOO_LARGE, "the user is at the limit of %d locks",
                    PROTO_MAX_NAMED_BUFFERS);
    struct lock *lock = malloc(sizeof *lock);
    if (!lock)
        return FAIL(error, VKM_NO_MEMORY, "no host memory for a lock");
    lock->holder = client;
    memcpy(lock->name, name, sizeof lock->name);
    LIST_INSERT_HEAD(&user->locks, lock, link);
    user->lock_count++;
    return true;
}

static void release(struct user *user, struct lock *lock) {
    LIST_REMOVE(lock, link);
    user->lock_count--;
    free(lock);
}

static enum progress perform_lock(struct task *task) {
    return done_if(acquire(task->client, task->request.naming->name, &task->error));
}

const struct handler lock_handler = {.perform = perform_lock};

static enum progress perform_unlock(struct task *task) {
    const char *name = task->request.naming->name;
    struct lock *lock = find(task->client->user, name);
    if (!lock || lock->holder != task->client) {
        error_set(&task->error, VKM_NOT_FOUND, "this connection has not locked the name \"%s\"",
                  printable_string(name).text);
        return PROGRESS_FAILED;
    }
    release(task->client->user, lock);
    return PROGRESS_DONE;
}

const struct handler unlock_handler = {.perform = perform_unlock};

void locks_release_all(struct client *client) {
    LIST_EACH_SAFE(lock, &client->user->locks, link) {
        if (lock->holder == client)
            release(client->user, lock);
    }
}
