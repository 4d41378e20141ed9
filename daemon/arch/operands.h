/* Where a probe's arguments are: by the calling convention, or as a USDT note says. */
#pragma once

#include "daemon/arch/argument.h"
#include "proto/wire/event_ids.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* At a function's first instruction, or for AT_RETURN its result. */
void operands_of_call(struct probe_argument arguments[EVENT_ARGUMENTS], size_t word_size,
                      enum calling_convention convention, bool at_return);

struct operand_context {
    uint64_t address;                                      /* of the probe */
    uint64_t (*find_symbol)(const char *name, void *user); /* 0 if there is none */
    void *user;
};

/* Reads the first few of TEXT, a note's operands. Returns whether it knew them all. */
bool operands_parse(const char *text, const struct operand_context *context,
                    struct probe_argument arguments[EVENT_ARGUMENTS]);
