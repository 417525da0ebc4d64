/* Keys that are text, such as names. The device sees each as a u32 code, which is the key's
 * position among the distinct keys in byte order. */
#pragma once

#include <stdio.h>

#include "client/cli/files/block.h"

/* The distinct words that a reader has seen. A zeroed set is empty, and words_free() frees it. */
struct words {
    void *tree;           /* of tsearch() */
    struct block entries; /* a pointer to each word's entry, in the order of first sight */
};

/* words_add() appends the word's provisional code to `codes`. */
bool words_add(struct words *words, const char *word, struct block *codes, struct error *error);

/* words_finish() makes the codes final. It appends the sorted words to the same block, and points
 * *table at them, so that (*table)[code] is valid until the block is changed or freed. */
bool words_finish(struct words *words, struct block *codes, const char *const **table,
                  struct error *error);
void words_free(struct words *words);

/* words_write() writes a word as a cell, in quotes if a reader could misread it. Between commas or
 * tabs, a word that a spreadsheet would run as a formula gets an apostrophe before it. For a
 * terminal, control characters are escaped. */
void words_write(FILE *stream, const char *word, char separator, bool is_terminal);
