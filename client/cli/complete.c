#include "client/cli/complete.h"

#include <stdio.h>
#include <string.h>

#include "client/cli/options.h"

static void offer(const char *begun, const char *dashes, const char *name) {
    char word[sizeof(struct spelling) + 2];
    snprintf(word, sizeof word, "%s%s", dashes, name);
    if (strncmp(word, begun, strlen(begun)) == 0)
        puts(word);
}

static const struct flag *flag_with_value(const struct flags *flags, const char *word) {
    for (const struct flag *flag = flags->list; flag < flags->list + flags->count; flag++) {
        bool is_long = strncmp(word, "--", 2) == 0 && strcmp(word + 2, flag->name.text) == 0;
        bool is_short = word[0] == '-' && flag->letter && word[1] == flag->letter && !word[2];
        if (flag->value && (is_long || is_short))
            return flag;
    }
    return NULL;
}

void complete_print(int count, char **words) {
    const struct operation *operation = NULL;
    const struct admin_command *admin = NULL;
    const struct flag *awaiting = NULL;
    struct flags flags;
    flags_list(NULL, NULL, &flags);
    for (int i = 0; i + 1 < count; i++) {
        if (!awaiting && !operation && !admin && command_find(words[i], &operation, &admin))
            flags_list(operation, admin, &flags);
        awaiting = awaiting ? NULL : flag_with_value(&flags, words[i]);
    }
    const char *begun = count ? words[count - 1] : "";
    if (awaiting) {
        for (const char *const *choice = awaiting->choices; choice && *choice; choice++)
            offer(begun, "", *choice);
    } else if (begun[0] == '-') {
        for (size_t i = 0; i < flags.count; i++)
            offer(begun, "--", flags.list[i].name.text);
    } else if (!operation && !admin) {
        for (size_t i = 0; i < OPERATION_COUNT; i++)
            offer(begun, "", spell(operations[i].name).text);
        for (admin = admin_commands; admin->name; admin++)
            offer(begun, "", admin->name);
    }
}
