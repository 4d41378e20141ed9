/* The configuration's stalls, latency and flight recorder. */
#pragma once

#include "proto/json/tree.h"

struct config;

struct waiting_config {
    bool has_ring;
};

int waiting_config_parse(struct config *config, struct error *error);
