/* Turns a file's bytes into UTF-8 text. */
#ifndef CLI_FILES_ENCODING_H
#define CLI_FILES_ENCODING_H

#include "client/cli/files/block.h"

/* Converts the block, which has a NUL after its end, from the encoding that iconv knows by that
 * name. With NULL it stays as it is. Refuses text that has a NUL within it. */
bool encoding_decode(const char *encoding, struct block *file, struct error *error);

#endif
