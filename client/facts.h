/* Reads the facts that vkm_query() returns, which are a list of named values. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include <vkmill.h>

#include "proto/printable.h"

/* fact_text() returns the text of that name, or "" if there is none. */
static inline const char *fact_text(const vkm_arg *facts, const char *name) {
    const vkm_arg *fact = vkm_arg_find(facts, name);
    return fact && fact->kind == VKM_ARG_TEXT ? fact->value.text : "";
}

/* fact_number() returns the count or flag of that name, or 0 if there is none. */
static inline uint64_t fact_number(const vkm_arg *facts, const char *name) {
    const vkm_arg *fact = vkm_arg_find(facts, name);
    return fact && (fact->kind == VKM_ARG_UINT || fact->kind == VKM_ARG_BOOL) ? fact->value.u : 0;
}

/* fact_starts_with() tests the start of a fact's name. It returns false at the list's end. */
static inline bool fact_starts_with(const vkm_arg *fact, const char *prefix) {
    return fact->kind != VKM_ARG_END && strncmp(fact->name, prefix, strlen(prefix)) == 0;
}

/* fact_shown() returns the daemon's text with its control characters escaped for a terminal. */
struct shown {
    char text[1024];
};

static inline struct shown fact_shown(const char *text) {
    struct shown shown;
    printable_copy(shown.text, sizeof shown.text, text, strlen(text));
    return shown;
}
