/* The table that `vkmilld --list-devices` and `vkmill devices` both print, on standard output. */
#pragma once

#define DEVICE_TABLE_UNUSABLE ": not usable, "

void device_table_heading(void);

/* device_table_row() prints one device. `reason` says why it is unusable, or is NULL or empty. */
void device_table_row(unsigned index, const char *kind, const char *name, const char *driver,
                      const char *reason);
