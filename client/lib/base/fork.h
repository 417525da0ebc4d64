/* Fork safety: recognising a handle that a child has inherited, and closing descriptors in it. */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>

/* This number is never 0, and is one greater in a child than in its parent. Only fork.c sets it. */
extern unsigned fork_generation;

/* No fork() happens between fork_hold() and fork_allow(), so a child sees all or nothing of the
 * code between them, which must not block. Both functions preserve errno. */
void fork_hold(void);
void fork_allow(void);

/* A descriptor that a forked child closes at once, so that the child keeps nothing of a dead
 * parent's alive. A zeroed struct is closed. An open one must not move. */
struct private_fd {
    int fd;
    LIST_ENTRY(private_fd) entry;
};

/* private_fd_adopt() takes the result of a call that made a descriptor within the same fork_hold().
 * It fails with errno set, which is that call's errno if `fd` is -1. */
bool private_fd_adopt(struct private_fd *private, int fd);
void private_fd_close(struct private_fd *private);

/* fd_above_standard() moves a new descriptor above standard error, and passes -1 on. A program that
 * has closed a standard stream would otherwise print into the descriptor. */
int fd_above_standard(int fd);
