/* Where a probe's arguments are on x86: by the calling convention, or as a USDT note says. */
#pragma once

#include "daemon/ipc/probes.h"

/* At a function's first instruction, or for AT_RETURN its result. */
void operands_of_call(struct probe_argument arguments[EVENT_ARGUMENTS], size_t word_size,
                      bool is_go, bool at_return);

struct operand_context {
    uint64_t address;                                      /* of the probe */
    uint64_t (*find_symbol)(const char *name, void *user); /* 0 if there is none */
    void *user;
};

/* Reads the first few of TEXT, such as "-4@%edi 8@16(%rsp)". Returns whether it knew them all. */
bool operands_parse(const char *text, const struct operand_context *context,
                    struct probe_argument arguments[EVENT_ARGUMENTS]);
