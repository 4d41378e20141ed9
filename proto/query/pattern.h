/* A regular expression that a user wrote, in PCRE2's syntax, with limits on what it may cost. */
#pragma once

#include "proto/base/error.h"

#include <stdbool.h>

#define PATTERN_TEXT_MAX 1024
/* For one name. */
#define PATTERN_STEPS_MAX 1000000

struct pattern;

int pattern_new(const char *text, struct pattern **pattern, struct error *error);
void pattern_free(struct pattern *pattern);
bool pattern_matches(struct pattern *pattern, const char *name);
/* Whether a name has taken too many steps. Since then, none has matched. */
bool pattern_has_given_up(const struct pattern *pattern);
