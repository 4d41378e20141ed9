/* A part of the BPF backend. Each reads capturer.config, and any hook may be null. */
#pragma once

#include "daemon/capturer/backend.h"
#include "daemon/capturer/kernel/programs.h"

struct feature {
    /* Refuses what it cannot do, and calls programs_want(). At start and at each change. */
    int (*select)(struct error *error);
    /* Writes its globals and opens its events, after the programs are loaded and attached. At
     * start and at each change, so it must be safe to repeat. */
    int (*arm)(struct error *error);
    /* Sends what is due before a sync. */
    void (*flush)(void);
    void (*disarm)(void);
    void (*on_mapping)(const struct tracked_mapping *mapping);
    /* Returns whether the untrusted MESSAGE was one of its own. */
    bool (*on_message)(struct message *message);
};

extern const struct feature target_feature;
extern const struct feature actions_feature;
extern const struct feature timers_feature;
extern const struct feature sampling_feature;
extern const struct feature kdebug_feature;
extern const struct feature stalls_feature;

/* For select(): this session pends user samplers, so it needs the return hook. */
void pending_want(void);
