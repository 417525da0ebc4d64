/* Reading what vkm_query() gives. */
#ifndef CLI_FACTS_H
#define CLI_FACTS_H

#include <vkmill.h>

/* "" if there is no text of that name. */
static inline const char *fact_text(const vkm_arg *facts, const char *name) {
    const vkm_arg *fact = vkm_arg_find(facts, name);
    return fact && fact->kind == VKM_ARG_TEXT ? fact->value.text : "";
}

#endif
