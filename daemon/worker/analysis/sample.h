/* Turns a raw sample into a `sample` record. */
#pragma once

#include "daemon/abi/raw.h"

#include <stddef.h>

void sample_take(const struct raw_sample *sample, size_t size);
