/* Copying large arrays with several threads. One core copies at a fraction of the bus's speed, and
 * less into a new array, whose pages it is the first to touch. */
#ifndef NATIVE_COPIER_H
#define NATIVE_COPIER_H

#include <stdbool.h>

/* Has libvkmill copy through the threads from here on. They exist only while large arrays are being
 * copied, and for a second afterwards; and never across a fork(). False for want of memory. */
bool copier_install(void);

#endif
