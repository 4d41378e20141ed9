/* Follows machine code along its branches, keeping account of the stack and frame pointers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "daemon/code/unwind/rule.h"

struct code_view {
    const uint8_t *bytes;
    size_t size;
    uint64_t address; /* of the first byte */
    bool is_32bit;
};

/* Finds the rule for IP from the way that the code there returns. */
bool trace_to_exit(const struct code_view *code, uint64_t ip, bool after_call, struct rule *rule);
/* Finds the rule for IP from the way that the function at ENTRY gets there. */
bool trace_from_entry(const struct code_view *code, uint64_t entry, uint64_t ip, struct rule *rule);
