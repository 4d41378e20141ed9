/* The configuration's traced events and triggers. */
#pragma once

#include "proto/base/json/tree.h"
#include "proto/config/events/spec.h"
#include "proto/wire/model.h"

#define TRACE_ENTRIES_MAX 64

struct config;

enum event_use {
    USE_TRACE,
    USE_TRIGGER,
    USE_SAVE_ON, /* traced, and marked for the flight recorder */
};

struct event_entry {
    struct event_spec spec;
    enum event_use use;
    uint32_t index; /* in the list that named it; a packed filter's entries share one */
};

struct trigger_config {
    uint32_t action;
    uint32_t max_rate; /* samples in a second; 0 for no limit */
};

struct events_config {
    struct event_entry *entries;
    size_t n_entries;
    size_t entries_capacity;
    struct trigger_config triggers[TRIGGERS_MAX];
    size_t n_triggers;
    bool hears_programs;
    bool probes_everywhere; /* uprobes are set for all processes, not for the target's alone */
};

int events_config_parse(struct config *config, struct error *error);
void events_config_done(struct events_config *events);

/* Puts the place of ENTRY in the configuration, and its name, before ERROR's message. */
int event_entry_blame(const struct event_entry *entry, struct error *error);
