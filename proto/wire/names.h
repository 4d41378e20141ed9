/* What the values of proto/wire/model.h are called in configurations and records. */
#pragma once

#include "proto/wire/model.h"

extern const char *const sampler_names[SAMPLER_COUNT];
extern const char *const trigger_names[TRIGGER_COUNT];
extern const char *const defer_names[DEFER_COUNT];
extern const char *const stack_flag_names[STACK_FLAG_BITS];
extern const char *const stack_end_names[STACK_END_COUNT];
extern const char *const no_user_names[NO_USER_COUNT];
extern const char *const language_names[LANGUAGE_COUNT];
