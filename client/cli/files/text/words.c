#include "client/cli/files/text/words.h"

#include <search.h>
#include <stdint.h>
#include <sys/param.h>

#include "client/cli/files/number.h"
#include "proto/printable.h"

/* An entry's text follows it in the same allocation. */
struct word {
    const char *text;
    uint32_t code; /* provisional */
};

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const struct word *)a)->text, ((const struct word *)b)->text);
}

static int compare_pointers(const void *a, const void *b) {
    return compare_entries(*(void *const *)a, *(void *const *)b);
}

static size_t count_words(const struct words *words) {
    return words->entries.size / sizeof(void *);
}

static const struct word *insert(struct words *words, const char *word, struct error *error) {
    size_t size = strlen(word) + 1;
    struct word *entry = count_words(words) < UINT32_MAX ? malloc(sizeof *entry + size) : NULL;
    if (entry)
        *entry = (struct word){memcpy(entry + 1, word, size), (uint32_t)count_words(words)};
    if (entry && tsearch(entry, &words->tree, compare_entries))
        return block_append(&words->entries, (const void *)&entry, sizeof(void *), error) ? entry
                                                                                          : NULL;
    free(entry);
    error_set(error, VKM_NO_MEMORY, "no memory for another key");
    return NULL;
}

bool words_add(struct words *words, const char *word, struct block *codes, struct error *error) {
    struct word *const *found =
        (struct word *const *)tfind(&(struct word){.text = word}, &words->tree, compare_entries);
    const struct word *entry = found ? *found : insert(words, word, error);
    return entry && block_append(codes, &entry->code, sizeof entry->code, error);
}

/* check_lookalike() refuses a word that would be another if its no-break spaces were plain ones.
 * Those two look alike, and may or may not be meant as one key. */
static bool check_lookalike(const struct words *words, const char *word, struct error *error) {
    static const char space[] = "\u00a0";
    if (!strstr(word, space))
        return true;
    char *plain = malloc(strlen(word) + 1), *end = plain;
    if (!plain)
        return FAIL(error, VKM_NO_MEMORY, "no memory for another key");
    for (const char *found; (found = strstr(word, space)); word = found + strlen(space))
        end = stpcpy(mempcpy(end, word, (size_t)(found - word)), " ");
    memcpy(end, word, strlen(word) + 1);
    bool good = !tfind(&(struct word){.text = plain}, &words->tree, compare_entries) ||
                BAD(error, "the key '%s' also occurs with a no-break space; write it one way",
                    printable_string(plain).text);
    free(plain);
    return good;
}

bool words_finish(struct words *words, struct block *codes, const char *const **table,
                  struct error *error) {
    struct word **entries = (struct word **)words->entries.bytes;
    size_t count = count_words(words), table_start = roundup(codes->size, sizeof(char *));
    if (!count)
        return true;
    size_t size = table_start + count * sizeof(char *);
    for (size_t i = 0; i < count; i++) {
        if (!check_lookalike(words, entries[i]->text, error))
            return false;
        size += strlen(entries[i]->text) + 1;
    }
    if (!block_reserve(codes, size - codes->size, error))
        return false;
    uint32_t *ranks = calloc(count, sizeof *ranks);
    if (!ranks)
        return FAIL(error, VKM_NO_MEMORY, "no memory for %zu keys", count);
    qsort((void *)entries, count, sizeof(void *), compare_pointers);

    const char **sorted = (const char **)(codes->bytes + table_start);
    char *text = (char *)(sorted + count);
    for (size_t i = 0; i < count; i++) {
        ranks[entries[i]->code] = (uint32_t)i;
        sorted[i] = text;
        text = stpcpy(text, entries[i]->text) + 1;
    }
    for (size_t at = 0; at < codes->size; at += sizeof *ranks) {
        uint32_t code = 0;
        memcpy(&code, codes->bytes + at, sizeof code);
        memcpy(codes->bytes + at, &ranks[code], sizeof code);
    }
    free(ranks);
    *table = sorted;
    return true;
}

void words_free(struct words *words) {
    tdestroy(words->tree, free);
    free(words->entries.bytes);
    *words = (struct words){0};
}

void words_write(FILE *stream, const char *word, char separator, bool is_terminal) {
    char shown[PRINTABLE_LINE_SIZE];
    if (is_terminal && !is_printable(word, strlen(word))) {
        printable_copy(shown, sizeof shown, word, strlen(word));
        word = shown;
    }
    bool is_formula = separator != ' ' && *word && strchr("=+-@\t\r", *word) &&
                      number_form(word) == FORM_NONE && word[1];
    /* An empty cell could vanish, and # or % could start a comment. */
    bool needs_quotes = is_formula || !*word || strchr("#%", *word) || strchr(word, separator) ||
                        strpbrk(word, "\",;|\t\r\n");
    fputs_unlocked(is_formula ? "\"'" : needs_quotes ? "\"" : "", stream);
    for (; *word; word++) {
        if (*word == '"')
            putc_unlocked('"', stream);
        putc_unlocked(*word, stream);
    }
    if (needs_quotes)
        putc_unlocked('"', stream);
}
