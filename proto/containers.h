/* Macros for arrays, and for the linked lists of <sys/queue.h>. */
#pragma once

#include <stddef.h>
#include <sys/queue.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* CONTAINER_OF() gives the struct whose `member` the pointer points at. */
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* These are LIST_FOREACH() and TAILQ_FOREACH(), but declare the variable `item` themselves. */
#define LIST_EACH(item, list, link)                                                                \
    for (__typeof__ (&*LIST_FIRST(list))(item) = LIST_FIRST(list); (item);                         \
         (item) = LIST_NEXT(item, link))
#define TAILQ_EACH(item, list, link)                                                               \
    for (__typeof__ (&*TAILQ_FIRST(list))(item) = TAILQ_FIRST(list); (item);                       \
         (item) = TAILQ_NEXT(item, link))

/* The body of one of these loops may remove or free its `item`, but no other. */
#define LIST_EACH_SAFE(item, list, link)                                                           \
    for (__typeof__ (&*LIST_FIRST(list))(item) = LIST_FIRST(list), item##_next;                    \
         (item) && (item##_next = LIST_NEXT(item, link), 1); (item) = item##_next)
#define TAILQ_EACH_SAFE(item, list, link)                                                          \
    for (__typeof__ (&*TAILQ_FIRST(list))(item) = TAILQ_FIRST(list), item##_next;                  \
         (item) && (item##_next = TAILQ_NEXT(item, link), 1); (item) = item##_next)
