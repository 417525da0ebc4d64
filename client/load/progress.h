/* One line on standard error that is written over, if that is a terminal. */
#ifndef LOAD_PROGRESS_H
#define LOAD_PROGRESS_H

void progress_show(const char *format, ...) __attribute__((format(printf, 1, 2)));
void progress_clear(void);

#endif
