#include "proto/device_table.h"

#include <stdio.h>

void device_table_heading(void) {
    printf("%-5s  %-10s  %s\n", "index", "kind", "name (driver)");
}

void device_table_row(unsigned index, const char *kind, const char *name, const char *driver,
                      const char *reason) {
    printf("%-5u  %-10s  %s (%s)", index, kind, name, driver);
    if (reason && reason[0])
        printf(DEVICE_TABLE_UNUSABLE "%s", reason);
    putchar('\n');
}
