/* The configuration's traced events and triggers. */
#pragma once

#include "proto/json/tree.h"

struct config;

struct events_config {
    size_t n_triggers;
};

int events_config_parse(struct config *config, struct error *error);
void events_config_done(struct events_config *events);
