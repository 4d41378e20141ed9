/* libdw makes room for whatever register an unwind instruction names, so one damaged byte can cost
 * it two gigabytes. This looks over the instructions first, without running them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether every register named from AT to END is plausible. With AUGMENTED, a block comes first. */
bool cfi_check_instructions(const uint8_t *at, const uint8_t *end, bool augmented,
                            size_t address_size);
