/* Copying large arrays with several threads. One core copies at a fraction of the bus's speed, and
 * is slower still into a new array, whose pages it is the first to touch. */
#pragma once

#include <stdbool.h>

/* copier_install() makes libvkmill copy with these threads, or fails for lack of memory. They exist
 * only while large arrays are copied and for a second afterwards, and never across a fork(). */
bool copier_install(void);
