/* Times an example if $EXAMPLE_SECONDS is set: each lap is a line on standard error, with its name
 * and its seconds. Otherwise this does nothing. */
#ifndef EXAMPLES_SUPPORT_STOPWATCH_H
#define EXAMPLES_SUPPORT_STOPWATCH_H

#include <stdbool.h>

/* Ends a lap that began when the last one ended. */
void stopwatch_lap(const char *name);

/* For `while (stopwatch_repeat()) work();`, which runs once. When timing, it runs at least three
 * times more, and for $EXAMPLE_SECONDS. Each is a lap named "run", after one named "setup". */
bool stopwatch_repeat(void);

#endif
