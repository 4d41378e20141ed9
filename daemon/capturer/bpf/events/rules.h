/* Turns the configuration into the table of rules that the kernel side judges events by. */
#pragma once

#include "daemon/ipc/kdebug.h"
#include "proto/config/config.h"

/* PROBE_IDS holds the event id of each of the configuration's entries that is a probe. */
void rules_build(struct event_table *table, const struct config *config, const uint32_t *probe_ids,
                 bool restricted);

/* Whether a rule of TABLE may match an id whose bits under MASK are those of VALUE. */
bool rules_want(const struct event_table *table, uint32_t mask, uint32_t value);
