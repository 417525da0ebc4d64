#include "daemon/server/id_window.h"

bool id_window_has(const struct id_window *window, uint64_t id) {
    if (id > window->highest)
        return false;
    return window->highest - id > PROTO_ID_WINDOW ||
           (window->words[id / 64 % ID_WINDOW_WORDS] >> id % 64 & 1);
}

bool id_window_add(struct id_window *window, uint64_t id) {
    if (id_window_has(window, id))
        return false;
    if (id > window->highest) {
        uint64_t entered = id / 64 - window->highest / 64;
        for (uint64_t i = 0; i < entered && i < ID_WINDOW_WORDS; i++)
            window->words[(id / 64 - i) % ID_WINDOW_WORDS] = 0;
        window->highest = id;
    }
    window->words[id / 64 % ID_WINDOW_WORDS] |= UINT64_C(1) << id % 64;
    return true;
}
