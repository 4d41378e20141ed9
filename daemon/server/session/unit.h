/* Asks systemd for a unit's cgroup, over D-Bus and without blocking the loop. */
#pragma once

#include <event2/event.h>

#include "proto/base/error.h"

struct unit_lookup;

/* Called once, from the loop, with CGROUP or else with FAILURE. It may free the lookup. */
typedef void unit_callback(const char *cgroup, const struct error *failure, void *user);

/* A NAME with no type is a service's. */
int unit_lookup_new(struct event_base *loop, const char *name, unit_callback *callback, void *user,
                    struct unit_lookup **lookup, struct error *error);
void unit_lookup_free(struct unit_lookup *lookup);
