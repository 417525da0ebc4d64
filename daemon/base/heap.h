/* Controls how much free memory the C library's heap keeps. */
#pragma once

/* Gives free pages back to the system, which can take milliseconds. It leaves those at the end of
 * each thread's arena, which only free() gives back. */
void heap_trim(void);

/* From here on, free() gives back large blocks and the ends of arenas. Otherwise every thread that
 * has run the driver's compiler would keep that compiler's peak, some tens of MiB. */
void heap_keep_little(void);
/* From here on, free() keeps large blocks and the ends of arenas, so that a large message causes
 * no page faults. */
void heap_keep_much(void);
