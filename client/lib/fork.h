/* What the library does about fork(). */
#ifndef LIB_FORK_H
#define LIB_FORK_H

#include <stdbool.h>
#include <sys/queue.h>

/* One more in a child than in its parent, and never 0. Read it only. */
extern unsigned fork_generation;

/* No fork() happens between these, so a child sees all or nothing of what they enclose. That must
 * not block. Both keep errno. */
void fork_hold(void);
void fork_allow(void);

/* A descriptor that forked children close at once, so that they keep nothing of a dead parent's
 * alive. The struct must not move while it is open. It starts from zeroes, which mean closed. */
struct private_fd {
    int fd;
    LIST_ENTRY(private_fd) entry;
};

/* Takes the result of a call that made a descriptor, within the same fork_hold(). Fails with errno
 * set, as that call did if it gave -1. */
bool private_fd_adopt(struct private_fd *private, int fd);
void private_fd_close(struct private_fd *private);

/* Moves a new descriptor, or passes on -1. A program that has closed a standard stream would
 * otherwise print into it. */
int fd_above_standard(int fd);

#endif
