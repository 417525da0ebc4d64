#include "client/cli/admin/status.h"

#include <ctype.h>
#include <inttypes.h>
#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "client/facts.h"

static void print_size(uint64_t bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    int unit = 0;
    while (unit < 3 && bytes >> (10 * unit + 20))
        unit++;
    printf(" (%.1f %s)", (double)bytes / (double)(UINT64_C(1024) << (10 * unit)), units[unit]);
}

static void print_time(double ns) {
    static const char *const units[] = {"us", "ms", "s"};
    int unit = 0;
    for (; unit < 2 && ns >= 1e6; unit++)
        ns /= 1000;
    printf(" (%.1f %s)", ns / 1000, units[unit]);
}

static void print_number(const char *name, uint64_t number) {
    printf("%" PRIu64, number);
    if (strstr(name, "_bytes") && number >= 1024)
        print_size(number);
    else if (strstr(name, "_ns.") && !strstr(name, ".count") && number >= 1000)
        print_time((double)number);
}

enum exit_status status_print(const vkm_arg *facts) {
    int columns = 0;
    for (const vkm_arg *fact = facts; fact->kind != VKM_ARG_END; fact++)
        columns = MAX(columns, (int)strlen(fact->name));
    for (const vkm_arg *fact = facts; fact->kind != VKM_ARG_END; fact++) {
        if (fact_starts_with(fact, "devices."))
            continue;
        printf("%-*s  ", columns, fact_shown(fact->name).text);
        if (fact->kind == VKM_ARG_TEXT)
            fputs(fact_shown(fact->value.text).text, stdout);
        else if (fact->kind == VKM_ARG_BOOL)
            fputs(fact->value.u ? "yes" : "no", stdout);
        else if (fact->kind == VKM_ARG_FLOAT)
            printf("%g", fact->value.f);
        else if (fact->kind == VKM_ARG_INT)
            printf("%" PRId64, fact->value.i);
        else
            print_number(fact->name, fact->value.u);
        putchar('\n');
    }
    return EXIT_DONE;
}

static json_object *json_of(const vkm_arg *fact) {
    switch (fact->kind) {
    case VKM_ARG_TEXT:
        return json_object_new_string(fact_shown(fact->value.text).text);
    case VKM_ARG_BOOL:
        return json_object_new_boolean(fact->value.u != 0);
    case VKM_ARG_FLOAT:
        return json_object_new_double(fact->value.f);
    case VKM_ARG_INT:
        return json_object_new_int64(fact->value.i);
    default:
        return json_object_new_uint64(fact->value.u);
    }
}

/* find() returns an object's member of that name, or a list's entry at that index. */
static json_object *find(json_object *parent, const char *key) {
    return json_object_is_type(parent, json_type_array)
               ? json_object_array_get_idx(parent, strtoul(key, NULL, 10))
               : json_object_object_get(parent, key);
}

/* put() adds `value` to an object or a list and returns it, or frees it and returns NULL. `value`
 * is NULL if there was no memory for it. */
static json_object *put(json_object *parent, const char *key, json_object *value) {
    bool is_list = json_object_is_type(parent, json_type_array);
    if (value && (is_list ? json_object_array_add(parent, value) == 0
                          : json_object_is_type(parent, json_type_object) &&
                                json_object_object_add(parent, key, value) == 0))
        return value;
    json_object_put(value);
    return NULL;
}

/* nest() adds a fact to the tree. Its dotted name is its path, in which a number indexes a list. */
static bool nest(json_object *parent, const vkm_arg *fact) {
    struct shown name = fact_shown(fact->name);
    char *rest = name.text, *key = strsep(&rest, ".");
    for (; parent && rest; key = strsep(&rest, ".")) {
        json_object *child = find(parent, key);
        bool is_list = isdigit((unsigned char)*rest);
        parent =
            child ? child
                  : put(parent, key, is_list ? json_object_new_array() : json_object_new_object());
    }
    return parent && put(parent, key, json_of(fact));
}

enum exit_status status_print_json(const vkm_arg *facts) {
    json_object *root = json_object_new_object();
    bool is_complete = root != NULL;
    for (const vkm_arg *fact = facts; is_complete && fact->kind != VKM_ARG_END; fact++)
        is_complete = nest(root, fact);
    /* An empty list or map leaves no facts, so these two are put back. */
    is_complete = is_complete &&
                  (find(root, "errors") || put(root, "errors", json_object_new_object())) &&
                  (find(root, "other_users") || put(root, "other_users", json_object_new_array()));
    const int style =
        JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
    const char *text = is_complete ? json_object_to_json_string_ext(root, style) : NULL;
    if (text)
        puts(text);
    else
        report("cannot write the status as JSON");
    json_object_put(root);
    return text ? EXIT_DONE : EXIT_FAILED;
}
