/* A part of the BPF backend. Each reads capturer->config, and any hook may be null. */
#pragma once

#include "daemon/capturer/backend.h"
#include "daemon/capturer/kernel/programs.h"

/* Each hook gets its state, which state_new() makes from the capturer and SIZE. */
struct feature {
    size_t size;
    void (*init)(void *state);
    /* Refuses what it cannot do, and calls programs_want(). At start and at each change. */
    int (*select)(void *state, struct error *error);
    /* Writes its globals and opens its events, after the programs are loaded and attached. At
     * start and at each change, so it must be safe to repeat. */
    int (*arm)(void *state, struct error *error);
    /* Sends what is due before a sync. */
    void (*flush)(void *state);
    void (*disarm)(void *state);
    void (*on_mapping)(void *state, const struct tracked_mapping *mapping);
    /* An untrusted message, which may be for another. */
    void (*on_message)(void *state, struct message *message);
};
