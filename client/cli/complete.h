#ifndef CLI_COMPLETE_H
#define CLI_COMPLETE_H

/* The first word of a call from the shells' completion scripts. */
#define COMPLETE_COMMAND "__complete"

/* Prints what the last of the words could become, a line each; nothing where a file is wanted. */
void complete_print(int count, char **words);

#endif
