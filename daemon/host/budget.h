/* The memory that the daemon grants the worker, which is killed if it takes more. Whatever can be
 * done without asks here first. Until budget_init() there is no limit. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* It opens a file, so it comes before the sandbox. */
void budget_init(uint64_t bytes);
void budget_set(uint64_t bytes);
/* Whether BYTES more would leave a quarter free, for what cannot ask. */
bool budget_has_room(size_t bytes);
/* The size for one of the large stores, such as the queues: an eighth, and at most USUAL. */
size_t budget_share(size_t usual);

/* Ends a note about what was left out. */
#define BUDGET_ADVICE \
    "have limits.session_memory_bytes or limits.memory_bytes raised in kperfd's configuration"
